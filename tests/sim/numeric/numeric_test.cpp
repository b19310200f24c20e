#include <cmath>
#include <numeric>

#include "sim/numeric/dispatch.hpp"
#include "sim/numeric/elementary.hpp"
#include "sim/numeric/random.hpp"
#include "tests/support.hpp"

namespace hearsay {
namespace {

TEST_CASE("Philox gives the known answers of Random123") {
    const auto block = [](std::uint64_t key, const std::array<std::uint32_t, 4>& counter) {
        Random random(key, counter);
        return std::array{random(), random(), random(), random()};
    };
    CHECK(block(0, {0, 0, 0, 0}) == std::array{0x6627e8d5U, 0xe169c58dU, 0xbc57ac4cU, 0x9b00dbd8U});
    CHECK(block(~std::uint64_t{0}, {~0U, ~0U, ~0U, ~0U}) ==
          std::array{0x408f276dU, 0x41c83b0eU, 0xa20bc7c6U, 0x6d5451fdU});
    CHECK(block(0x299f31d0a4093822, {0x243f6a88, 0x85a308d3, 0x13198a2e, 0x03707344}) ==
          std::array{0xd16cfe09U, 0x94fdccebU, 0x5001e420U, 0x24126ea1U});
}

TEST_CASE("the portable functions agree with libm") {
    Random random = Streams(1, "functions")();
    for (int draw = 0; draw < 2000; ++draw) {
        const double x = 60 * random.uniform() - 30;
        CHECK(portable::exp(x) == near(std::exp(x), 1e-15));
        CHECK(portable::log(std::exp(x)) == near(std::log(std::exp(x)), 1e-15));
        CHECK(portable::pow(x + 31, x / 20) == near(std::pow(x + 31, x / 20), 1e-14));
    }
    CHECK(portable::exp2(10) == 1024);
}

TEST_CASE("noise has the moments of its distribution") {
    for (const bool is_normal : {true, false}) {
        Numbers values(400'000);
        Random random = Streams(1, "noise")();
        is_normal ? random.add_normal(std::span(values), 2) : random.add_laplace(std::span(values), 2);
        const auto moment = [&](int power) {
            return std::accumulate(values.begin(), values.end(), 0.0,
                                   [&](double sum, double x) { return sum + std::pow(x, power); }) /
                   4e5;
        };
        CHECK(std::abs(moment(1)) < 0.02);
        CHECK(moment(2) == near(is_normal ? 4 : 8, 0.015));
        CHECK(moment(4) == near(is_normal ? 48 : 384, 0.05));
    }
}

TEST_CASE_TEMPLATE("every instruction set gives the same bits, close to plain sums", Real, float, double) {
    Random random = Streams(1, "kernels")();
    for (std::size_t size = 1; size < 300; size += 1 + size / 8) {
        std::vector<Real> a(size);
        std::vector<Real> b(size);
        random.add_normal(std::span(a), 1);
        random.add_normal(std::span(b), 1);
        const Real first = kernels<Real>(*available_kernels()[0]).dot(a.data(), b.data(), size);
        CHECK(std::abs(first - std::inner_product(a.begin(), a.end(), b.begin(), 0.0)) < 1e-4);

        std::vector<std::uint32_t> expected(size);
        std::iota(expected.begin(), expected.end(), 0U);
        for (Real& value : b) value = std::round(2 * value);  // with ties
        std::ranges::stable_sort(expected, std::greater(), [&](std::uint32_t at) { return std::abs(b[at]); });
        expected.resize(size / 3 + 1);
        std::ranges::sort(expected);
        const Real rounded = kernels<Real>(*available_kernels()[0]).dot(a.data(), b.data(), size);
        for (const Kernels* set : available_kernels()) {
            CHECK(kernels<Real>(*set).dot(a.data(), b.data(), size) == rounded);
            std::vector<std::uint32_t> largest(size + 17);
            kernels<Real>(*set).largest(largest.data(), b.data(), size, expected.size());
            largest.resize(expected.size());
            CHECK(largest == expected);
        }
    }
}

TEST_CASE_TEMPLATE("fused sums and the test for finite values agree with plain loops", Real, float, double) {
    Random random = Streams(1, "fused")();
    for (std::size_t size = 1; size < 70; ++size) {
        std::vector<Real> values(3 * size);
        random.add_normal(std::span(values), 1);
        const std::array<const Real*, 3> terms{values.data(), &values[size], &values[2 * size]};
        const std::array<Real, 3> weights{Real{0.3F}, -1, Real{1.7F}};
        const std::size_t count = 2 + size % 2;
        std::vector<Real> expected(size);
        for (std::size_t at = 0; at < size; ++at) {
            for (std::size_t k = 0; k < count; ++k) expected[at] += weights[k] * terms[k][at];
        }
        for (const Kernels* set : available_kernels()) {
            std::vector<Real> sum(size);
            kernels<Real>(*set).weighted_sum(sum.data(), weights.data(), terms.data(), count, size);
            CHECK(sum == expected);
            sum[0] = std::numeric_limits<Real>::max();
            CHECK(kernels<Real>(*set).are_finite(sum.data(), size));
            sum[random.below(size)] = size % 3 == 0 ? NAN : -INFINITY;
            CHECK_FALSE(kernels<Real>(*set).are_finite(sum.data(), size));
        }
    }
}

TEST_CASE_TEMPLATE("rounding keeps the levels of a plain loop, be they few or many", Real, float, double) {
    Random random = Streams(1, "rounding")();
    for (const std::size_t size : {5, 100, 1024, 3001, 20'011}) {
        std::vector<Real> x(size);
        random.add_normal(std::span(x), 1 / std::sqrt(size));
        x[size - 1] = -1;
        std::vector<std::uint16_t> draws(size + 16);
        for (std::uint16_t& draw : draws) draw = static_cast<std::uint16_t>(random());
        std::vector<std::pair<std::uint32_t, std::int32_t>> expected;
        double variance = 0;
        for (std::uint32_t at = 0; at < size; ++at) {
            const Real scaled = std::min<Real>(2 * std::abs(x[at]), 2);
            const auto level = static_cast<int>(scaled) + (draws[at] < (scaled - std::floor(scaled)) * 65536 ? 1 : 0);
            variance += (scaled - std::floor(scaled)) * (std::floor(scaled) + 1 - scaled);
            if (level > 0) expected.emplace_back(at, x[at] < 0 ? -level : level);
        }
        for (const Kernels* set : available_kernels()) {
            std::vector<std::uint32_t> positions(size + 16);
            std::vector<std::int32_t> levels(size + 16);
            std::vector<Real> values(size, NAN);
            const Rounded<Real> rounded = kernels<Real>(*set).round_randomly(
                {x.data(), draws.data(), 0, size, 2, 2, Real{0.5}, positions.data(), levels.data(), values.data()});
            std::vector<std::pair<std::uint32_t, std::int32_t>> found(rounded.kept);
            for (std::size_t k = 0; k < found.size(); ++k) found[k] = {positions[k], levels[k]};
            CHECK(found == expected);
            CHECK(rounded.variance == near(variance, 1e-4));
            for (const auto& [position, level] : expected) CHECK(2 * std::exchange(values[position], 0) == level);
            if (rounded.has_all_values) CHECK(values == std::vector<Real>(size));
        }
    }
}

TEST_CASE_TEMPLATE("products on bytes are exact where the sums are whole numbers", Real, float, double) {
    Random random = Streams(1, "bytes")();
    for (std::size_t size = 1; size < 200; size += 1 + size / 3) {
        const std::size_t rows = 1 + random.below(13);
        const std::size_t columns = 1 + random.below(13);
        std::vector<std::vector<std::uint8_t>> bytes(rows, std::vector<std::uint8_t>(size));
        std::vector<const std::uint8_t*> starts;
        for (auto& row : bytes) {
            std::ranges::generate(row, [&] { return random.below(256); });
            starts.push_back(row.data());
        }
        std::vector<Real> weights(columns * std::max(size, rows));
        std::ranges::generate(weights, [&] { return static_cast<Real>(random.below(9)) - 4; });

        std::vector<Real> dots(rows * columns);
        std::vector<Real> product(columns * size);
        for (std::size_t row = 0; row < rows; ++row) {
            for (std::size_t at = 0; at < columns * size; ++at) {
                dots[row * columns + at / size] += bytes[row][at % size] * weights[at];
                product[at] += bytes[row][at % size] * weights[row * columns + at / size];
            }
        }
        for (const Kernels* set : available_kernels()) {
            std::vector<Real> found(dots.size());
            kernels<Real>(*set).byte_dots({found.data(), starts.data(), rows, weights.data(), size, columns, size});
            CHECK(found == dots);
            found.resize(product.size());
            kernels<Real>(*set).byte_product(
                {found.data(), size, weights.data(), 1, columns, starts.data(), columns, size, rows, nullptr});
            CHECK(found == product);
            CHECK(set->sum_of_squares(starts[0], size) ==
                  std::inner_product(starts[0], starts[0] + size, starts[0], 0U));
        }
    }
}

}  // namespace

}  // namespace hearsay
