#pragma once

#include "models/network/runtime/network.hpp"
#include "models/network/runtime/outbox.hpp"

namespace hearsay {

/// The role "answer": a node answers its parent's questions, one at a time. Of those that arrive while it is busy it
/// keeps the latest, since the others are overdue.
class Responder {
public:
    Responder(Network& network, std::uint32_t node, std::uint32_t parent)
        : network_(network), node_(node), parent_(parent) {}

    /// Takes the delivery of a question. Returns whether that has become the question in hand.
    bool take(const Event& delivery);
    /// Tells the parent, from time `at`, that the question of this loss notice gets no answer.
    void decline_lost(const Event& notice, Time at);

    /// These two end the question in hand. They return whether a waiting one has taken its place.
    bool send_answer(double weight);
    bool decline();

    [[nodiscard]] ReceivedMessage question() const { return {question_, 1, parent_}; }
    [[nodiscard]] std::uint32_t parent() const { return parent_; }
    [[nodiscard]] std::uint32_t round() const { return round_; }
    [[nodiscard]] std::uint32_t exchange() const { return exchange_; }
    void visit(StateVisit& state) {
        state.keep("question", question_, "next_question", next_question_, "round", round_, "exchange", exchange_,
                   "outbox", outbox);
        if (network_.exchanges.may_have_gaps()) state.keep("last_question", last_question_);
    }

    Outbox outbox;  ///< for the answer

private:
    [[nodiscard]] Recipients to_parent() const {
        return {{&parent_, 1}, network_.topology.graph.link(node_, parent_).value()};
    }
    void complete(Message& question);
    bool start_on(Message* question);
    bool end_question();

    Network& network_;
    Message* question_ = nullptr;
    Message* next_question_ = nullptr;
    Message* last_question_ = nullptr;  ///< kept only if questions can have gaps
    std::uint32_t node_;
    std::uint32_t parent_;
    std::uint32_t round_ = 0;
    std::uint32_t exchange_ = 0;
};

}  // namespace hearsay
