#pragma once

#include <set>

#include "tools/runner/run.hpp"
#include "tools/scenario/scenario.hpp"

namespace hearsay {

/// What a scenario's `expect`, `plots` and `tune` refer to.
class References {
public:
    /// Fails if one is malformed or chooses no run.
    explicit References(const Scenario& scenario);

    [[nodiscard]] Wanted wanted_of(const Point& point) const;
    /// Notes the metrics that a point has. Fails if it lacks one that it is tested or tuned on.
    void check_point(const Point& point, World& world);
    /// After all points: fails if a plot names a metric that none has.
    void check_plots() const;

private:
    const Scenario& scenario_;
    Settings settings_;
    std::vector<Settings> expectations_;
    std::vector<Settings> plotted_;
    std::set<std::string> known_;
};

}  // namespace hearsay
