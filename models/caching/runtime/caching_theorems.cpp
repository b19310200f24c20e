#include "models/caching/runtime/caching_theorems.hpp"

#include <cmath>
#include "models/network/runtime/theorem.hpp"

namespace hearsay {
namespace {

/// The model of chapter 2: the channel's uses are independent, and the transmitter learns nothing of them. The theorems
/// are about all deliveries, so any scheme is allowed.
Theorem caching_theorem(const char* name, const Settings& scenario, Lines placements) {
    const Features choices{
        {"network.channel", {"fading_broadcast", "erasure_broadcast", "rayleigh_broadcast", "shared_link"}},
        {"network.channel.coherence", {"1"}},
        {"network.weights", {"metropolis", "metropolis_hastings"}},
        {"network.activation", {"static"}},
        {"problem.placement", std::move(placements)},
        {"algorithm", {"coded_delivery", "xor_delivery"}}};
    return {name, scenario,
            choices +
                features_under("network.channel", {"ccdf", "pmf", "erasure", "snr_db", "levels", "users", "duration"}) +
                features_under("problem", {"files", "file_size", "demands"}) +
                features_under("algorithm", {"allocation", "scheme", "symbol_size"})};
}

bool has_distinct_equal_files(const CachingConfig& config) {
    return !config.has_repeated_demands() && !config.has_unequal_files();
}

}  // namespace

void qualify_bound(const CachingConfig& config, const Settings& scenario, NamedValues& analysis) {
    const Theorem theorem =
        caching_theorem("Theorem 2.3", scenario, {"array", "central", "decentralized", "intervals"});
    const bool applies = has_distinct_equal_files(config) &&
                         theorem.report(
                             "for long files and this placement, no delivery has a rate above upper_bound. Another "
                             "placement may do better",
                             analysis);
    analysis.set("bound_applies", applies ? 1.0 : 0.0);
    if (!applies) analysis.set("bound_gap", NAN);
    if (config.has_repeated_demands())
        analysis.note(
            "Some users demand the same file. "
            "The upper bound and the baselines are for distinct demands, so they do not apply.");
}

void qualify_optimal_rates(const CachingConfig& config, const Settings& scenario, NamedValues& analysis) {
    if (!has_distinct_equal_files(config)) return;
    if (analysis.find("two_user_rate") != nullptr) {
        const Theorem theorem = caching_theorem("Theorem 2.1", scenario, {"central"});
        theorem.report("with two users, the best allocation meets the bound for long files", analysis);
    }
    if (analysis.find("degraded_rate") != nullptr) {
        const double copies = config.placement.caches[0] * static_cast<double>(config.channel.users());
        Theorem theorem = caching_theorem("Theorem 2.2", scenario, {"central"});
        theorem.require(std::abs(copies - std::round(copies)) < 1e-9, "users × cache to be an integer");
        theorem.report("the users are degraded, so the best allocation meets the bound for long files", analysis);
    }
}

}  // namespace hearsay
