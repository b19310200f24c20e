#pragma once

#include <vector>

#include "models/network/runtime/network.hpp"
#include "models/network/runtime/outbox.hpp"

namespace hearsay {

/// The role "ask and wait": in each round a node asks some of its neighbours one or more questions, and waits for their
/// answers. Only those that have answered get the next question.
class Requester {
public:
    Requester(Network& network, std::uint32_t node) : network_(network), node_(node) {}

    /// `invited` is ascending. With `waits_for_deadline`, the round lasts until its deadline whoever answers.
    void begin_round(std::uint32_t round, const std::vector<std::uint32_t>& invited, bool waits_for_deadline = false);
    /// Opens the round's next exchange, with those that have answered.
    void begin_next_exchange();
    /// The outbox into which to write the question.
    Outbox& begin_question();
    /// Sends it. The previous answers are released.
    void send_question();

    /// Takes an answer, a notice or the deadline's timer. Returns whether it completes the exchange.
    bool take(const Event& event);
    [[nodiscard]] bool is_complete() const { return exchange_.is_complete(); }
    /// Puts the answers that came into `answers`. Returns whether time and someone are left for another question.
    bool close_exchange();
    /// Only answers to the round's last question count. Under `last_received`, earlier ones replace the missing.
    void end_round(const std::vector<std::uint32_t>& invited, bool has_asked_all);
    void release_answers() { network_.exchanges.release(answers); }

    [[nodiscard]] std::uint32_t exchange() const { return exchange_.number(); }
    [[nodiscard]] std::span<const std::uint32_t> asked() const { return asked_; }
    [[nodiscard]] std::string describe_wait() const { return exchange_.describe_wait(asked_); }
    void visit(StateVisit& state);

    Outbox outbox;
    std::vector<ReceivedMessage> answers;  ///< by sender

private:
    void drop_missing_answers();

    Network& network_;
    std::uint32_t node_;
    std::uint32_t round_ = 0;
    bool waits_for_deadline_ = false;
    Exchange exchange_;
    std::vector<std::uint32_t> asked_;
    std::vector<std::uint32_t> links_;
};

}  // namespace hearsay
