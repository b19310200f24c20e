#include "sim/base/workers.hpp"
#include <atomic>
#include <stdexcept>
#include <thread>

#include "sim/base/interruption.hpp"
#include "tests/support.hpp"

namespace hearsay {
namespace {

TEST_CASE("shared work does each part once, and passes on what a part throws") {
    constexpr unsigned kThreads = 3;
    Workers workers(kThreads);
    std::vector<std::atomic<int>> calls(1000);
    std::vector<unsigned> threads(calls.size());
    workers.share(calls.size(), [&](std::size_t part, unsigned thread) {
        ++calls[part];
        threads[part] = thread;
    });
    CHECK(std::ranges::all_of(calls, [](const std::atomic<int>& count) { return count == 1; }));
    CHECK(std::ranges::max(threads) < kThreads);

    const auto fail_late = [](std::size_t part, unsigned /*thread*/) {
        if (part == 900) throw std::runtime_error("part 900");
    };
    CHECK_THROWS_WITH(workers.share(1000, fail_late), "part 900");
}

TEST_CASE("an interruption ends shared work on every thread, within a part that would never end") {
    Workers workers(2);
    std::atomic<unsigned> begun{0};
    const InterruptionScope scope([&] {
        if (begun == workers.threads()) throw Interrupted();
    });
    // The interrupted thread is either inside its own part, or waits for the other.
    for (const bool leader_works : {true, false}) {
        begun = 0;
        const auto work = [&](std::size_t /*part*/, unsigned thread) {
            ++begun;
            while (begun < workers.threads()) std::this_thread::yield();
            if (thread == 0 && !leader_works && workers.threads() > 1) return;
            while (true) check_interruption();
        };
        CHECK_THROWS_AS(workers.share(workers.threads(), work), Interrupted);
    }
}

}  // namespace

}  // namespace hearsay
