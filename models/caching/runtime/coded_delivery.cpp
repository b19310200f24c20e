#include <fmt/format.h>

#include "models/caching/bounds/theory.hpp"
#include "models/caching/delivery/scheme.hpp"
#include "models/caching/runtime/caching_theorems.hpp"
#include "models/caching/runtime/delivery_order.hpp"

namespace hearsay {
namespace {

/// Alternatives to an allocation for short files or repeated demands: a stream for each file, and the leaders' XORs.
/// With distinct demands the first is unicast.
std::vector<DeliveryPlan> other_plans(const Settings& choice, const CachingConfig& config, const Packets& packets,
                                      const LengthOf& length_of) {
    std::vector<DeliveryPlan> plans;
    // Shares given as a list and the baseline worst_user are kept, even if another plan is faster.
    if (!choice.is_text() || choice.text() == "worst_user") return plans;
    DeliveryPlan& by_file = plans.emplace_back(
        DeliveryPlan{find_decodings(send_uncoded(packets, config.demands), packets, config.demands)});
    by_file.streams = streams_by_file(by_file.delivery, length_of);

    if (choice.text() == "unicast" || !config.has_repeated_demands()) return plans;
    const Broadcast sent = send_to_leaders(packets, config.demands, leaders_of(config.demands, config.neediest_first));
    DeliveryPlan& by_leaders = plans.emplace_back(DeliveryPlan{find_decodings(sent, packets, config.demands)});
    by_leaders.streams = streams_by_need(by_leaders.delivery, length_of);
    return plans;
}

/// The allocation is for distinct demands, so another plan may be quicker for long files too.
void credit_shared_streams(const Settings& choice, const CachingConfig& config, const Packets& packets,
                           NamedValues& analysis) {
    constexpr std::array kPlans{"the users of each file share one stream",
                                "only the groups with a leader get their XOR"};
    const auto length_of = [&](const Xor& message) { return nominal_length(message, packets); };
    const std::vector<DeliveryPlan> plans = other_plans(choice, config, packets, length_of);
    const char* best = nullptr;
    for (std::size_t at = 0; at < plans.size(); ++at) {
        const double rate = nominal_rate(plans[at].streams, config.channel.ccdf);
        if (rate <= analysis.number("achievable_rate") * (1 + 1e-9)) continue;
        analysis.set("achievable_rate", rate);
        best = kPlans.at(at);
    }
    if (best == nullptr) return;
    analysis.take("level_use");
    analysis.note(fmt::format("Since demands repeat, {}, which is faster than the allocation.", best));
}

DeliveryPlan plan_delivery(const Settings& choice, const CachingConfig& config, const CachingTheory& theory,
                           NamedValues& pins) {
    const BroadcastChannel& channel = config.channel;
    if (pins.find("allocation") == nullptr) pins.set("allocation", to_rows(theory.allocation.value()));
    const Matrix* pinned = std::get_if<Matrix>(pins.find("allocation"));
    const Allocation allocation =
        pinned != nullptr ? from_rows(*pinned, channel.users(), channel.levels()) : Allocation();
    DeliveryPlan own = assign_symbols(allocation, config.library, config.demands);
    if (choice.is_list()) return own;

    const auto length_of = [&](const Xor& message) { return static_cast<double>(config.library.length(message)); };
    std::vector<DeliveryPlan> plans = other_plans(choice, config, config.library.packets(), length_of);
    plans.insert(plans.begin(), std::move(own));
    if (choice.text() == "regroup" || choice.text() == "joint")
        plans.push_back(
            assign_symbols(plain_groups(config.placement.shares(), channel.ccdf), config.library, config.demands));
    const Pace pace = choice.text() == "worst_user" ? Pace::of_weakest_user : Pace::of_members;
    return fit_to_real_lengths(std::move(plans), channel.ccdf, pace, pins);
}

std::unique_ptr<World> make_coded_delivery(const Settings& algorithm, RunContext& context) {
    DeliveryOrder order{std::make_unique<CachingConfig>(algorithm, context)};
    CachingConfig& config = *order.config;
    config.require_channel(algorithm);
    const Settings choice = algorithm["allocation"];
    const Settings placement = config.problem["placement"];
    config.require_uncoded_caches(algorithm);
    check_allocation(choice, config.channel.ccdf, config.placement);
    const std::optional<std::string> obstacle = too_large_to_list(choice, config.placement);
    if (context.simulates) config.require_listable(obstacle);
    const auto packets = obstacle ? nullptr : std::make_shared<const Packets>(config.placement.cut_by_sets());
    if (context.simulates) config.cut_library(packets, true);

    const auto theory = context.inputs.shared<CachingTheory>(
        "caching " + context.scenario["network"]["channel"].dump() + placement.dump() + choice.dump(),
        [&] { return analyze_delivery(choice, config.channel.ccdf, config.placement); });
    order.analysis = theory->analysis;
    qualify_bound(config, context.scenario, order.analysis);
    qualify_optimal_rates(config, context.scenario, order.analysis);
    if (config.has_repeated_demands() && packets) credit_shared_streams(choice, config, *packets, order.analysis);
    if (config.has_repeated_demands() && !packets)
        order.analysis.note("The achievable rate also assumes distinct demands here.");
    if (context.simulates) order.plan = plan_delivery(choice, config, *theory, context.pins);
    return make_caching_world(std::move(order), context);
}

}  // namespace

void add_coded_delivery(Registry& registry) {
    const Type scheme = type::choice({"lp", "regroup", "joint", "two_user", "degraded", "unicast", "worst_user"});
    const Type message =
        type::object({{"users", type::list(type::integer(0), 1), "Users that the message is for"},
                      {"shares", type::list(type::probability()), "The message's share of each level's time"}});
    const Parameter allocation{"allocation", type::either({scheme, type::list(message)}),
                               "How the messages share the channel's levels: a scheme, or a list of {users, shares}",
                               R"("lp")"};
    registry.add(kAlgorithm, "coded_delivery",
                 "Sends XOR messages with a rateless code over a broadcast channel (thesis, chapter 2)",
                 {allocation, symbol_size_parameter()}, make_coded_delivery);
}

}  // namespace hearsay
