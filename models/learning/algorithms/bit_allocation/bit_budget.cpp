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
    const Parameters own{
        {"budget", type::positive(), "Total bits B per coordinate over all nodes; b bits give 2^b levels"},
        {"allocation", type::component("allocation"), "Rule that divides the bit budget among nodes", R"("uniform")"}};
    return own + qsgd_parameters();
}

void add_bit_allocations(Registry& registry) {
    registry.declare("allocation", "uniform", "Gives each of the n nodes an equal share B/n of the bit budget", {});
    registry.declare(
        "allocation", "water_filling",
        "Divides the bit budget so as to minimise the variance bound; peers use an idealised coordinator",
        {{"half_log", type::boolean(), "Assumes that each extra bit divides the variance by 4, not 2", "false"}});
    registry.declare("allocation", "gossip", "Pairs of neighbours rebalance their bits (thesis, Algorithm 2)",
                     {{"exchanges", type::integer(0, 1e6), "Number of pairwise exchanges per round"}});
    add_metric(registry, "allocation_gain",
               "Variance bound with equal bits minus the bound with the chosen allocation (thesis, Theorem 3.1)",
               {.better = MetricTraits::Better::higher});
    add_metric(registry, "allocation_ratio",
               "Variance bound with the chosen allocation divided by the bound with equal bits",
               {.better = MetricTraits::Better::lower});
    add_metric(registry, "bit_allocation", "Bits per coordinate of each node in the last round", {.is_list = true});
}

}  // namespace hearsay
