#pragma once

#include "models/network/transport/transport.hpp"
#include "tools/replay/replayer.hpp"

namespace hearsay {

/// What a trace does not store, but its scenario tells without running: who was away, and why a message was dropped.
class DropCauses {
public:
    DropCauses(TraceFile& trace, Lab& lab);

    /// Empty unless the scenario has churn, faults or links that change, and cannot be built here.
    [[nodiscard]] const std::string& obstacle() const { return obstacle_; }
    [[nodiscard]] bool knows_absences() const { return !has_churn_ || transport_ != nullptr; }
    /// From the run's start to its end.
    const std::vector<Absence>& absences(std::uint32_t node);
    /// How much of that span the node was away.
    Time time_away(std::uint32_t node, Time from, Time until);
    std::string reason_for(const EventRecord& drop, Time sent);

private:
    Json network_;
    bool has_churn_;
    Time end_;
    std::optional<Replayer> replayer_;
    const Transport* transport_ = nullptr;
    std::string obstacle_;
    std::map<std::uint32_t, std::vector<Absence>> absences_;
};

}  // namespace hearsay
