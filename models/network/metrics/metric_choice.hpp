#pragma once

#include <set>

#include "models/learning/metrics/learning_metrics.hpp"

namespace hearsay {

/// Metrics that are measured together.
struct MetricSet {
    struct Member {
        std::string name;
        Measure measure;
        MetricTraits traits;
        const Component* component = nullptr;  ///< null if the algorithm measures it
    };

    void add(const Member& member);
    [[nodiscard]] NamedValues read(Moment& moment) const;

    std::vector<Member> members;
    unsigned needs = 0;
};

/// Which metrics a run measures, and for what.
struct MetricChoice {
    /// Fails if the scenario names a metric that this run does not have.
    MetricChoice(const RunContext& context, const Offer& offer, bool knows_optimum, bool has_deadline);

    Lines offered;
    MetricSet recorded;    ///< at each point of the curves
    MetricSet with_lists;  ///< the same with the models, after a round that an expectation names
    MetricSet final;
    MetricSet checked;         ///< for `stop`
    MetricSet watched;         ///< for the plots' targets
    unsigned usual_needs = 0;  ///< of a point, if plots and expectations asked for nothing more
};

}  // namespace hearsay
