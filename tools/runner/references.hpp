#pragma once

#include <set>

#include "tools/runner/run.hpp"
#include "tools/scenario/scenario.hpp"

namespace hearsay {

/// Checks one entry of `plots` against the study's variants and sweep. Returns the keys in it that name metrics.
std::vector<Settings> check_plot(const Settings& plot, const Json& study);

/// Checks the variants, keys and metrics that a scenario's `expect`, `plots`, `table`, `compare` and `tune` refer to.
class References {
public:
    /// Fails if a reference is malformed or selects no run.
    explicit References(const Scenario& scenario);

    [[nodiscard]] MeasurementRequest request_for(const Point& point) const;
    /// Records a point's metrics. Fails if it lacks one that it is tested or tuned on.
    void check_point(const Point& point, World& world);
    /// Call after all points. Fails if a plot names a metric that no point has.
    void check_plots() const;

private:
    const Scenario& scenario_;
    Settings settings_;
    std::vector<Settings> expectations_;
    std::vector<Settings> plotted_;
    std::set<std::string> known_;
};

}  // namespace hearsay
