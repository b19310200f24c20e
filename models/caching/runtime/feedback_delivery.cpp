#include <cmath>

#include <fmt/format.h>

#include "models/caching/bounds/rates.hpp"
#include "models/caching/delivery/feedback.hpp"
#include "models/caching/runtime/delivery_order.hpp"

namespace hearsay {
namespace {

/// Each transmission is described publicly, and is kept by the transmitter and by every user.
void require_room(const CachingConfig& config, double rate) {
    constexpr double kBytesBeside = 12;  // an item, and the state of an entry
    const auto users = static_cast<double>(config.channel.users());
    const auto width = static_cast<double>(config.library.symbol_bytes());
    const auto symbols = static_cast<double>(config.library.symbols_of(config.longest_file()));
    const double uses = symbols / (rate > 0 ? rate : 1);
    config.problem.require_memory(2 * (users + 1) * uses * (width + kBytesBeside),
                                  "delivering these files (a larger algorithm.symbol_size needs less memory)");
}

std::unique_ptr<World> make_feedback_delivery(const Settings& algorithm, RunContext& context) {
    DeliveryOrder order{std::make_unique<CachingConfig>(algorithm, context)};
    CachingConfig& config = *order.config;
    config.require_channel(algorithm);
    const Settings channel = context.scenario["network"]["channel"];
    if (config.channel.levels() > 1)
        channel.fail(fmt::format("has {} levels, and feedback_delivery needs one: use erasure_broadcast",
                                 config.channel.levels()));
    const bool has_formula = config.placement.is_symmetric() && !context.simulates;
    const std::shared_ptr<const Packets> packets = has_formula ? nullptr : config.packets_by_holders(algorithm);

    Numbers erasures;
    for (const Numbers& ccdf : config.channel.ccdf) erasures.push_back(1 - ccdf[0]);
    const double rate = feedback_rate(erasures, config.placement, kMaxFeedbackUsers);
    if (erasures.size() > kMaxFeedbackUsers && (context.simulates || std::isnan(rate)))
        channel.fail(
            fmt::format("has {} users, and feedback_delivery keeps a queue for each set of them: use at most {}. "
                        "`hearsay analyze` supports more if the users are identical",
                        erasures.size(), kMaxFeedbackUsers));
    order.analysis.set("users", static_cast<double>(erasures.size()));
    order.analysis.set("achievable_rate", rate);
    order.analysis.note(
        "The feedback is assumed to be free and instantaneous. Theorem 2.3 does not apply: it does not cover "
        "feedback.");
    if (config.has_repeated_demands()) order.analysis.note("This delivery gains nothing from repeated demands.");
    if (!context.simulates) return make_caching_world(std::move(order), context);

    config.cut_library(packets, true);
    if (!context.scenario["stop"]["channel_uses"]) require_room(config, rate);
    order.scheme = make_feedback_scheme(config.library, config.demands, config.reachable_users());
    return make_caching_world(std::move(order), context);
}

}  // namespace

void add_feedback_delivery(Registry& registry) {
    registry.add(kAlgorithm, "feedback_delivery",
                 "Uses feedback on which users received each symbol of an erasure channel, and resends in XORs for "
                 "larger and larger sets of users (Ghorbel, Kobayashi and Yang, 2016)",
                 {symbol_size_parameter()}, make_feedback_delivery);
}

}  // namespace hearsay
