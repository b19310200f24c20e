#include "models/caching/runtime/caching.hpp"
#include "sim/run/metric.hpp"

namespace hearsay {

void add_caching_metrics(Registry& registry) {
    constexpr MetricTraits kHigher{.better = MetricTraits::Better::higher};
    constexpr MetricTraits kRate{"file symbols a channel use", MetricTraits::Better::higher};
    constexpr MetricTraits kLoad{"files", MetricTraits::Better::lower};
    add_metric(registry, "rate", "The longest file over the channel uses", kRate);
    add_metric(registry, "efficiency", "That rate over analysis.achievable_rate", kHigher);
    add_metric(registry, "decoded", "Users whose file is exact", kHigher);
    add_metric(registry, "failed", "1 if any user's is not, so its mean is the outage probability",
               {.better = MetricTraits::Better::lower, .is_share = true, .is_event = true});
    add_metric(registry, "load", "The bytes of a scheme's messages over the file's length; under analysis, its formula",
               kLoad);
    add_metric(registry, "mean_load", "Under analysis: the load's expectation over the demands", kLoad);
    add_metric(registry, "cut_set_load", "Under analysis: no scheme has a lower load for the worst demands", kLoad);
    add_metric(registry, "progress", "The share of the needed symbols that have been received",
               {.better = MetricTraits::Better::higher, .is_share = true});
    add_metric(registry, "finish_uses", "When each user decoded", {.unit = "channel uses", .is_list = true});
    add_metric(registry, "finish_seconds", "The same", {.unit = "seconds", .is_list = true});
    add_metric(registry, "achievable_rate", "Under analysis: that of the chosen allocation", kRate);
    add_metric(registry, "upper_bound", "Under analysis: Theorem 2.3", kRate);
    add_metric(registry, "unicast_rate", "Under analysis: without coding across users", kRate);
    add_metric(registry, "worst_user_rate", "Under analysis: with every message at the weakest user's rate", kRate);
    add_metric(registry, "degraded_rate", "Under analysis: Theorem 2.2, where it applies", kRate);
    add_metric(registry, "two_user_rate", "Under analysis: Theorem 2.1, where it applies", kRate);
}

}  // namespace hearsay
