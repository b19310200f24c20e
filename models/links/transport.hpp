#pragma once

#include "models/links/churn.hpp"
#include "models/links/faults.hpp"
#include "models/links/ledger.hpp"
#include "models/links/profiles.hpp"

namespace hearsay {

/// Carries messages: uplink, link, latency and downlink, with losses and resends. Each message ends as a delivery,
/// or as a notice of its loss at the time it would have arrived.
class Transport final : public Agent {
public:
    Transport(const Settings& network, Topology& topology, RunContext& context, Simulator& simulator, Ledger& ledger);

    /// Messages of these phases, a bit for each, are sent until they arrive.
    void resend_phases(std::uint32_t phases) { resent_phases_ |= phases; }
    [[nodiscard]] bool resends(const Message& message) const {
        return (resent_phases_ >> (message.phase & 31U) & 1U) != 0;
    }
    /// Senders get a nack for each loss that is not resent.
    void tell_senders() { tells_senders_ = true; }
    /// Allocates the queues that the profiles call for.
    void start() override;

    void send(std::uint32_t from, std::uint32_t to, std::uint32_t link, Message& message, std::uint32_t attempt = 0);
    void send(std::uint32_t from, std::uint32_t to, Message& message) {
        send(from, to, topology_.graph.link(from, to).value(), message);
    }
    /// Tells a receiver, after `wait` and one latency and at no cost, that nothing comes in this round and phase.
    void send_silence(std::uint32_t from, std::uint32_t to, std::uint32_t round, std::uint32_t phase, Time wait = {});
    /// An idealised message: instant, certain and not counted.
    void send_free(std::uint32_t from, std::uint32_t to, Message& message);
    /// Fetches into cache what sending from `link` on will need.
    void prefetch(std::uint32_t link) const;

    [[nodiscard]] Time compute_time(std::uint32_t node, std::uint32_t round) const {
        return profiles_.nodes[node].compute(compute_streams_, {node, 0, round});
    }
    /// If the node is away now: when it returns.
    std::optional<Time> away_until(std::uint32_t node) {
        return churn_ ? churn_->away_until(node, simulator_.now(), simulator_.now()) : std::nullopt;
    }
    bool has_forgotten(std::uint32_t node) { return churn_ && churn_->has_forgotten(node, simulator_.now()); }
    /// The standard deviation of the noise on a link.
    [[nodiscard]] double noise(std::uint32_t from, std::uint32_t to) const;
    [[nodiscard]] bool is_noisy() const { return is_noisy_; }
    [[nodiscard]] bool is_lossy() const;
    [[nodiscard]] bool has_churn() const { return churn_.has_value(); }
    /// Whether a round can pass without the clock moving.
    [[nodiscard]] bool computes_in_no_time() const;

    /// Adds `delivered`, `erased`, `dropped` and `in_flight`, each counted from the events themselves.
    void count_fates(Figures& figures) const;
    void handle(const Event& event) override;

private:
    struct Flight {
        Message* message;
        std::uint32_t from;
        std::uint32_t to;
        std::uint32_t link;
        std::uint32_t attempt;
        Bits bits;
        Time sent;
        Time arrival;

        [[nodiscard]] DrawKey key() const { return {from, to, message->round, message->draw_phase(), attempt}; }
    };

    [[nodiscard]] Time latency(std::uint32_t link, const DrawKey& key) const;
    void queue_for_downlink(const Flight& flight, Time first_bit);
    void land(const Flight& flight);
    void lose(const Flight& flight, EventKind notice, Time retry);

    const Topology& topology_;
    Simulator& simulator_;
    Ledger& ledger_;
    Profiles profiles_;
    std::vector<Fault> faults_;
    std::optional<Churn> churn_;
    Streams latency_streams_;
    Streams erasure_streams_;
    Streams compute_streams_;
    bool is_noisy_;
    bool may_lose_ = false;
    bool tells_senders_ = false;
    std::uint32_t resent_phases_ = 0;
    std::uint64_t free_messages_ = 0;

    // Each is empty unless some profile needs it.
    std::vector<Instant> link_queues_;
    std::vector<Instant> uplinks_;
    std::vector<Instant> downlinks_;
    std::vector<Time> last_arrivals_;
    std::vector<Time> last_first_bits_;
    std::vector<std::uint8_t> erasure_states_;

    std::vector<Flight> approaching_;  ///< on their way to a shared downlink
    std::vector<std::uint32_t> free_slots_;
};

}  // namespace hearsay
