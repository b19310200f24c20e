#pragma once

#include <vector>

#include "models/network/runtime/network.hpp"
#include "models/network/runtime/outbox.hpp"

namespace hearsay {

/// The role "ask and wait": in each round a node asks some of its neighbours one or more questions, and waits for their
/// answers. Only those that have answered get the next question.
class Requester {
public:
    /// How a round begins, and how long it waits.
    struct Terms {
        std::uint32_t first_exchange = 0;
        std::uint32_t wait_for = 0;         ///< 0 is all
        double deadlines = 1;               ///< its deadline, as a multiple of the scenario's
        bool lasts_until_deadline = false;  ///< even if all have answered
    };

    Requester(Network& network, std::uint32_t node) : network_(network), node_(node) {}

    /// `invited` is ascending.
    void begin_round(std::uint32_t round, std::vector<std::uint32_t> invited, const Terms& terms);
    /// Opens the round's next exchange, with those that have answered.
    void begin_next_exchange();
    /// The outbox into which to write the question.
    Outbox& begin_question();
    /// Once it is written: if only some were addressed, the others are neither asked nor awaited.
    /// Returns whether any was left out.
    bool drop_unaddressed();
    /// Sends it. The previous answers are released.
    void send_question();

    /// Takes an answer, a notice or the deadline's timer. Returns whether it completes the exchange.
    bool take(const Event& event);
    [[nodiscard]] bool is_current(const Event& event) const { return exchange_.is_current(event); }
    [[nodiscard]] bool is_complete() const { return exchange_.is_complete(); }
    /// The answers that have arrived so far.
    [[nodiscard]] std::vector<ReceivedMessage> arrived() const { return exchange_.arrived(asked_, nullptr); }
    /// Puts the answers that came into `answers`. Returns whether time and someone are left for another question.
    bool close_exchange();
    /// Stops the round's deadline.
    void end_round() { exchange_.end_round(network_.exchanges, node_); }
    /// After that, makes `answers` those for the round's update. Only answers to its last question count. Late ones to
    /// a question of `late_number`, or of any, may be added, and earlier ones may replace the missing.
    void settle_answers(bool has_asked_all, std::optional<std::uint32_t> late_number);
    void release_answers() { network_.exchanges.release(answers); }

    [[nodiscard]] std::uint32_t exchange() const { return exchange_.number(); }
    [[nodiscard]] std::span<const std::uint32_t> asked() const { return asked_; }
    [[nodiscard]] std::string describe_wait() const { return exchange_.describe_wait(asked_); }
    void visit(StateVisit& state);

    Outbox outbox;
    std::vector<ReceivedMessage> answers;  ///< by sender

private:
    void open(std::uint32_t number);
    void drop_missing_answers();
    void add_late_answers(std::optional<std::uint32_t> number);
    void add_earlier_answers();

    Network& network_;
    std::uint32_t node_;
    std::uint32_t round_ = 0;
    std::uint32_t wait_for_ = 0;
    bool waits_for_deadline_ = false;
    Exchange exchange_;
    std::vector<std::uint32_t> invited_;
    std::vector<std::uint32_t> asked_;  ///< of those, the ones that have answered every question so far
    std::vector<std::uint32_t> links_;
};

}  // namespace hearsay
