#include "models/learning/algorithms/bit_allocation/bit_budget.hpp"

#include <algorithm>
#include <cmath>

#include "models/coding/qsgd.hpp"
#include "models/network/transport/traffic.hpp"
#include "sim/run/metric.hpp"

namespace hearsay {

std::shared_ptr<BitBudget> BitBudget::declare(const Settings& settings, Setup& setup) {
    auto budget = std::make_shared<BitBudget>();
    budget->total_ = settings["budget"].number();
    budget->root_dimension_ = std::sqrt(static_cast<double>(setup.dimension));
    budget->shares_.assign(setup.nodes, budget->total_ / static_cast<double>(setup.nodes));
    budget->received_ = budget->shares_;
    setup.scheduling.visit_shared = [budget](StateVisit& state) {
        state.keep("shares", budget->shares_, "received", budget->received_);
    };
    const auto gain = [](const Moment& at) { return at.traffic.tallies[1].value() - at.traffic.tallies[0].value(); };
    const auto ratio = [](const Moment& at) {
        const double uniform = at.traffic.tallies[1].value();
        return uniform > 0 ? at.traffic.tallies[0].value() / uniform : 1;
    };
    const auto shares = [budget](const Moment& /*at*/) { return budget->shares_; };
    setup.analysis.metrics = {{"allocation_gain", {gain}}, {"allocation_ratio", {ratio}}, {"bit_allocation", {shares}}};
    return budget;
}

void BitBudget::withdraw_all() { std::ranges::fill(shares_, 0); }

std::array<double, 2> BitBudget::allot(std::uint32_t node, double weight, double bits) {
    shares_[node] = bits;
    const double scaled = root_dimension_ * weight;
    return {scaled * portable::exp2(-bits), scaled * portable::exp2(-equal_share())};
}

Parameters bit_budget_parameters() {
    return Parameters{
               {"budget", type::positive(), "B: the nodes' bits a coordinate add up to this; b bits are 2^b levels"},
               {"allocation", type::component("allocation"), "How the budget is shared", R"("uniform")"}} +
           qsgd_parameters();
}

void add_bit_allocations(Registry& registry) {
    registry.declare("allocation", "uniform", "Every node gets B/n bits", {});
    registry.declare(
        "allocation", "water_filling",
        "The shares that minimise the variance bound; among peers, by an idealised coordinator",
        {{"half_log", type::boolean(), "For the regime where one more bit quarters the variance", "false"}});
    registry.declare("allocation", "gossip", "Algorithm 2 of the thesis: pairs of neighbours equalize their shares",
                     {{"exchanges", type::integer(0, 1e6), "Pairwise exchanges in each round"}});
    add_metric(registry, "allocation_gain",
               "The variance bound under equal bits, less that under the allocation (Theorem 3.1)",
               {.better = MetricTraits::Better::higher});
    add_metric(registry, "allocation_ratio", "The second of those over the first",
               {.better = MetricTraits::Better::lower});
    add_metric(registry, "bit_allocation", "Each node's bits a coordinate in the last round", {.is_list = true});
}

}  // namespace hearsay
