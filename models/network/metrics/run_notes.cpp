#include "models/network/metrics/recorder.hpp"

#include <algorithm>

#include <fmt/format.h>

namespace hearsay {

void remark_on_stop(const StopCondition& stop, Measurements& measured) {
    if (stop.metric.empty() || stop.is_met(measured.last)) return;
    measured.notes.push_back(fmt::format("The run ended before {} reached the value in `stop`.", stop.metric));
    if (!stop.is_budget) measured.shortfall = "missed the target";
}

void remark_on_losses(const WaitCounts& counts, bool expects_late, Measurements& measured) {
    const NamedValues& last = measured.last;
    // A node that asks learns only from the answers, and not from its questions arriving.
    const double used = counts.answers_awaited > 0
                            ? static_cast<double>(counts.answers_received)
                            : last.number("delivered") - (expects_late ? 0 : last.number("late"));
    const double late = expects_late ? 0 : std::max(last.number("late"), static_cast<double>(counts.overdue));
    const double lost = last.number("erased") + last.number("dropped");
    if (lost + late <= used) return;
    const char* share = used == 0 ? "all" : "most";
    const char* fate = late > lost ? "late" : "lost";
    measured.notes.push_back(fmt::format("In this run {} messages were {}, so the nodes received {} from one another.",
                                         share, fate, used == 0 ? "nothing" : "little"));
    measured.cautions.push_back(fmt::format("had {} messages {}", share, fate));
}

void remark_on_recording(const RecordingSchedule& schedule, std::uint32_t drift, Measurements& measured) {
    Lines& notes = measured.notes;
    if (!schedule.spacing.records.by_time && drift > 1) {
        notes.emplace_back(
            "The nodes ended in different rounds. A curve's last point uses their states at the end of the run, but "
            "its other points use their states after equal numbers of updates. To sample all points by time, set "
            "record.every to a time.");
    }
    if (schedule.thins_records)
        notes.emplace_back(
            "Evaluation takes longer than this short run, so its curves have few points: set record.every for more.");
    if (schedule.spacing.is_uneven) notes.emplace_back(kUnevenCurveNote);
}

}  // namespace hearsay
