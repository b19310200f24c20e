#include "sim/config/registry.hpp"
#include "sim/run/metric.hpp"

namespace hearsay {

void add_caching_metrics(Registry& registry) {
    constexpr MetricTraits kHigher{.better = MetricTraits::Better::higher};
    constexpr MetricTraits kRate{"file symbols per channel use", MetricTraits::Better::higher};
    constexpr MetricTraits kLoad{"files", MetricTraits::Better::lower};
    add_metric(registry, "rate", "Length of the longest demanded file divided by the number of channel uses", kRate);
    add_metric(registry, "efficiency", "Measured rate divided by analysis.achievable_rate", kHigher);
    add_metric(registry, "decoded", "Number of users who have decoded their file correctly", kHigher);
    add_metric(registry, "failed", "1 if any user fails to decode its file; the mean is the outage probability",
               {.better = MetricTraits::Better::lower, .is_share = true, .is_event = true});
    add_metric(registry, "load", "Total size of the messages; analysis.load is its theoretical value", kLoad);
    add_metric(registry, "mean_load", "Under analysis: expected load over the random demands", kLoad);
    add_metric(registry, "cut_set_load", "Under analysis: cut-set lower bound on the worst-case load", kLoad);
    add_metric(registry, "converse_load",
               "Under analysis: tighter lower bound on the worst-case load, for equal caches", kLoad);
    add_metric(registry, "progress", "Fraction of the needed symbols that the users have received",
               {.better = MetricTraits::Better::higher, .is_share = true});
    add_metric(registry, "finish_uses", "Number of channel uses until each user decoded its file",
               {.unit = "channel uses", .is_list = true});
    add_metric(registry, "finish_seconds", "Time until each user decoded its file",
               {.unit = "seconds", .is_list = true});
    add_metric(registry, "achievable_rate", "Under analysis: rate of the chosen allocation for long files", kRate);
    add_metric(registry, "upper_bound",
               "Under analysis: upper bound on the rate for the given placement (thesis, Theorem 2.3)", kRate);
    add_metric(registry, "unicast_rate", "Under analysis: rate without coding across users", kRate);
    add_metric(registry, "worst_user_rate", "Under analysis: rate when the weakest user limits every message", kRate);
    add_metric(registry, "degraded_rate", "Under analysis: best rate for degraded users (thesis, Theorem 2.2)", kRate);
    add_metric(registry, "two_user_rate", "Under analysis: best rate for two users (thesis, Theorem 2.1)", kRate);
}

void add_caching(Registry& registry) {
    registry.declare(
        "problem", "caching", "Coded caching: users with caches each demand a library file. Needs a delivery algorithm",
        {{"files", type::either({type::integer(1, 1e6), type::list(type::path(), 1)}),
          "The library: a number of files with random contents, or a list of file paths"},
         {"file_size", type::size(), "Size of each random file; 100kB by default", kOptional},
         {"placement", type::component("placement"), "Rule that decides what each user caches"},
         {"demands", type::either({type::list(type::integer(0)), type::component("demands")}),
          "The file that each user demands, or a rule that chooses them; by default 0, 1, 2, ...", kOptional}});
}

}  // namespace hearsay
