#pragma once

#include <memory>

#include "sim/config/settings.hpp"
#include "sim/io/inputs.hpp"
#include "sim/run/world.hpp"

namespace hearsay {

/// What a world is built from.
struct RunContext {
    Settings scenario;  ///< resolved: one variant, one point of the sweep, one seed
    Inputs inputs;
    unsigned threads = 1;
    bool simulates = true;  ///< false if only the theory is wanted
    /// Choices that another machine might make differently, such as an LP's optimum. A world uses those that it is
    /// given and records those that it makes; traces and recorded fingerprints store them.
    NamedValues pins{};
    /// What expectations, plots and tuning will read, and so must be measured.
    Lines wanted_metrics{};
    std::vector<std::uint32_t> wanted_rounds{};
    std::vector<Target> targets{};
    std::size_t min_points = 0;                 ///< minimum points per curve; overrides `record`
    std::vector<std::uint32_t> faulty_nodes{};  ///< ascending; the problem leaves them out of f
    /// Node names from the graph file: ids, then any labels. Other files may use either.
    std::vector<std::shared_ptr<const Lines>> node_names{};

    [[nodiscard]] bool is_private() const { return bool(scenario["algorithm"]["privacy"]); }
    [[nodiscard]] std::uint64_t seed() const { return scenario["seed"].count(); }
    /// The component's own seed, if it has one.
    [[nodiscard]] std::uint64_t seed(const Settings& component) const {
        return component["seed"] ? component["seed"].count() : seed();
    }
};

inline Parameter own_seed() {
    return {"seed", type::integer(0, 9e15), "Fixed seed, which makes these random draws the same in every repeat",
            kOptional};
}

/// An algorithm builds the world that it runs in.
constexpr Kind<std::unique_ptr<World>(const Settings&, RunContext&)> kAlgorithm{"algorithm"};

}  // namespace hearsay
