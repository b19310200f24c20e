#pragma once

#include <cstddef>
#include <functional>

namespace hearsay {

unsigned usable_processors();

/// job(number, poll) tells `poll` its progress, from 0 to 1, as often as it likes.
using PooledJob = std::function<void(std::size_t number, const std::function<void(double)>& poll)>;

/// Runs `count` jobs side by side. `watch` is given the jobs done so far, on the caller's thread. The first exception,
/// from either, stops the other jobs at their next poll and is thrown again here.
void run_jobs(std::size_t count, unsigned workers, const PooledJob& job, const std::function<void(double done)>& watch);

}  // namespace hearsay
