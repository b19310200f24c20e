#pragma once

#include <functional>
#include <vector>

#include "sim/run/run_context.hpp"

namespace hearsay {

/// Finds the first round in which a run meets each of its plots' targets.
class TargetTracker {
public:
    explicit TargetTracker(const RunContext& context) : results(context.targets.size()), context_(context) {}

    /// Fails if the first point does not show whether a metric must rise or fall.
    void require_directions(const CurveTable& curves) const;
    /// Tests one round. `slow_metrics` completes a point that meets a target. Returns whether all are now met.
    bool test(const NamedValues& point, std::uint32_t round, const CurveTable& curves,
              const std::function<NamedValues()>& slow_metrics);

    std::vector<TargetResult> results;  ///< by target

private:
    const RunContext& context_;
};

}  // namespace hearsay
