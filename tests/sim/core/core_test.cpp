#include <map>

#include "sim/numeric/random.hpp"
#include "tests/support.hpp"

namespace hearsay {
namespace {

struct Scripted final : Agent {
    explicit Scripted(std::function<void(const Event&)> act) : act(std::move(act)) {}
    void handle(const Event& event) override { act(event); }
    std::function<void(const Event&)> act;
};

TEST_CASE("the queue pops as an ordered multimap does, ties in the order pushed") {
    for (const std::uint32_t spread : {1U, 3U, 1000U, 4'000'000'000U}) {
        Random random = Streams(spread, "queue")();
        EventQueue queue;
        std::multimap<std::int64_t, std::uint64_t> expected;
        Time now;
        for (std::uint64_t step = 0; step < 30'000 || !expected.empty(); ++step) {
            if (step < 30'000 && (expected.empty() || random.chance(0.55))) {
                const Time at =
                    now + Time{static_cast<std::int64_t>(random.below(spread)) << random.below(spread > 3 ? 8 : 1)};
                queue.push({at, {}, {}, {}, step});
                expected.emplace(at.ns, step);
            } else if (random.chance(0.2)) {
                queue.look_ahead();
                if (const Event* later = queue.upcoming(random.below(21))) REQUIRE(later->time >= now);
            } else if (random.chance(0.2)) {
                REQUIRE(queue.next_time().ns == expected.begin()->first);
            } else {
                const Event event = queue.pop();
                REQUIRE(event.stamp == expected.begin()->second);
                now = event.time;
                expected.erase(expected.begin());
            }
        }
        CHECK(queue.empty());
    }
}

TEST_CASE("the queue keeps that order among dense times and bursts of one time, and lists what is pending") {
    const auto is_same_event = [](const Event& event, const auto& entry) { return event.stamp == entry.second; };
    // From buckets that are sorted several at a time to more events in 64 ns than the counting sort takes.
    for (const std::uint32_t span : {200'000'000U, 4'000'000U, 50'000U, 5'000U, 500U}) {
        Random random = Streams(span, "dense")();
        EventQueue queue;
        std::multimap<std::int64_t, std::uint64_t> expected;
        std::uint64_t pushes = 0;
        const auto push_burst = [&](Time now) {
            const Time at = now + Time{static_cast<std::int64_t>(random.below(span))};
            for (std::size_t left = random.chance(0.005) ? 70 : 1; left > 0; --left) {
                queue.push({at, {}, {}, {}, ++pushes});
                expected.emplace(at.ns, pushes);
            }
        };
        while (pushes < 5'000) push_burst({});
        for (std::size_t step = 0; !expected.empty(); ++step) {
            if (step % 5'000 == 1) REQUIRE(std::ranges::equal(queue.in_order(), expected, is_same_event));
            if (random.chance(0.1)) queue.look_ahead();
            const Event event = queue.pop();
            REQUIRE(event.stamp == expected.begin()->second);
            expected.erase(expected.begin());
            if (pushes < 30'000) push_burst(event.time);
        }
        CHECK(queue.empty());
    }
}

TEST_CASE("a cancelled timer leaves no mark, and one that does nothing moves no tie") {
    const auto run = [](bool adds_timer, bool cancels) {
        Simulator kernel;
        std::vector<std::uint32_t> order;
        kernel.spawn<Scripted>([&](const Event& event) {
            if (event.detail() != 9) order.push_back(event.detail());
        });
        kernel.set_timer({5}, NodeId{0}, 0, 1);
        const TimerId extra = adds_timer ? kernel.set_timer({5}, NodeId{0}, 0, 9) : TimerId();
        kernel.set_timer({5}, NodeId{0}, 0, 2);
        kernel.set_timer({4}, NodeId{0}, 0, 3);
        if (cancels) kernel.cancel(extra);
        kernel.run();
        CHECK(order == std::vector<std::uint32_t>{3, 1, 2});
        return kernel.fingerprint().current();
    };
    CHECK(run(true, true) == run(false, false));
    CHECK(run(true, false) != run(false, false));
}

TEST_CASE("a postponed timer can still be cancelled") {
    Simulator kernel;
    TimerId first;
    std::vector<std::uint32_t> fired;
    kernel.spawn<Scripted>([&](const Event& event) {
        if (event.detail() == 1 && event.time == Time{1}) return kernel.postpone_timer(event, Time{9});
        fired.push_back(event.detail());
        kernel.cancel(first);
    });
    first = kernel.set_timer(Time{1}, NodeId{0}, 0, 1);
    kernel.set_timer(Time{5}, NodeId{0}, 0, 2);
    kernel.run();
    CHECK(fired == std::vector<std::uint32_t>{2});
}

TEST_CASE("negative delays and overflowing times are errors") {
    Simulator kernel;
    CHECK_THROWS_AS(kernel.set_timer({-1}, NodeId{0}, 0, 0), InputError);
    CHECK_THROWS_AS(Time::never() + Time{1}, InputError);
    CHECK_THROWS_AS(Time::from_seconds(1e11), InputError);
}

TEST_CASE("the timing fingerprint ignores payloads, and the other covers them") {
    const FingerprintMark first = simulate(ring_of_four()).fingerprint;
    const FingerprintMark other_step = simulate(ring_of_four().with({"algorithm.step=0.2"})).fingerprint;
    CHECK(first.timing == other_step.timing);
    CHECK(first.payload != other_step.payload);
    CHECK(first.timing != simulate(ring_of_four().with({"network.link.latency=1ns"})).fingerprint.timing);
}

}  // namespace

}  // namespace hearsay
