#pragma once

#include "tools/replay/time_use.hpp"

namespace hearsay {

/// The chains of causes that decide a run's length. Where several are equally long, it has them all, and the steps that
/// overlap share their time equally.
struct CriticalPath {
    Time length{};
    Time end_of_run{};  ///< later than `length` if the clock has stopped the run
    bool is_stopped_by_time = false;
    std::optional<std::uint32_t> node_without_rounds{};  ///< one that completed no round, although others did
    Time tied{};  ///< the part of `length` in which several steps are critical at once
    TimeUses uses{};
    TimeUses tied_uses{};                 ///< the part of `uses` that falls in that time
    std::vector<std::uint64_t> events{};  ///< the event numbers within the requested range, descending
};

/// Under `stop.time` or a timed test of `stop.metric`, the path ends with the last round that every node has completed.
CriticalPath find_critical_path(TraceFile& trace, DropCauses& drop_causes, const Registry& registry,
                                std::pair<std::uint64_t, std::uint64_t> numbers);

}  // namespace hearsay
