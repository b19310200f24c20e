#include "models/network/runtime/requester.hpp"

namespace hearsay {

void Requester::begin_round(std::uint32_t round, const std::vector<std::uint32_t>& invited, bool waits_for_deadline) {
    round_ = round;
    asked_ = invited;
    waits_for_deadline_ = waits_for_deadline && network_.exchanges.has_deadline();
    exchange_.open(network_.exchanges, node_, round, 0, static_cast<std::uint32_t>(asked_.size()));
    exchange_.start_deadline(network_.exchanges, node_);
    if (waits_for_deadline_) exchange_.wait_for_deadline();
}

void Requester::begin_next_exchange() {
    asked_.clear();
    for (const ReceivedMessage& answer : answers) asked_.push_back(answer.sender);
    exchange_.open(network_.exchanges, node_, round_, exchange() + 1, static_cast<std::uint32_t>(asked_.size()));
}

Outbox& Requester::begin_question() {
    outbox.forget_sent(network_.kernel.messages());
    outbox.prepare(network_.kernel.messages(), node_, round_, exchange());
    return outbox;
}

void Requester::send_question() {
    outbox.seal();
    links_.clear();
    for (const std::uint32_t receiver : asked_) links_.push_back(network_.topology.graph.link(node_, receiver).value());
    // The thesis counts no bits for questions.
    Traffic& traffic = network_.transport.ledger().of_round(round_);
    const WideSum nominal_bits = traffic.nominal_bits;
    outbox.transmit(network_.transport, {asked_, 0, links_.data()}, 1, true);
    traffic.nominal_bits = nominal_bits;
    release_answers();
}

bool Requester::take(const Event& event) {
    // An analog sum whose slots have begun by the deadline is received to its end.
    SummingMedium* medium = network_.transport.summing_medium();
    if (medium != nullptr && event.kind() == events::kTimer) {
        if (const Time left = medium->start_by_deadline() - event.time; left > Time{}) {
            exchange_.extend_deadline(network_.exchanges, node_, left);
            return false;
        }
    }
    return exchange_.take(network_.exchanges, event);
}

void Requester::drop_missing_answers() {
    std::erase_if(answers, [](const ReceivedMessage& answer) { return answer.message == nullptr; });
}

bool Requester::close_exchange() {
    exchange_.close(network_.exchanges, asked_, nullptr, false, answers);
    if (waits_for_deadline_) --network_.transport.ledger().waits.overdue;  // the entry that never comes
    drop_missing_answers();
    return !answers.empty() && !exchange_.is_overdue();
}

void Requester::end_round(const std::vector<std::uint32_t>& invited, bool has_asked_all) {
    exchange_.end_round(network_.exchanges, node_);
    if (!has_asked_all) release_answers();
    WaitCounts& waits = network_.transport.ledger().waits;
    waits.answers_awaited += invited.size();
    waits.answers_received += answers.size();
    if (network_.exchanges.on_missing() != OnMissing::last_received) return;

    std::vector<ReceivedMessage> all;
    auto answer = answers.begin();
    for (const std::uint32_t sender : invited) {
        const bool has_answered = answer != answers.end() && answer->sender == sender;
        all.push_back(has_answered ? *answer++ : ReceivedMessage{nullptr, 0, sender});
    }
    answers = std::move(all);
    network_.exchanges.substitute_missing(node_, 0, answers);
    drop_missing_answers();
}

void Requester::visit(StateVisit& state) {
    exchange_.visit(network_.exchanges, state);
    state.keep("round", round_, "waits_for_deadline", waits_for_deadline_, "asked", asked_, "outbox", outbox);
}

}  // namespace hearsay
