#include <cmath>
#include <set>

#include <fmt/format.h>

#include "models/caching/bounds/allocation.hpp"
#include "models/caching/bounds/rates.hpp"
#include "models/caching/runtime/caching_config.hpp"
#include "models/network/runtime/network.hpp"
#include "sim/config/units.hpp"

namespace hearsay {
namespace {

void refuse_keys(const Settings& network, const Lines& keys, const char* complaint) {
    // Stored traces and runs hold the defaults of the version that wrote them.
    const std::set<std::string> defaults{"{}", "[]", R"({"type":"metropolis"})", R"({"type":"metropolis_hastings"})",
                                         R"({"type":"static"})"};
    for (const std::string& key : keys) {
        if (network[key] && !defaults.contains(network[key].dump())) network[key].fail(complaint);
    }
}

/// Checks the keys that no caching scenario may have. Empty if it has a channel.
std::optional<Topology> read_network(RunContext& context) {
    const Settings& scenario = context.scenario;
    const Settings network = scenario["network"];
    if (!scenario["problem"] || scenario["problem"].type() != "caching")
        scenario["problem"].fail(scenario["algorithm"].type() + " needs the problem caching");
    for (const char* key : {"rounds", "metric"}) {
        if (scenario["stop"][key])
            scenario["stop"][key].fail("does not apply to caching: use channel_uses, time or events");
    }
    refuse_keys(network, {"byzantine", "weights", "activation", "relays"}, "does not apply to caching: remove it");
    if (network["channel"]) {
        refuse_keys(
            network,
            {"topology", "link", "node", "faults", "overrides", "latency_matrix", "node_table", "medium", "positions"},
            "does not apply to caching on a channel: give network.channel alone, or a topology instead");
        return std::nullopt;
    }
    if (!network["topology"])
        network["channel"].fail(
            R"(missing: add one, such as {"type": "erasure_broadcast", "erasure": [0.1, 0.3]}, or give network.topology)");
    if (scenario["stop"]["channel_uses"])
        scenario["stop"]["channel_uses"].fail("applies to network.channel: on a topology, use time or events");
    Topology topology = read_topology(context);
    if (topology.workers() > kMaxChannelUsers)
        network["topology"].fail(fmt::format("has {} users, and caching supports at most {}: use fewer",
                                             topology.workers(), kMaxChannelUsers));
    return topology;
}

BroadcastChannel read_channel(const Settings& network, const std::optional<Topology>& topology) {
    if (topology) return {Matrix(topology->workers(), {1}), 1, Time{1}, true};
    return network["channel"].make(kChannel);
}

Demands read_listed_demands(const Settings& list, std::size_t users, std::size_t files) {
    if (!list && files < users) {
        list.fail(fmt::format(
            R"(by default user k demands file k, but the library has {} for {} users: list the demands, use "worst_case", or add files)",
            counted(files, "file"), users));
    }
    Demands demands;
    for (const Settings& demand : list.items()) {
        if (demand.count() >= files)
            demand.fail(fmt::format("there is no file {}: expected 0 to {}", demand.count(), files - 1));
        demands.push_back(static_cast<std::uint32_t>(demand.count()));
    }
    while (!list && demands.size() < users) demands.push_back(static_cast<std::uint32_t>(demands.size()));
    if (demands.size() != users)
        list.fail(fmt::format("expected one demand for each of the {} users, found {}", users, demands.size()));
    return demands;
}

}  // namespace

CachingConfig::CachingConfig(const Settings& algorithm, RunContext& context)
    : problem(context.scenario["problem"]),
      topology(read_network(context)),
      channel(read_channel(context.scenario["network"], topology)),
      library(problem, algorithm["symbol_size"].bytes(), context),
      placement(
          problem["placement"].make(kPlacement, PlacementContext{channel.users(), library.files(), context.inputs})),
      neediest_first(by_rising_strength(channel.ccdf)) {
    std::ranges::stable_sort(neediest_first, {}, [this](std::uint32_t user) { return placement.caches[user]; });
    const Settings given = problem["demands"];
    if (!given || given.is_list()) {
        demands = read_listed_demands(given, channel.users(), library.files());
        return;
    }
    law = given.make(kDemands, library.files());
    demands = law.is_random() ? law.draw(channel.users(), Streams(context.seed(), "demands"))
                              : spread_demands(neediest_first, library.files());
}

std::uint32_t CachingConfig::longest_file() const {
    return std::ranges::max(demands, {}, [this](std::uint32_t file) { return library.bytes_of(file); });
}

bool CachingConfig::has_unequal_files() const {
    const std::size_t longest = library.symbols_of(longest_file());
    return std::ranges::any_of(demands, [&](std::uint32_t file) { return library.symbols_of(file) != longest; });
}

UserSet CachingConfig::reachable_users() const {
    UserSet users = 0;
    for (std::size_t user = 0; user < std::min(channel.users(), kMaxListedUsers); ++user)
        users |= channel.ccdf[user][0] > 0 ? only(user) : 0;
    return users;
}

void CachingConfig::require_channel(const Settings& algorithm) const {
    if (!topology) return;
    algorithm.fail(
        fmt::format("{} is designed for a broadcast channel: give network.channel, or use xor_delivery or "
                    "device_delivery on a topology",
                    algorithm.type()));
}

void CachingConfig::require_uncoded_caches(const Settings& algorithm) const {
    if (!placement.is_by_sets())
        problem["placement"].fail(algorithm.type() +
                                  " needs uncoded caches, and an array of at most 64 users: use xor_delivery");
}

std::shared_ptr<const Packets> CachingConfig::packets_by_holders(const Settings& algorithm) const {
    require_uncoded_caches(algorithm);
    require_listable(too_many_parts(placement));
    return std::make_shared<const Packets>(placement.cut_by_sets());
}

void CachingConfig::require_listable(const std::optional<std::string>& obstacle) const {
    if (!obstacle) return;
    problem["placement"].fail(
        fmt::format("too large to simulate: {}. Use fewer users, or a cache size closer to 0 or 1, which gives fewer "
                    "parts; `hearsay analyze` still reports the values that it can compute",
                    *obstacle));
}

// Only one decoder solves at a time. The others hold each symbol with its id.
void CachingConfig::cut_library(std::shared_ptr<const Packets> packets, bool is_streamed) {
    constexpr double kSolverRow = 200;
    constexpr double kMaxSymbols = 4e9;
    const auto width = static_cast<double>(library.symbol_bytes());
    const auto symbols = static_cast<double>(library.symbols_of(longest_file()));
    const auto users = static_cast<double>(channel.users());
    if (symbols * (is_streamed ? 1 : width) > kMaxSymbols)
        problem.fail(fmt::format("a file may have at most {:.0f} {}: make it smaller", kMaxSymbols,
                                 is_streamed ? "symbols" : "bytes"));
    double bytes = users * (symbols * (3 * width + 12) + 200 * static_cast<double>(packets->count()));
    if (is_streamed) bytes += symbols * (kSolverRow + 2 * width) + width * static_cast<double>(channel.levels());
    problem.require_memory(bytes, "delivering these files (a larger algorithm.symbol_size needs less memory)");
    library.cut(std::move(packets));
}

void CachingConfig::describe_load_bounds(double load, NamedValues& analysis) const {
    const Numbers& caches = placement.caches;
    double bound = cut_set_load(caches, library.files());
    analysis.set("cut_set_load", bound);
    const auto [smallest, largest] = std::ranges::minmax(caches);
    if (largest - smallest < 1e-12) {
        bound = converse_load(caches.size(), library.files(), largest);
        analysis.set("converse_load", bound);
    }
    const std::size_t max_files = std::min(library.files(), channel.users());
    const bool may_be_easier = law.is_random() || leaders_of(demands, neediest_first).size() < max_files;
    if (may_be_easier || load < bound - 1e-9)
        analysis.note("The lower bounds are for the worst-case demands, so other demands can have a lower load.");
}

}  // namespace hearsay
