#pragma once

#include <cstddef>
#include <functional>
#include <map>

namespace hearsay {

unsigned usable_processors();

/// job(number, poll) reports its progress, from 0 to 1, to `poll`. It returns a small status code.
using PooledJob = std::function<std::size_t(std::size_t number, const std::function<void(double)>& poll)>;
/// Receives the number of jobs done so far, on the caller's thread.
using JobWatcher = std::function<void(double done)>;

/// The number of jobs that returned each status code.
using JobTally = std::map<std::size_t, std::size_t>;

/// Runs `count` jobs in parallel. The first exception, from a job or from `watch`, stops the other jobs at their next
/// poll and is rethrown here.
JobTally run_jobs(std::size_t count, unsigned workers, const PooledJob& job, const JobWatcher& watch);

}  // namespace hearsay
