#pragma once

#include <span>

#include "models/network/nodes/energy.hpp"
#include "models/network/nodes/profiles.hpp"
#include "models/network/transport/events.hpp"
#include "models/network/transport/flight_observer.hpp"
#include "sim/core/simulator.hpp"

namespace hearsay {

/// The nodes that one message is for, ascending, with the topology's number for the link to each.
struct Recipients {
    std::span<const std::uint32_t> nodes;
    std::uint32_t first_link = 0;
    const std::uint32_t* links = nullptr;  ///< null if they run on from `first_link`

    [[nodiscard]] std::uint32_t link(std::size_t at) const {
        return links != nullptr ? links[at] : first_link + static_cast<std::uint32_t>(at);
    }
    [[nodiscard]] Recipients only(std::size_t at) const { return {nodes.subspan(at, 1), link(at)}; }
};

/// One message on its way to one receiver.
struct Flight {
    Message* message;
    std::uint32_t from;
    std::uint32_t to;
    std::uint32_t link;
    std::uint32_t attempt;
    Bits bits;
    Time sent;
    Time arrival;
    /// When its first and its last bit leave the sender, if the medium says so. Otherwise both count as its arrival.
    Time first_bit = Time::never();
    Time last_bit = Time::never();
    /// If it carries lost packets again: the transport's number for them, and how often they have been lost.
    std::uint32_t retry = 0;
    std::uint32_t losses = 0;

    /// For the draws that decide its fate, which are then the same in every variant.
    [[nodiscard]] DrawKey key() const {
        return {from, to, message->round, message->draw_phase(), attempt | losses << 20U};
    }
    [[nodiscard]] Edge ends() const { return {from, to}; }
    void visit(StateVisit& state) {
        state.keep("message", message, "from", from, "to", to, "link", link, "attempt", attempt, "bits", bits, "sent",
                   sent, "arrival", arrival);
        state.keep("first_bit", first_bit, "last_bit", last_bit, "retry", retry, "losses", losses);
    }
};

/// A flight whose arrival was not known when it was sent.
struct KeptFlight : Flight {
    std::uint64_t cause;  ///< the event that sent it

    // NOLINTNEXTLINE(bugprone-derived-method-shadowing-base-method): flights are plain values, so none is virtual
    void visit(StateVisit& state) {
        Flight::visit(state);
        state.keep("cause", cause);
    }
};

/// What a medium's own losses have done to a flight. The transport finds a link that is down by itself too.
enum class Passing : std::uint8_t { intact, erased, erased_for_good, link_down };

/// Turns a send into arrival events. `handle` gets the channel uses that it has scheduled.
class Medium : public Agent {
public:
    /// Returns what the metric `bits` is to count.
    virtual Bits send(std::uint32_t from, const Recipients& recipients, Message& message, std::uint32_t attempt) = 0;
    /// How long word of a loss or a silence takes over a link. Such notices are free, and never lost.
    [[nodiscard]] virtual Time notice_delay(std::uint32_t /*link*/, const DrawKey& /*key*/) const { return {}; }
    /// The least such delay of any link.
    [[nodiscard]] virtual Time min_delay() const { return {}; }

    /// Learns that a sender has nothing for a receiver in this round and exchange.
    virtual void note_silence(std::uint32_t /*from*/, std::uint32_t /*round*/, std::uint32_t /*exchange*/) {}

    /// Whether the run has the metric `channel_uses`.
    [[nodiscard]] virtual bool counts_channel_uses() const { return false; }
    /// Adds its figures and notes to the analysis.
    virtual void describe(NamedValues& /*analysis*/) const {}
    /// The same for what it knows once the run has ended.
    virtual void sum_up(Time /*end*/, NamedValues& /*analysis*/) const {}

    [[nodiscard]] virtual bool is_lossy() const { return false; }
    /// For a flight that is cut into packets, before it lands: marks those that are lost. Returns the worst loss.
    virtual Passing lose_packets(const Flight& /*flight*/, std::vector<bool>& /*is_lost*/) { return Passing::intact; }
    [[nodiscard]] virtual bool is_noisy() const { return false; }
    /// The standard deviation of the noise that a receiver gets on each coordinate.
    [[nodiscard]] virtual double noise(std::uint32_t /*from*/, std::uint32_t /*to*/) const { return 0; }
    /// Flights that it holds, and has not yet landed.
    [[nodiscard]] virtual std::size_t held() const { return 0; }
    /// Fetches into cache what sending from this link on will need.
    virtual void prefetch(std::uint32_t /*link*/) const {}
    void handle(const Event& /*event*/) override {}
};

/// A medium that gives a server only the noisy sum of its clients' answers. They are not coded, and so have no bits.
class SummingMedium : public Medium {
public:
    /// What one client adds to a sum.
    struct Signal {
        const Message* answer;
        double mean_square;  ///< of its weighted vector's coordinates
    };

    /// The standard deviation of the noise on each coordinate of the sum of these.
    [[nodiscard]] virtual double noise_of_sum(std::span<const Signal> signals) const = 0;
    /// At the server's deadline: those that are ready transmit. Returns when the sum is there, or now if there is none.
    virtual Time start_by_deadline() = 0;

    std::function<std::uint64_t(const Message& answer)> channel_uses;  ///< set before the run
};

class Transport;

/// What a medium is built on, and what it can do. It may be copied.
struct MediumContext {
    [[nodiscard]] Time now() const { return kernel.now(); }
    [[nodiscard]] std::uint32_t nodes() const { return topology.graph.nodes(); }
    /// The flight to the recipient at this place, sent now, with its link's headers. Its arrival is yet to be set.
    [[nodiscard]] Flight flight(std::uint32_t from, const Recipients& to, std::size_t place, Message& message,
                                std::uint32_t attempt) const;
    /// Draws that depend on the seed, the purpose and the flight alone, and so are the same in every variant.
    [[nodiscard]] Random random(std::string_view purpose, const Flight& flight) const {
        return Streams(seed, purpose)(flight.key());
    }

    /// Ends a flight at its `arrival`. Every flight is landed once.
    void land(const Flight& flight, Passing passing = Passing::intact) const;
    /// Lets a flight outlast the call of `send`.
    [[nodiscard]] KeptFlight keep(const Flight& flight) const;
    void land(const KeptFlight& flight, Passing passing = Passing::intact) const;
    /// The same for one that a fault of the medium's own has cut. A resend may pass from `healed` on.
    void drop(const KeptFlight& flight, Time healed) const;
    /// Ends the run as stalled, since this flight can never arrive.
    void give_up(const Flight& flight, std::string_view cause) const;

    /// Schedules the end of some slots in which `node` transmits. They are counted, and `handle` gets the event.
    void use_channel(Time end, std::uint32_t node, std::uint32_t round, std::uint32_t slots = 1) const;
    /// The same for a slot in which it only listens, which is not counted.
    void sense_channel(Time end, std::uint32_t node, std::uint32_t round) const { use_channel(end, node, round, 0); }
    /// For the metric `joules`. The span is not in the past.
    void spend(std::uint32_t node, Effort effort, Time from, Time until) const;

    /// Where to record the parts of the flight's delay. Null unless a trace is being explained.
    [[nodiscard]] DelayParts* delay_of(const Flight& flight) const;

    Simulator& kernel;
    const Topology& topology;
    const Profiles& profiles;
    Transport& transport;
    RunContext& run;
    std::uint64_t seed;
};

constexpr Kind<std::unique_ptr<Medium>(const Settings&, const MediumContext&)> kMedium{"medium"};
using MediumFactory = std::function<std::unique_ptr<Medium>(const MediumContext&)>;

}  // namespace hearsay
