#pragma once

#include <map>
#include <set>

#include "models/network/metrics/measure.hpp"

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

using MetricNames = std::set<std::string>;

/// What a protocol says about its metrics.
struct MetricOptions {
    std::set<std::string> features{};  ///< see Measure::feature
    MetricNames recorded{};            ///< besides those that the scenario and the defaults name
    /// Metrics that `record.metrics` may name although this run has none, each with the reason.
    std::map<std::string, std::string> absent{};
    /// Metrics that only this protocol has. Their names are registered.
    std::vector<std::pair<std::string, Measure>> own_metrics{};
    /// Adds the metrics that cost nothing more, given those that are wanted.
    std::function<void(MetricNames& wanted)> add_free_metrics = [](MetricNames& /*wanted*/) {};
};

/// Which metrics a run measures, and for what.
struct MetricChoice {
    /// Fails if the scenario names a metric that this run does not have.
    MetricChoice(const RunContext& context, const MetricOptions& options);

    Lines offered;
    Lines notes;           ///< on the metrics that are named but absent
    MetricSet recorded;    ///< at each point of the curves
    MetricSet with_lists;  ///< the same with the models, after a round that an expectation names
    MetricSet final;
    MetricSet checked;         ///< for `stop`
    MetricSet watched;         ///< for the plots' targets
    MetricSet on_meeting;      ///< the slow ones of those, which are measured only when a target is met
    unsigned usual_needs = 0;  ///< of a point, if plots and expectations asked for nothing more
};

}  // namespace hearsay
