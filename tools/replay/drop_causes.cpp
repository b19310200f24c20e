#include <algorithm>

#include <fmt/format.h>

#include "models/network/runtime/network_world.hpp"
#include "sim/config/units.hpp"
#include "tools/replay/drop_causes.hpp"
#include "tools/scenario/text.hpp"

namespace hearsay {

DropCauses::DropCauses(TraceFile& trace, Lab& lab)
    : network_(trace.header()["scenario"].value("network", Json::object())),
      has_churn_(network_.contains(Json::json_pointer("/node/churn"))),
      end_(trace.reader().blocks().empty() ? Time{} : trace.reader().blocks().back().last_time) {
    const Json topology = network_.value(Json::json_pointer("/topology/type"), Json());
    const bool links_change = topology == "contacts" || topology == "moving";
    if (!has_churn_ && !links_change && network_.value("faults", Json()).empty()) return;
    try {
        if (const auto* world = dynamic_cast<const NetworkWorld*>(&replayer_.emplace(trace, lab).world()))
            transport_ = &world->network.transport;
    } catch (const InputError& error) {
        obstacle_ = fmt::format(
            "Node absences and the reasons for drops are not shown, because the scenario cannot be built: {}",
            error.what());
    }
}

const std::vector<Absence>& DropCauses::absences(std::uint32_t node) {
    static const std::vector<Absence> kNone;
    if (!has_churn_ || transport_ == nullptr) return kNone;
    if (!absences_.contains(node)) absences_[node] = transport_->availability().churn()->list(node, {}, end_);
    return absences_[node];
}

Time DropCauses::time_away(std::uint32_t node, Time from, Time until) {
    const std::vector<Absence>& all = absences(node);
    Time away;
    for (auto absence = std::ranges::upper_bound(all, from, {}, &Absence::returns);
         absence != all.end() && absence->leaves < until; ++absence)
        away = away + (std::min(absence->returns, until) - std::max(absence->leaves, from));
    return away;
}

std::string DropCauses::reason_for(const EventRecord& drop, Time sent) {
    if (!obstacle_.empty()) return "A fault, or an absent receiver";
    if (time_away(index(drop.node), drop.time, drop.time + Time{1}) > Time{}) return "The receiver was away";
    const DrawKey key{index(drop.peer), index(drop.node), drop.round, drop.phase, drop.detail};
    if (const auto block = transport_ != nullptr ? transport_->faults().blocks(key, sent) : std::nullopt) {
        const std::size_t at = block->fault;
        return fmt::format("The {} of network.faults.{}", value_text(network_["faults"][at]["type"]), at);
    }
    const LinkEvents* links = transport_ != nullptr ? transport_->link_events() : nullptr;
    if (const auto down = links != nullptr
                              ? links->plan().first_down({key.sender, key.receiver}, sent, drop.time + Time{1})
                              : std::nullopt)
        return *down == sent ? "Its link was down" : fmt::format("Its link went down at {}", format_time(*down));
    if (!network_.contains(Json::json_pointer("/medium/faults"))) return "Its lost packets could not be sent again";
    return "A fault on its route, from network.medium.faults";
}

}  // namespace hearsay
