#include <cmath>

#include "models/privacy/composition/accountant.hpp"
#include "models/privacy/composition/sampled_accountant.hpp"
#include "models/privacy/mechanisms/state_noise.hpp"
#include "sim/numeric/random.hpp"
#include "tests/support.hpp"

namespace hearsay {
namespace {

struct ReferenceRow {
    double multiplier;
    Releases releases;
    double delta;
    double add_remove;
    double replace;
};

// From Google's dp_accounting, commit b5b0286, at an interval of 1e-4.
TEST_CASE("Laplace's epsilon is right where its greatest loss falls on the grid") {
    for (const double multiplier : {0.5, 1.0, 2.0, 4.0, 5.0, 8.0, 10.0, 20.0, 25.0}) {
        for (const double rate : {0.5, 1.0}) {
            const SampledNoise noise{.is_gaussian = false, .multiplier = multiplier, .replaces = true};
            // At either rate the greatest loss is 2 rate/z. It has a chance above 1/4, so delta saves next to nothing.
            for (const std::size_t count : {1, 3}) {
                const double pure = static_cast<double>(count) * 2 * rate / multiplier;
                INFO(multiplier, " ", rate, " ", count);
                CHECK(std::abs(sampled_epsilon(noise, {rate, count}) - pure) < 2e-3);
            }
        }
    }
}

TEST_CASE("the sampled accountant is never below the reference, and at most 0.1% above it") {
    for (const ReferenceRow& row : {ReferenceRow{1, {0.1, 100}, 1e-5, 7.04660, 10.51638},
                                    {1, {0.01, 1000}, 1e-5, 1.82824, 2.84345},
                                    {1.5, {0.04, 2249}, 1e-5, 6.76705, 13.48469},
                                    {1.1, {256.0 / 60000, 14063}, 1e-5, 2.38178, 4.22153},
                                    {3, {0.2, 50}, 1e-5, 2.06077, 4.06473},
                                    {0.6, {0.01, 100}, 1e-6, 4.75123, 4.92302},
                                    {8, {0.1, 500}, 1e-5, 1.06130, 2.25654}}) {
        for (const bool replaces : {false, true}) {
            const double reference = replaces ? row.replace : row.add_remove;
            const double epsilon = sampled_epsilon({true, row.multiplier, replaces, row.delta}, row.releases);
            CHECK(epsilon >= reference);
            CHECK(epsilon <= 1.001 * reference);
        }
    }
}

TEST_CASE("calibration finds the reference multipliers") {
    for (const bool replaces : {false, true}) {
        const auto epsilon_at = [&](double multiplier) {
            return sampled_epsilon({true, multiplier, replaces}, {0.01, 1000});
        };
        const double multiplier = min_multiplier(epsilon_at, 1);
        CHECK(multiplier == near(replaces ? 2.3644 : 1.4146, 5e-4));
        CHECK(epsilon_at(multiplier) <= 1);
    }
}

TEST_CASE("without sampling it gives the closed forms") {
    Random random = Streams(1, "closed forms")();
    for (int draw = 0; draw < 20; ++draw) {
        const double multiplier = std::exp(5 * random.uniform() - 1);
        const std::size_t count = 1 + random.below(300);
        const double delta = std::pow(10, -2 - 10 * random.uniform());
        const double exact = gaussian_epsilon(std::sqrt(static_cast<double>(count)) / multiplier, delta);
        const double epsilon = sampled_epsilon({true, multiplier, false, delta}, {1, count});
        CHECK(epsilon >= exact);
        CHECK(epsilon <= 1.003 * exact + 2e-4);
        CHECK(sampled_epsilon({false, multiplier, true, 0}, {1, count}) ==
              near(2 * static_cast<double>(count) / multiplier));
    }
    CHECK(sampled_epsilon({false, 2, false, 0}, {0.1, 7}) == near(7 * std::log(0.9 + 0.1 * std::exp(0.5))));
}

TEST_CASE("tiny losses are not rounded away") {
    CHECK(sampled_epsilon({false, 2e4, true, 0}, {1e-12, 1'000'000'000'000}) == near(1e-4, 1e-6));
    const auto epsilon_at = [](double multiplier) {
        return sampled_epsilon({true, multiplier, true, 1e-12}, {1, 1'000'000});
    };
    CHECK(min_multiplier(epsilon_at, 1e-6) == near(2000 / largest_mu(gaussian_epsilon, 1e-6, 1e-12), 1e-3));
}

TEST_CASE("the worst of several nodes is that of the dearest one") {
    Random random = Streams(2, "nodes")();
    const SampledNoise noise{.multiplier = 3};
    std::vector<Releases> nodes;
    double worst = 0;
    for (int node = 0; node < 12; ++node) {
        nodes.push_back({0.01 + 0.2 * random.uniform(), 1 + random.below(200)});
        worst = std::max(worst, sampled_epsilon(noise, nodes.back()));
    }
    CHECK(worst_epsilon(noise, nodes) == worst);
}

TEST_CASE("a coarse count is never too small") {
    for (const std::size_t count : {0, 1, 511, 512, 513, 14'063, 1'000'001}) {
        CHECK(coarse_count(count, SIZE_MAX) >= count);
        CHECK(coarse_count(count, SIZE_MAX) <= count + count / 256);
        CHECK(coarse_count(count, count) == count);
    }
}

TEST_CASE("following all blocks at once is never below following each, and close to it") {
    constexpr std::size_t kRounds = 2000;
    const Numbers scales(kRounds, 1);
    for (const double kept : {0.0, 0.9, 0.999, 1.02}) {
        PrivacyDesign design{.is_memoryless = kept == 0};
        design.advance = [kept](std::size_t, const GradientGap& gap, HiddenGaps& hidden, std::span<double> bounds) {
            bounds[0] = hidden[0] = std::min(kept * hidden[0] + gap(), 3.0);
        };
        for (const std::size_t blocks : {1, 7, 900, 2500}) {
            INFO(kept, " with ", blocks, " blocks");
            WorstSums at_once(kRounds);
            at_once.add_cycle(design, {1, 0, 0.5}, blocks, scales);
            WorstSums one_by_one(kRounds);
            for (std::size_t block = 0; block < std::min(blocks, std::size_t{40}); ++block) {
                Numbers bounds(kRounds);
                double distance = 0;
                for (std::size_t t = 0; t < kRounds; ++t)
                    bounds[t] = distance = std::min(kept * distance + (t % blocks == block ? 0.5 : 0), 3.0);
                one_by_one.add_block(bounds, scales);
            }
            for (const std::size_t done : {std::size_t{1}, std::size_t{700}, kRounds}) {
                CHECK(at_once.squares[done] >= one_by_one.squares[done] * (1 - 1e-12));
                CHECK(at_once.ratios[done] >= one_by_one.ratios[done] * (1 - 1e-12));
                if (kept != 0.999 || blocks < 640) CHECK(at_once.squares[done] == near(one_by_one.squares[done]));
            }
        }
    }
}

}  // namespace
}  // namespace hearsay
