#include <array>
#include <cmath>
#include "sim/numeric/dispatch.hpp"
#include "sim/numeric/random.hpp"
#include "tests/support.hpp"

namespace hearsay {
namespace {

// Each kernel must give exactly what a plain loop gives, in the documented order, on every instruction set.

/// Unlike ==, this tells the two zeros apart.
template <class Real>
bool have_same_bits(const std::vector<Real>& a, const std::vector<Real>& b) {
    return std::ranges::equal(std::as_bytes(std::span(a)), std::as_bytes(std::span(b)));
}

/// With room for kernels that read past the end.
template <class Real>
std::vector<Real> normal_values(Random& random, std::size_t count) {
    std::vector<Real> values(count + 32);
    random.add_normal(std::span(values), 1);
    return values;
}

template <class Real>
std::vector<const Real*> row_starts(const std::vector<Real>& matrix, std::size_t rows, std::size_t columns) {
    std::vector<const Real*> starts(rows);
    for (std::size_t row = 0; row < rows; ++row) starts[row] = &matrix[row * columns];
    return starts;
}

template <class Real>
Real dot_in_sixteen_lanes(const Real* a, const Real* b, std::size_t n) {
    std::array<Real, 16> lanes{};
    for (std::size_t k = 0; k < n; ++k) lanes[k % 16] += a[k] * b[k];
    for (std::size_t half = 8; half > 0; half /= 2) {
        for (std::size_t lane = 0; lane < half; ++lane) lanes[lane] += lanes[lane + half];
    }
    return lanes[0];
}

TEST_CASE_TEMPLATE("tiled dot products fold sixteen lanes in halves", Real, float, double) {
    Random random = Streams(1, "dots")();
    for (int trial = 0; trial < 60; ++trial) {
        const std::size_t rows = 1 + random.below(20);
        const std::size_t columns = 1 + random.below(13);
        const std::size_t n = 1 + random.below(70);
        const std::vector<Real> a = normal_values<Real>(random, rows * n);
        const std::vector<Real> b = normal_values<Real>(random, columns * n);
        std::vector<Real> expected(rows * columns);
        for (std::size_t at = 0; at < expected.size(); ++at)
            expected[at] = dot_in_sixteen_lanes(&a[at / columns * n], &b[at % columns * n], n);
        for (const Kernels* set : available_kernels()) {
            std::vector<Real> found(expected.size());
            kernels<Real>(*set).dots({found.data(), row_starts(a, rows, n).data(), rows, b.data(), n, columns, n});
            CHECK(have_same_bits(found, expected));
        }
    }
}

TEST_CASE_TEMPLATE("a tiled product adds its terms from the first, in every shape", Real, float, double) {
    Random random = Streams(1, "product")();
    for (std::size_t trial = 0; trial < 100; ++trial) {
        const std::size_t rows = 1 + trial % 20;
        const std::size_t columns = 1 + random.below(rows == 1 ? 900 : 150);
        const std::size_t inner = 1 + random.below(5);
        const std::vector<Real> a = normal_values<Real>(random, rows * inner);
        const std::vector<Real> b = normal_values<Real>(random, inner * columns);
        const std::vector<Real> offsets = normal_values<Real>(random, rows);
        std::vector<Real> expected(rows * columns);
        for (std::size_t at = 0; at < expected.size(); ++at) {
            expected[at] = offsets[at / columns];
            for (std::size_t k = 0; k < inner; ++k)
                expected[at] += a[at / columns * inner + k] * b[k * columns + at % columns];
        }
        for (const Kernels* set : available_kernels()) {
            std::vector<Real> found(expected.size());
            kernels<Real>(*set).product({found.data(), columns, a.data(), inner, 1,
                                         row_starts(b, inner, columns).data(), rows, columns, inner, offsets.data()});
            CHECK(have_same_bits(found, expected));
        }
    }
}

TEST_CASE_TEMPLATE("a sparse product equals the dense one that is summed group by group", Real, float, double) {
    constexpr std::size_t kGroup = 20;
    Random random = Streams(1, "sparse")();
    for (std::size_t trial = 0; trial < 40; ++trial) {
        const std::size_t rows = 1 + random.below(5);
        const std::size_t columns = 1 + random.below(350);
        const std::size_t inner = 1 + random.below(SparseProduct<Real>::kMaxInner);
        const std::size_t groups = (inner + kGroup - 1) / kGroup;
        const bool accumulates = trial % 2 == 0;
        std::vector<Real> a = normal_values<Real>(random, (rows + 1) * inner);
        for (Real& value : a) value = std::max<Real>(value, 0);
        const std::vector<Real> b = normal_values<Real>(random, inner * columns);
        const std::vector<Real> before = normal_values<Real>(random, rows * columns);

        std::vector<Real> expected = before;
        for (std::size_t at = 0; at < rows * columns; ++at) {
            std::array<Real, 2> sums{};
            for (std::size_t k = 0; k < inner; ++k)
                sums[k / kGroup] += a[at / columns * inner + k] * b[k * columns + at % columns];
            expected[at] = ((accumulates ? before[at] : 0) + sums[0]) + sums[1];
        }
        std::vector<Real> values;
        std::vector<std::uint32_t> places;
        std::vector<std::uint32_t> ends;
        for (std::size_t row = 0; row < rows; row += 2) {
            for (std::uint32_t k = 0; k < inner; ++k) {
                const std::array pair{a[row * inner + k], a[(row + 1) * inner + k]};
                if (pair[0] != 0 || pair[1] != 0) {
                    values.insert(values.end(), pair.begin(), pair.end());
                    places.push_back(k);
                }
                if ((k + 1) % kGroup == 0 || k + 1 == inner) ends.push_back(places.size());
            }
        }
        for (const Kernels* set : available_kernels()) {
            std::vector<Real> found = before;
            kernels<Real>(*set).sparse_product({found.data(), values.data(), places.data(), ends.data(),
                                                row_starts(b, inner, columns).data(), rows, groups, columns, inner,
                                                accumulates});
            CHECK(have_same_bits(found, expected));
        }
    }
}

TEST_CASE_TEMPLATE("overlapping windows are gathered and scattered in turn", Real, float, double) {
    Random random = Streams(1, "patches")();
    for (std::size_t trial = 0; trial < 70; ++trial) {
        const std::size_t rows = 1 + trial % 9;
        const std::size_t width = 1 + random.below(trial % 2 == 0 ? 10 : 170);
        const std::size_t image_row = width + random.below(4);
        std::vector<std::uint32_t> offsets(random.below(6));
        for (std::uint32_t& offset : offsets) offset = random.below(2 * image_row);
        const std::vector<Real> weights = normal_values<Real>(random, offsets.size());
        const std::vector<Real> image = normal_values<Real>(random, (rows + 2) * image_row);
        const std::vector<Real> filter = normal_values<Real>(random, rows * width);

        std::vector<Real> gathered = filter;
        std::vector<Real> scattered = image;
        for (std::size_t window = 0; window < offsets.size(); ++window) {
            for (std::size_t at = 0; at < rows * width; ++at) {
                const std::size_t pixel = offsets[window] + at / width * image_row + at % width;
                gathered[at] += weights[window] * image[pixel];
                scattered[pixel] += weights[window] * filter[at];
            }
        }
        const Patches<Real> patches{offsets.data(), weights.data(), offsets.size(), rows, width, image_row};
        for (const Kernels* set : available_kernels()) {
            std::vector<Real> found = filter;
            kernels<Real>(*set).gather_patches(found.data(), image.data(), patches);
            CHECK(have_same_bits(found, gathered));
            found = image;
            kernels<Real>(*set).scatter_patches(found.data(), filter.data(), patches);
            CHECK(have_same_bits(found, scattered));
        }
    }
}

TEST_CASE_TEMPLATE("element-wise kernels write their own values and no others", Real, float, double) {
    Random random = Streams(1, "elementwise")();
    for (std::size_t size = 1; size < 40; ++size) {
        const std::vector<Real> x = normal_values<Real>(random, size);
        const std::vector<Real> signs = normal_values<Real>(random, size);
        const std::vector<double> wide = normal_values<double>(random, size);
        const auto check = [&](const auto& kernel, const auto& expected_at) {
            std::vector<Real> expected(size + 16, 7);
            std::vector<Real> found = expected;
            for (std::size_t at = 0; at < size; ++at) expected[at] = expected_at(at);
            kernel(found.data());
            CHECK(have_same_bits(found, expected));
        };
        for (const Kernels* all : available_kernels()) {
            const RealKernels<Real>& set = kernels<Real>(*all);
            check([&](Real* y) { set.rectify(y, x.data(), size); },
                  [&](std::size_t at) { return std::max<Real>(x[at], 0); });
            check([&](Real* y) { set.mask_by_sign(y, x.data(), signs.data(), size); },
                  [&](std::size_t at) { return x[at] * (signs[at] > 0 ? 1 : 0); });
            check([&](Real* y) { set.add_narrowed(y, x.data(), 0.3, wide.data(), size); },
                  [&](std::size_t at) { return x[at] + static_cast<Real>(0.3 * wide[at]); });
        }
    }
}

TEST_CASE("a few keys are sorted, whatever follows them") {
    Random random = Streams(1, "keys")();
    for (std::size_t count = 1; count <= 32; ++count) {
        std::vector<std::uint32_t> keys = random.distinct_below(std::size_t{1} << 31U, 32);
        random.shuffle(std::span(keys));
        std::vector<std::uint32_t> expected(keys.begin(), keys.begin() + static_cast<std::ptrdiff_t>(count));
        std::ranges::sort(expected);
        for (const Kernels* set : available_kernels()) {
            std::vector<std::uint32_t> sorted(count);
            set->sort_few(sorted.data(), keys.data(), count);
            CHECK(sorted == expected);
        }
    }
}

}  // namespace

}  // namespace hearsay
