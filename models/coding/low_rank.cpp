#include <algorithm>
#include <cmath>

#include "models/coding/compressor.hpp"
#include "sim/config/limits.hpp"

namespace hearsay {
namespace {

/// Reshapes a vector row by row into a zero-padded matrix M, and sends P and Q of M ≈ P Qᵀ. P is orthonormal and Q = Mᵀ
/// P, so this is a projection, whose error is below ‖x‖².
template <class Real>
class LowRank final : public Compressor<Real> {
public:
    [[nodiscard]] bool has_fixed_length() const override { return true; }
    LowRank(const Settings& settings, std::size_t /*dimension*/)
        : rank_(settings["rank"].count()),
          columns_(settings["columns"] ? settings["columns"].count() : 0),
          iterations_(settings["iterations"].count()) {}
    [[nodiscard]] bool is_unbiased() const override { return false; }

    Compressed compress(const Vector<Real>& x, Random& random, Payload& payload,
                        CodecScratch<Real>& /*scratch*/) const override {
        checked_squared_norm(x);
        const Factors factors = factorize(x, random);
        const Vector<Real> product = multiply(factors, span_of(x).size());
        append_plain(product, payload);
        const std::uint64_t bits =
            8 * sizeof(Real) * factors.left.size() * (factors.left[0].size() + factors.right[0].size());
        return compressed_to(bits, squared_norm(Vector<Real>(product - x)));
    }

    void encode(const Vector<Real>& x, Random& random, BitStream& stream) const override {
        Factors factors = factorize(x, random);
        for_each_value(factors, [&](Real value) { stream.write_real(value); });
    }

    Vector<Real> decode(BitStream& stream, std::size_t dimension) const override {
        Factors factors = zero_factors(dimension);
        for_each_value(factors, [&](Real& value) { value = stream.read_real<Real>(); });
        return multiply(factors, dimension);
    }

private:
    /// The columns of P and of Q.
    struct Factors {
        std::vector<Vector<Real>> left;
        std::vector<Vector<Real>> right;
    };

    template <class Visit>
    static void for_each_value(Factors& factors, Visit visit) {
        for (auto* side : {&factors.left, &factors.right}) {
            for (Vector<Real>& column : *side) std::ranges::for_each(span_of(column), visit);
        }
    }

    [[nodiscard]] Factors zero_factors(std::size_t size) const {
        const auto side = static_cast<std::size_t>(std::ceil(std::sqrt(static_cast<double>(size))));
        const std::size_t columns = std::min(columns_ > 0 ? columns_ : side, size);
        const std::size_t rows = (size + columns - 1) / columns;
        const std::size_t rank = std::min({rank_, rows, columns});
        return {std::vector<Vector<Real>>(rank, Vector<Real>::Zero(rows)),
                std::vector<Vector<Real>>(rank, Vector<Real>::Zero(columns))};
    }

    /// Calls visit(row, its offset in the vector, its length).
    template <class Visit>
    static void for_each_row(const Factors& factors, std::size_t size, Visit visit) {
        const std::size_t columns = span_of(factors.right[0]).size();
        for (std::size_t row = 0; row * columns < size; ++row)
            visit(row, row * columns, std::min(columns, size - row * columns));
    }

    /// Gram–Schmidt. A nearly dependent column becomes 0, since its remainder is rounding error.
    static void orthonormalize(std::vector<Vector<Real>>& columns) {
        for (auto column = columns.begin(); column != columns.end(); ++column) {
            const Real before = std::sqrt(squared_norm(*column));
            for (auto earlier = columns.begin(); earlier != column; ++earlier)
                *column -= dot(*earlier, *column) * *earlier;
            const Real norm = std::sqrt(squared_norm(*column));
            *column *= norm > std::sqrt(std::numeric_limits<Real>::epsilon()) * before ? 1 / norm : 0;
        }
    }

    Factors factorize(const Vector<Real>& x, Random& random) const {
        const std::size_t size = span_of(x).size();
        Factors factors = zero_factors(size);
        for (Vector<Real>& column : factors.right) random.add_normal(span_of(column), 1);
        for (std::size_t iteration = 0; iteration < iterations_; ++iteration) {
            orthonormalize(factors.right);
            for (std::size_t k = 0; k < factors.left.size(); ++k) {
                for_each_row(factors, size, [&](std::size_t row, std::size_t first, std::size_t length) {
                    factors.left[k][row] = kernels<Real>().dot(&x[first], factors.right[k].data(), length);
                });
            }
            orthonormalize(factors.left);
            for (std::size_t k = 0; k < factors.left.size(); ++k) {
                factors.right[k].setZero();
                for_each_row(factors, size, [&](std::size_t row, std::size_t first, std::size_t length) {
                    kernels<Real>().add_scaled(factors.right[k].data(), factors.left[k][row], &x[first], length);
                });
            }
        }
        return factors;
    }

    static Vector<Real> multiply(const Factors& factors, std::size_t size) {
        Vector<Real> product = Vector<Real>::Zero(size);
        for (std::size_t k = 0; k < factors.left.size(); ++k) {
            for_each_row(factors, size, [&](std::size_t row, std::size_t first, std::size_t length) {
                kernels<Real>().add_scaled(&product[first], factors.left[k][row], factors.right[k].data(), length);
            });
        }
        return product;
    }

    std::size_t rank_;
    std::size_t columns_;  ///< 0 makes the matrix nearly square
    std::size_t iterations_;
};

}  // namespace

void add_low_rank(Registry& registry) {
    add_compressor<LowRank>(
        registry, "low_rank",
        "Low-rank factors of the vector, reshaped as a matrix, by power iteration as in PowerSGD (Vogels, Karimireddy "
        "and Jaggi, 2019). Each message starts from new random factors",
        {{"rank", type::integer(1, 1e4), "Rank of the approximation"},
         {"columns", type::integer(1, limits::kDimension), "Matrix width; nearly square by default", kOptional},
         {"iterations", type::integer(1, 100), "Number of power iterations", "1"}});
}

}  // namespace hearsay
