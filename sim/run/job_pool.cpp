#include "sim/run/job_pool.hpp"

#include <atomic>
#include <chrono>
#include <future>
#include <mutex>
#include <vector>

#include <tbb/info.h>

#include "sim/base/interruption.hpp"

namespace hearsay {

unsigned usable_processors() { return static_cast<unsigned>(tbb::info::default_concurrency()); }

JobTally run_jobs(std::size_t count, unsigned workers, const PooledJob& job, const JobWatcher& watch) {
    JobTally tally;
    if (workers == 1) {
        for (std::size_t number = 0; number < count; ++number)
            ++tally[job(number, [&](double part) { watch(static_cast<double>(number) + part); })];
        return tally;
    }
    std::mutex tallying;
    std::atomic<std::size_t> next = 0;
    std::atomic<bool> is_stopping = false;
    std::vector<std::atomic<double>> done(workers);
    const auto work = [&](unsigned worker) {
        const InterruptionScope scope([&] {
            if (is_stopping) throw Interrupted();
        });
        try {
            double finished = 0;
            for (std::size_t number = next++; number < count && !is_stopping; number = next++) {
                const std::size_t result = job(number, [&](double part) {
                    done[worker] = finished + part;
                    if (is_stopping) throw Interrupted();
                });
                done[worker] = ++finished;
                const std::lock_guard lock(tallying);
                ++tally[result];
            }
        } catch (...) {
            if (!is_stopping.exchange(true)) throw;
        }
    };
    std::vector<std::future<void>> threads;  // each waits for its thread when it is destroyed
    try {
        for (unsigned worker = 0; worker < workers; ++worker)
            threads.push_back(std::async(std::launch::async, work, worker));
        for (std::future<void>& thread : threads) {
            while (thread.wait_for(std::chrono::milliseconds(100)) != std::future_status::ready) {
                double sum = 0;
                for (const std::atomic<double>& part : done) sum += part;
                watch(sum);
            }
            thread.get();
        }
    } catch (...) {
        is_stopping = true;
        throw;
    }
    return tally;
}

}  // namespace hearsay
