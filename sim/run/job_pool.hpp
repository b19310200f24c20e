#pragma once

#include <cstddef>
#include <functional>
#include <map>

namespace hearsay {

unsigned usable_processors();

/// job(number, poll) tells `poll` its progress, from 0 to 1, as often as it likes. It returns a small number
/// that says how it went.
using PooledJob = std::function<std::size_t(std::size_t number, const std::function<void(double)>& poll)>;
/// It is given the jobs done so far, on the caller's thread.
using JobWatcher = std::function<void(double done)>;

/// How many jobs have returned each number.
using JobTally = std::map<std::size_t, std::size_t>;

/// Runs `count` jobs side by side on threads. The first exception, from a job or
/// from `watch`, stops the other jobs at their next poll and is thrown again here.
JobTally run_jobs(std::size_t count, unsigned workers, const PooledJob& job, const JobWatcher& watch);

}  // namespace hearsay
