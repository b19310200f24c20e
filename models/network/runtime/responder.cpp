#include "models/network/runtime/responder.hpp"
#include "models/network/transport/partial_messages.hpp"

namespace hearsay {

bool Responder::take(const Event& delivery) {
    const auto order = [](const Message& question) { return std::pair(question.round, question.draw_phase()); };
    if (order(*delivery.message) < std::pair(round_, exchange_)) {
        ++network_.transport.ledger().waits.late;
        network_.transport.note_disuse(delivery.message, node_, Disuse::late);
    } else if (question_ == nullptr) {
        return start_on(MessagePool::hold(delivery.message));
    } else if (next_question_ == nullptr || order(*next_question_) < order(*delivery.message)) {
        network_.transport.note_disuse(next_question_, node_, Disuse::skipped);
        network_.kernel.messages().release(std::exchange(next_question_, MessagePool::hold(delivery.message)));
    } else {
        network_.transport.note_disuse(delivery.message, node_, Disuse::skipped);
    }
    return false;
}

void Responder::decline_lost(const Event& notice, Time at) {
    network_.transport.send_silence(node_, parent_, notice.round(), notice.message->draw_phase(), at);
}

bool Responder::send_answer(double weight) {
    outbox.transmit(network_.transport, to_parent(), weight);
    return end_question();
}

bool Responder::decline() {
    outbox.withdraw(network_.transport, node_, to_parent(), round_, exchange());
    return end_question();
}

// What no earlier question has had is 0.
void Responder::complete(Message& question) {
    if (has_gaps(question)) {
        fill_gaps(question, last_question_ != nullptr ? last_question_->payload : network_.exchanges.first_question);
        fill_gaps_with_mean(std::array{&question}, std::array{1.0});
    }
    network_.kernel.messages().release(std::exchange(last_question_, MessagePool::hold(&question)));
}

bool Responder::start_on(Message* question) {
    question_ = question;
    if (question == nullptr) return false;
    if (network_.exchanges.may_have_gaps()) complete(*question);
    round_ = question->round;
    exchange_ = question->draw_phase();
    outbox.prepare(network_.kernel.messages(), node_, round_, exchange());
    return true;
}

bool Responder::end_question() {
    outbox.forget_sent(network_.kernel.messages());
    network_.kernel.messages().release(question_);
    return start_on(std::exchange(next_question_, nullptr));
}

}  // namespace hearsay
