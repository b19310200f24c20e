#pragma once

#include "models/network/metrics/recorder.hpp"

namespace hearsay {

// What a reader of a finished run's values must know: notes, cautions and any shortfall.

void remark_on_stop(const StopCondition& stop, Measurements& measured);
void remark_on_losses(const WaitCounts& counts, Measurements& measured);
/// `drift` is the number of rounds between the slowest and the fastest node, at the end.
void remark_on_recording(const RecordingSchedule& schedule, std::uint32_t drift, Measurements& measured);

}  // namespace hearsay
