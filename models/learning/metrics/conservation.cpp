#include "models/learning/metrics/conservation.hpp"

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

bool has_anyone_left(const Stage& stage) {
    const std::optional<Churn>& churn = stage.courier.presence().churn();
    for (std::uint32_t node = 0; churn && node < stage.setup.nodes; ++node) {
        if (churn->first_departure(node) < stage.kernel.now()) return true;
    }
    return false;
}

std::vector<Disturbance> list_disturbances(const Stage& stage) {
    const Exchanges& exchanges = *stage.exchanges;
    const Courier& courier = stage.courier;
    const std::optional<Churn>& churn = courier.presence().churn();
    // Asynchronous algorithms name the messages that are resent, and these wait for an absent node.
    const bool resends = stage.setup.is_asynchronous || exchanges.on_missing() == OnMissing::retransmit;
    const bool churn_matters = churn && (!stage.setup.is_asynchronous || churn->resets());
    const bool has_lost = stage.kernel.happened(EventKind::erasure) + stage.kernel.happened(EventKind::drop) > 0;
    const bool is_noisy = courier.is_noisy() || stage.summing != nullptr;
    const bool weights_change = stage.setup.needs_fixed_weights && stage.mixing && stage.mixing->period() != 1;
    return {{"lost messages", courier.is_lossy() && !resends, has_lost},
            {"the deadline", exchanges.has_deadline(), exchanges.counts.overdue + exchanges.counts.late > 0},
            {"link noise", is_noisy, true},
            {"churn", churn_matters, has_anyone_left(stage)},
            {"a changing W", weights_change, true}};
}

}  // namespace

void describe_conservation(const Stage& stage, Figures& analysis) {
    const char* consequence = stage.setup.conserved_sum;
    if (consequence == nullptr) return;
    const bool resends_by_default =
        !stage.algorithm["on_missing"] && stage.exchanges->on_missing() == OnMissing::retransmit;
    if (resends_by_default && stage.courier.is_lossy()) {
        analysis.note(fmt::format(
            "Lost messages are sent again, or else {}. To go on without them, set algorithm.on_missing to keep_own.",
            consequence));
    }
    Lines causes;
    for (const Disturbance& disturbance : list_disturbances(stage)) {
        if (disturbance.is_possible) causes.emplace_back(disturbance.name);
    }
    if (causes.empty()) return;
    analysis.note(fmt::format("This method is unsound under {}: {}, so it may settle on a wrong point.",
                              fmt::join(causes, " and "), consequence));
}

void remark_on_conservation(const Stage& stage, Measurements& measured) {
    if (stage.setup.conserved_sum == nullptr) return;
    for (const Disturbance& disturbance : list_disturbances(stage)) {
        if (disturbance.is_possible && disturbance.has_occurred)
            measured.cautions.push_back(fmt::format("had a conserved sum broken by {}", disturbance.name));
    }
}

}  // namespace hearsay
