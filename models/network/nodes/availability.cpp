#include "models/network/nodes/availability.hpp"

#include <algorithm>

namespace hearsay {

Availability::Availability(const Settings& network, const Topology& topology, const ProfileTable<NodeProfile>& profiles,
                           RunContext& context, const Simulator& kernel)
    : profiles_(profiles),
      kernel_(kernel),
      compute_streams_(context.seed(), "compute"),
      gradient_streams_(context.seed(), "gradient time"),
      times_gradients_(
          profiles.any([](const NodeProfile& node) { return node.gradient.is_given() || node.sample.is_given(); })) {
    const Settings churn = network["node"]["churn"];
    if (!churn) return;
    workers_ = topology.workers();
    churn_.emplace(churn, workers_, context);
    min_round_ = mean_round_ = Time::never();
    for (const NodeProfile& node : profiles.profiles) {
        const Duration& gradient = node.gradient.is_given() ? node.gradient : node.sample;
        const Time least = node.compute.least(compute_streams_);
        const Time mean = node.compute.mean(compute_streams_);
        min_round_ = std::min(min_round_, least > Time{} ? least : gradient.least(gradient_streams_));
        mean_round_ = std::min(mean_round_, mean > Time{} ? mean : gradient.mean(gradient_streams_));
    }
}

Time Availability::gradient_time(std::uint32_t node, std::uint32_t round, std::uint32_t first,
                                 std::uint32_t end) const {
    Time sum;
    for (std::uint32_t number = first; number < end; ++number)
        sum = sum + profiles_[node].gradient(gradient_streams_, {node, 0, round, number});
    return sum;
}

Time Availability::sample_time(std::uint32_t node, std::uint32_t round, std::uint32_t draw, std::size_t rows) const {
    Time sum;
    const Time each = profiles_[node].sample(gradient_streams_, {node, 1, round, draw});
    if (__builtin_mul_overflow(each.ns, rows, &sum.ns)) fail_time_overflow();
    return sum;
}

bool Availability::is_everyone_away() {
    if (kernel_.now() < deserted_until_) return true;
    Time first_return = Time::never();
    for (std::uint32_t asked = 0; asked < workers_; ++asked, last_online_ = (last_online_ + 1) % workers_) {
        const std::optional<Time> back = away_until(last_online_, kernel_.now());
        if (!back) return false;
        first_return = std::min(first_return, *back);
    }
    deserted_until_ = first_return;
    return true;
}

// An absent node must not slow the others, so its work takes the minimum time of any node. The online nodes limit its
// progress. If there are none, it would race through its rounds, so it takes the fastest node's mean time.
Time Availability::end_or_leaving(std::uint32_t node, Time span) {
    const Time now = kernel_.now();
    if (span == Time{}) return now;
    if (!is_away(node)) return std::min(now + span, churn_->next_away(node, now, now + std::min(span, min_round_)));
    const bool would_race = min_round_ < mean_round_ && is_everyone_away();
    return now + (would_race ? mean_round_ : std::min(span, min_round_));
}

bool Availability::computes_in_no_time(bool takes_gradients) const {
    return profiles_.any([&](const NodeProfile& node) {
        for (std::uint32_t round = 0; round < 8; ++round) {
            if (node.compute(compute_streams_, {.round = round}) > Time{}) return false;
        }
        return !takes_gradients || !(node.gradient.is_given() || node.sample.is_given());
    });
}

void Availability::visit(StateVisit& state) {
    if (churn_) churn_->visit(state);
}

}  // namespace hearsay
