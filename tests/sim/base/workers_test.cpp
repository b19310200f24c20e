#include "sim/base/workers.hpp"
#include <atomic>
#include <stdexcept>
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

}  // namespace

}  // namespace hearsay
