#include "models/network/runtime/requester.hpp"

namespace hearsay {

void Requester::open(std::uint32_t number) {
    exchange_.open(network_.exchanges, node_, round_, number, static_cast<std::uint32_t>(asked_.size()), wait_for_);
}

void Requester::begin_round(std::uint32_t round, std::vector<std::uint32_t> invited, const Terms& terms) {
    round_ = round;
    asked_ = invited_ = std::move(invited);
    wait_for_ = terms.wait_for;
    waits_for_deadline_ = terms.lasts_until_deadline && network_.exchanges.has_deadline();
    open(terms.first_exchange);
    exchange_.start_deadline(network_.exchanges, node_, terms.deadlines);
    if (waits_for_deadline_) exchange_.wait_for_deadline();
}

void Requester::begin_next_exchange() {
    asked_.clear();
    for (const ReceivedMessage& answer : answers) asked_.push_back(answer.sender);
    open(exchange() + 1);
}

bool Requester::drop_unaddressed() {
    const std::vector<std::uint32_t> dropped = outbox.drop_unaddressed(asked_);
    if (dropped.empty()) return false;
    exchange_.excuse(static_cast<std::uint32_t>(dropped.size()));
    std::erase_if(invited_, [&](std::uint32_t node) { return std::ranges::binary_search(dropped, node); });
    return true;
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
    // The metric nominal_bits counts answers only.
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

void Requester::settle_answers(bool has_asked_all, std::optional<std::uint32_t> late_number) {
    if (!has_asked_all) release_answers();
    WaitCounts& waits = network_.transport.ledger().waits;
    waits.answers_awaited += invited_.size();
    waits.answers_received += answers.size();
    if (network_.exchanges.keeps_late()) add_late_answers(late_number);
    if (network_.exchanges.on_missing() == OnMissing::last_received) add_earlier_answers();
}

void Requester::add_late_answers(std::optional<std::uint32_t> number) {
    std::vector<ReceivedMessage> late = network_.exchanges.take_late(node_, number);
    const auto timely = std::ssize(answers);
    for (ReceivedMessage& answer : late) {
        const bool has_newer = std::ranges::binary_search(answers.begin(), answers.begin() + timely, answer.sender, {},
                                                          &ReceivedMessage::sender);
        if (!has_newer) answers.push_back({std::exchange(answer.message, nullptr), 0, answer.sender});
    }
    std::ranges::inplace_merge(answers, answers.begin() + timely, {}, &ReceivedMessage::sender);
    network_.exchanges.release(late);
}

void Requester::add_earlier_answers() {
    std::vector<ReceivedMessage> all;
    for (const std::uint32_t sender : invited_) {
        if (!std::ranges::binary_search(answers, sender, {}, &ReceivedMessage::sender))
            all.push_back({nullptr, 0, sender});
    }
    all.insert(all.end(), answers.begin(), answers.end());
    std::ranges::sort(all, {}, &ReceivedMessage::sender);
    answers = std::move(all);
    network_.exchanges.substitute_missing(node_, 0, answers);
    drop_missing_answers();
}

void Requester::visit(StateVisit& state) {
    exchange_.visit(network_.exchanges, state);
    state.keep("round", round_, "waits_for_deadline", waits_for_deadline_, "wait_for", wait_for_, "invited", invited_,
               "asked", asked_, "outbox", outbox);
}

}  // namespace hearsay
