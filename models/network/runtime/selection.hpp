#pragma once

#include "sim/config/settings.hpp"
#include "sim/core/state_visit.hpp"
#include "sim/numeric/random.hpp"

namespace hearsay {

/// Clients by their place among one server's clients, ascending. Under a single server, that is their node number.
using Clients = std::vector<std::uint32_t>;

/// What a server knows when it chooses the clients of a round.
struct Choice {
    [[nodiscard]] std::size_t clients() const { return shares.size(); }
    [[nodiscard]] bool is_present(std::uint32_t client) const { return !is_away || !is_away(client); }
    /// The stream for this server, round and purpose.
    [[nodiscard]] Random random(std::uint32_t purpose = 0) const {
        return streams({key.sender, 0, key.round, purpose, key.attempt});
    }

    std::uint32_t t;    ///< how many choices this server has made, with this one
    std::size_t count;  ///< `clients_per_round`, or else all
    std::span<const double> shares;
    const Streams& streams;
    DrawKey key;
    std::function<bool(std::uint32_t client)> is_away{};     ///< empty if there is no churn
    std::span<const std::uint32_t> answered{};               ///< in the server's previous round
    std::vector<std::pair<std::uint32_t, double>> losses{};  ///< of the candidates that have reported theirs
};

/// A rule for which clients a server asks. Each server has an object of its own.
class Selection {
public:
    virtual ~Selection() = default;

    /// Whether the server first asks some candidates for their loss at its model.
    [[nodiscard]] virtual bool polls() const { return false; }
    virtual Clients candidates(const Choice& /*choice*/) { return {}; }
    /// The round's clients, all of which must be present.
    virtual Clients choose(const Choice& choice) = 0;
    /// Whether every client is asked equally often, whatever its data.
    [[nodiscard]] virtual bool is_even() const { return false; }
    virtual void visit(StateVisit& state) { state.give_up(); }
};

/// The last two arguments are the server's number of clients, and how many it asks in a round.
constexpr Kind<std::unique_ptr<Selection>(const Settings&, std::size_t clients, std::size_t count)> kSelection{
    "selection"};

/// The default: `count` of the present clients, uniformly; all of them if they are too few.
std::unique_ptr<Selection> make_uniform_selection();
/// The streams of all selections.
inline Streams selection_streams(std::uint64_t seed) { return {seed, "client sampling"}; }

inline bool selects_uniformly(const Settings& algorithm) {
    return !algorithm["selection"] || algorithm["selection"].type() == "uniform";
}
Parameter selection_parameter();

}  // namespace hearsay
