
#include "models/learning/runtime/conservation.hpp"
#include <fmt/format.h>
#include <fmt/ranges.h>

namespace hearsay {
namespace {

/// Something that changes a conserved sum, and that resending does not repair.
struct Disturbance {
    const char* name;
    bool is_possible;
    bool has_occurred;
};

bool links_change(const Transport& transport) {
    return transport.link_events() != nullptr && transport.link_events()->plan().end() > Time{};
}

bool has_anyone_left(const RunEnvironment& environment) {
    const std::optional<Churn>& churn = environment.availability().churn();
    for (std::uint32_t node = 0; churn && node < environment.setup.nodes; ++node) {
        if (churn->first_departure(node) < environment.kernel.now()) return true;
    }
    return false;
}

std::vector<Disturbance> list_disturbances(const RunEnvironment& environment) {
    const Exchanges& exchanges = environment.network.exchanges;
    const Transport& transport = environment.network.transport;
    const std::optional<Churn>& churn = transport.availability().churn();
    // Asynchronous algorithms name the messages that are resent, and these wait for an absent node.
    const bool resends = transport.is_asynchronous() || exchanges.on_missing() == OnMissing::retransmit;
    const bool churn_matters = churn && (!transport.is_asynchronous() || churn->resets());
    const bool has_lost =
        environment.kernel.happened(events::kErasure) + environment.kernel.happened(events::kDrop) > 0 ||
        transport.has_delivered_parts();
    const bool is_noisy = transport.is_noisy() || transport.summing_medium() != nullptr;
    const bool may_lose_to_links =
        links_change(transport) && (!transport.waits_for_links() || transport.has_lost_to_links());
    const WaitCounts& waits = transport.ledger().waits;
    const bool weights_change =
        environment.setup.network.needs_fixed_weights && environment.mixing && environment.mixing->period() != 1;
    return {{"lost messages", transport.is_lossy() && !resends, has_lost},
            {exchanges.has_deadline() ? "the deadline" : "not waiting for all", exchanges.may_close_early(),
             waits.overdue + waits.late > 0},
            {"links that go down", resends && may_lose_to_links, transport.has_lost_to_links()},
            {"link noise", is_noisy, true},
            {"churn", churn_matters, has_anyone_left(environment)},
            {"a changing W", weights_change, true}};
}

}  // namespace

void describe_conservation(const RunEnvironment& environment, NamedValues& analysis) {
    const char* consequence = environment.setup.conserved_sum;
    if (consequence == nullptr) return;
    const bool resends_by_default =
        !environment.algorithm["on_missing"] && environment.network.exchanges.on_missing() == OnMissing::retransmit;
    if (resends_by_default && links_change(environment.network.transport)) {
        analysis.note(
            "Lost messages are sent again, but not if their link has gone down. To wait for its next contact, set "
            "algorithm.on_missing to retransmit.");
    } else if (resends_by_default && environment.network.transport.is_lossy()) {
        analysis.note(fmt::format(
            "Lost messages are sent again, or else {}. To continue without them, set algorithm.on_missing to keep_own.",
            consequence));
    }
    Lines causes;
    for (const Disturbance& disturbance : list_disturbances(environment)) {
        if (disturbance.is_possible) causes.emplace_back(disturbance.name);
    }
    if (causes.empty()) return;
    analysis.note(fmt::format("This method is unsound under {}: {}, so it may converge to a wrong point.",
                              fmt::join(causes, " and "), consequence));
}

void remark_on_conservation(const RunEnvironment& environment, Measurements& measured) {
    if (environment.setup.conserved_sum == nullptr) return;
    for (const Disturbance& disturbance : list_disturbances(environment)) {
        if (disturbance.is_possible && disturbance.has_occurred)
            measured.cautions.push_back(fmt::format("had a conserved sum broken by {}", disturbance.name));
    }
}

}  // namespace hearsay
