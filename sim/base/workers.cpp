#include "sim/base/workers.hpp"

#include <oneapi/tbb/info.h>
#include <oneapi/tbb/task_arena.h>
#include <oneapi/tbb/task_group.h>

#include <atomic>
#include <chrono>
#include <exception>
#include <future>
#include <vector>

#include "sim/base/interruption.hpp"

namespace hearsay {

struct Workers::Arena {
    tbb::task_arena threads;
};

namespace {

class ArenaTask final : public Workers::Task {
public:
    ArenaTask(tbb::task_arena& arena, std::function<void(unsigned)> work) : arena_(arena), work_(std::move(work)) {
        handover_.store(1, std::memory_order_release);
        arena_.execute([this] { group_.run([this] { run(); }); });
    }
    ArenaTask(const ArenaTask&) = delete;
    ArenaTask& operator=(const ArenaTask&) = delete;
    ~ArenaTask() noexcept override { wait(); }

    void join() override {
        wait();
        if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
    }

private:
    void run() noexcept {
        handover_.load(std::memory_order_acquire);
        try {
            work_(static_cast<unsigned>(tbb::this_task_arena::current_thread_index()));
        } catch (...) {
            failure_ = std::current_exception();
        }
        handover_.store(2, std::memory_order_release);
    }

    void wait() {
        arena_.execute([this] { group_.wait(); });
        handover_.load(std::memory_order_acquire);
    }

    tbb::task_arena& arena_;
    std::function<void(unsigned)> work_;
    std::exception_ptr failure_;
    std::atomic<int> handover_{0};  // repeats TBB's ordering where the thread sanitizer can see it
    tbb::task_group group_;
};

/// Parts that threads take in turn. An error or an interruption on one thread stops the others within their parts.
class SharedWork {
public:
    SharedWork(std::size_t parts, const std::function<void(std::size_t, unsigned)>& work)
        : parts_(parts), work_(work) {}

    /// For the thread that can be interrupted. It returns when all parts are done, or a helper has failed.
    void lead() {
        constexpr std::chrono::milliseconds kCheckInterval(50);
        try {
            take_parts(0);
            const std::future<void> ending = ended_.get_future();
            while (ending.wait_for(kCheckInterval) != std::future_status::ready) check_interruption();
        } catch (...) {
            end();
            throw;
        }
    }

    void help(unsigned thread) {
        const InterruptionScope scope([this] {
            if (has_ended_) throw Cancelled();
        });
        try {
            take_parts(thread);
        } catch (const Cancelled&) {
            return;  // the thread that failed reports why
        } catch (...) {
            end();
            throw;
        }
    }

private:
    struct Cancelled : std::exception {};

    void take_parts(unsigned thread) {
        for (std::size_t part = next_++; part < parts_ && !has_ended_; part = next_++) {
            work_(part, thread);
            if (++done_ == parts_) end();
        }
    }

    void end() {
        if (!has_ended_.exchange(true)) ended_.set_value();
    }

    std::size_t parts_;
    const std::function<void(std::size_t, unsigned)>& work_;
    std::atomic<std::size_t> next_{0};
    std::atomic<std::size_t> done_{0};
    std::atomic<bool> has_ended_{false};
    std::promise<void> ended_;
};

}  // namespace

Workers::Workers(unsigned threads)
    : arena_(new Arena{tbb::task_arena(std::min(static_cast<int>(threads), tbb::info::default_concurrency()))}) {}

Workers::~Workers() = default;

unsigned Workers::threads() const { return static_cast<unsigned>(arena_->threads.max_concurrency()); }

void Workers::share(std::size_t parts, const std::function<void(std::size_t, unsigned)>& work) {
    if (parts == 0) return;
    SharedWork shared(parts, work);
    std::vector<std::unique_ptr<Task>> helpers;
    for (std::size_t helper = 1; helper < std::min<std::size_t>(parts, threads()); ++helper)
        helpers.push_back(start([&shared](unsigned thread) { shared.help(thread); }));
    shared.lead();
    for (const std::unique_ptr<Task>& helper : helpers) helper->join();
}

std::unique_ptr<Workers::Task> Workers::start(std::function<void(unsigned)> work) {
    return std::make_unique<ArenaTask>(arena_->threads, std::move(work));
}

}  // namespace hearsay
