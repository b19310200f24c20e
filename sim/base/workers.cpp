#include "sim/base/workers.hpp"

#include <oneapi/tbb/info.h>
#include <oneapi/tbb/task_arena.h>
#include <oneapi/tbb/task_group.h>

#include <atomic>
#include <exception>
#include <vector>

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

}  // namespace

Workers::Workers(unsigned threads)
    : arena_(new Arena{tbb::task_arena(std::min(static_cast<int>(threads), tbb::info::default_concurrency()))}) {}

Workers::~Workers() = default;

void Workers::share(std::size_t parts, const std::function<void(std::size_t, unsigned)>& work) {
    std::atomic<std::size_t> next{0};
    const auto take_parts = [&](unsigned thread) {
        try {
            for (std::size_t part = next++; part < parts; part = next++) work(part, thread);
        } catch (...) {
            next = parts;
            throw;
        }
    };
    const std::size_t threads = std::min(parts, static_cast<std::size_t>(arena_->threads.max_concurrency()));
    std::vector<std::unique_ptr<Task>> helpers;
    for (std::size_t helper = 1; helper < threads; ++helper) helpers.push_back(start(take_parts));
    take_parts(0);
    for (const std::unique_ptr<Task>& helper : helpers) helper->join();
}

std::unique_ptr<Workers::Task> Workers::start(std::function<void(unsigned)> work) {
    return std::make_unique<ArenaTask>(arena_->threads, std::move(work));
}

}  // namespace hearsay
