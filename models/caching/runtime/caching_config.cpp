#include <cmath>
#include <set>

#include <fmt/format.h>

#include "models/caching/bounds/rates.hpp"
#include "models/caching/runtime/caching_world.hpp"
#include "sim/config/units.hpp"

namespace hearsay {
namespace {

BroadcastChannel read_channel(const Settings& scenario) {
    const Settings network = scenario["network"];
    if (!scenario["problem"] || scenario["problem"].type() != "caching")
        scenario["problem"].fail(scenario["algorithm"].type() + " needs the problem caching");
    for (const char* key : {"topology", "link", "node", "faults", "overrides", "latency_matrix", "node_table",
                            "byzantine", "weights", "activation", "medium", "relays"}) {
        // Stored traces and runs hold the defaults of the version that wrote them.
        const std::set<std::string> defaults{"{}", "[]", R"({"type":"metropolis"})",
                                             R"({"type":"metropolis_hastings"})", R"({"type":"static"})"};
        if (network[key] && !defaults.contains(network[key].dump()))
            network[key].fail("does not apply to caching: give network.channel alone");
    }
    if (!network["channel"])
        network["channel"].fail(R"(missing: add one, such as {"type": "erasure_broadcast", "erasure": [0.1, 0.3]})");
    for (const char* key : {"rounds", "metric"}) {
        if (scenario["stop"][key])
            scenario["stop"][key].fail("does not apply to caching: use channel_uses, time or events");
    }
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
        list.fail(fmt::format("expected one for each of the {} users, found {}", users, demands.size()));
    return demands;
}

}  // namespace

CachingConfig::CachingConfig(const Settings& algorithm, RunContext& context)
    : problem(context.scenario["problem"]),
      channel(read_channel(context.scenario)),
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

void CachingConfig::require_listable(const std::optional<std::string>& obstacle) const {
    if (!obstacle) return;
    problem["placement"].fail(
        fmt::format("too large to simulate: {}. Use fewer users, or for fewer parts a cache nearer 0 or 1; `hearsay "
                    "analyze` gives what it can",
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
    problem.require_memory(bytes, "delivering these files (a larger algorithm.symbol_size takes less)");
    library.cut(std::move(packets));
}

bool CachingConfig::qualify_bound(NamedValues& analysis) const {
    const bool applies = !has_repeated_demands() && !has_unequal_files();
    analysis.set("bound_applies", applies ? 1.0 : 0.0);
    if (!applies) analysis.set("bound_gap", NAN);
    if (has_repeated_demands())
        analysis.note(
            "Some users demand the same file. "
            "The upper bound and the baselines are for distinct demands, so they do not apply.");
    return applies;
}

}  // namespace hearsay
