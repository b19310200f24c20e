#include "models/learning/metrics/growth.hpp"

#include <cmath>

#include "sim/numeric/random.hpp"
#include "tests/support.hpp"

namespace hearsay {
namespace {

bool flies_apart(const std::function<double(double)>& spread_at) {
    CurveTable curves({"rounds", "seconds", "variance"});
    for (int round = 0; round <= 100; ++round) {
        const auto t = static_cast<double>(round);
        curves.add(Numbers{t, t, spread_at(t)});
    }
    return is_flying_apart(curves, false);
}

TEST_CASE("a spread that grows geometrically is flying apart, also below an early peak") {
    CHECK(flies_apart([](double t) { return std::pow(1.02, t); }));
    CHECK(flies_apart([](double t) { return 100 * std::pow(0.7, t) + 1 + 0.1 * std::pow(1.03, t); }));
    CHECK(flies_apart([](double t) { return t < 95 ? 1 : 50; }));
}

TEST_CASE("a spread that settles, grows as a power or wanders is not flying apart") {
    CHECK_FALSE(flies_apart([](double t) { return 1 - std::pow(0.98, t); }));
    CHECK_FALSE(flies_apart([](double t) { return t * t; }));
    CHECK_FALSE(flies_apart([](double t) { return 1 + t / 200; }));
    // A slow drift that happens to speed up near the end.
    CHECK_FALSE(flies_apart([](double t) { return 1 - std::pow(0.9, t) + t / 300 + 0.1 * std::pow(t / 100, 8); }));
    for (std::uint64_t seed = 0; seed < 200; ++seed) {
        Random random = Streams(seed, "spread")();
        CHECK_FALSE(flies_apart([&](double t) { return (1 + t / 200) * (0.8 + 0.4 * random.uniform()); }));
    }
}

}  // namespace
}  // namespace hearsay
