#include "models/learning/algorithms/bit_allocation/bit_budget.hpp"

#include <algorithm>
#include <cmath>

#include "models/coding/bit_allocation.hpp"
#include "models/coding/qsgd.hpp"
#include "models/network/transport/traffic.hpp"
#include "sim/run/metric.hpp"

namespace hearsay {

std::shared_ptr<BitBudget> BitBudget::declare(const Settings& settings, Setup& setup) {
    setup.network.has_own_encoding = true;
    auto budget = std::make_shared<BitBudget>();
    budget->total_ = settings["budget"].number();
    budget->root_dimension_ = std::sqrt(static_cast<double>(setup.dimension));
    budget->shares_.assign(setup.nodes, budget->total_ / static_cast<double>(setup.nodes));
    budget->received_ = budget->shares_;
    budget->weights_.resize(setup.nodes);
    setup.scheduling.visit_shared = [budget](StateVisit& state) {
        state.keep("shares", budget->shares_, "received", budget->received_, "weights", budget->weights_);
    };
    const auto gain = [](const Moment& at) { return at.traffic.tallies[1].value() - at.traffic.tallies[0].value(); };
    const auto ratio = [](const Moment& at) {
        const double uniform = at.traffic.tallies[1].value();
        return uniform > 0 ? at.traffic.tallies[0].value() / uniform : 1;
    };
    const auto shares = [budget](const Moment& /*at*/) { return budget->shares_; };
    setup.analysis.metrics = {{"allocation_gain", {gain}}, {"allocation_ratio", {ratio}}, {"bit_allocation", {shares}}};
    if (settings["allocation"].type() != "gossip") return budget;
    const auto is_off_by = [budget](double kappa) {
        const auto value = [=](const Moment& /*at*/) { return budget->relative_error() >= kappa ? 1.0 : 0.0; };
        return Measure{value, 0, Measure::When::at_the_end};
    };
    setup.analysis.metrics.emplace_back("off_by_tenth", is_off_by(0.1));
    setup.analysis.metrics.emplace_back("off_by_hundredth", is_off_by(0.01));
    return budget;
}

double BitBudget::relative_error() const {
    const Numbers best = water_fill(weights_, total_);
    double now = 0;
    double at_start = 0;
    for (std::size_t node = 0; node < best.size(); ++node) {
        now += (shares_[node] - best[node]) * (shares_[node] - best[node]);
        at_start += (equal_share() - best[node]) * (equal_share() - best[node]);
    }
    return at_start > 0 ? std::sqrt(now / at_start) : 0;
}

void BitBudget::withdraw_all() { std::ranges::fill(shares_, 0); }

std::array<double, 2> BitBudget::allot(std::uint32_t node, double weight, double bits) {
    shares_[node] = bits;
    weights_[node] = weight;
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
    constexpr MetricTraits kEvent{.better = MetricTraits::Better::lower, .is_share = true, .is_event = true};
    add_metric(registry, "off_by_tenth",
               "With gossip allocation: 1 if the last bits are at least a tenth as far from the best ones as equal "
               "bits are (thesis, Definition 3.1)",
               kEvent);
    add_metric(registry, "off_by_hundredth", "The same as off_by_tenth, for a hundredth", kEvent);
    add_metric(registry, "bit_allocation", "Bits per coordinate of each node in the last round", {.is_list = true});
}

}  // namespace hearsay
