#include <cmath>

#include "models/coding/compressor.hpp"
#include "models/coding/matrix_factors.hpp"
#include "sim/config/limits.hpp"

namespace hearsay {
namespace {

/// Reshapes a vector into one matrix, and sends its factors.
template <class Real>
class LowRank final : public Compressor<Real> {
public:
    LowRank(const Settings& settings, const ModelShape& /*shape*/)
        : rank_(settings["rank"].count()),
          columns_(settings["columns"] ? settings["columns"].count() : 0),
          iterations_(settings["iterations"].count()) {}

    [[nodiscard]] bool has_fixed_length() const override { return true; }
    [[nodiscard]] bool is_unbiased() const override { return false; }

    Compressed compress(const Vector<Real>& x, Random& random, Payload& payload,
                        CodecScratch<Real>& /*scratch*/) const override {
        checked_squared_norm(x);
        const MatrixFactors<Real> factors = factorize(x, random);
        Vector<Real> product = Vector<Real>::Zero(x.size());
        factors.add_product(span_of(product));
        append_plain(product, payload);
        return compressed_to(factors.bits(), squared_norm(Vector<Real>(product - x)));
    }

    void encode(const Vector<Real>& x, Random& random, BitStream& stream) const override {
        factorize(x, random).write(stream);
    }

    Vector<Real> decode(BitStream& stream, std::size_t dimension) const override {
        MatrixFactors<Real> factors = zero_factors(dimension);
        factors.read(stream);
        Vector<Real> product = Vector<Real>::Zero(dimension);
        factors.add_product(span_of(product));
        return product;
    }

private:
    [[nodiscard]] MatrixFactors<Real> zero_factors(std::size_t size) const {
        const auto side = static_cast<std::size_t>(std::ceil(std::sqrt(static_cast<double>(size))));
        const std::size_t columns = std::min(columns_ > 0 ? columns_ : side, size);
        return {(size + columns - 1) / columns, columns, rank_};
    }

    MatrixFactors<Real> factorize(const Vector<Real>& x, Random& random) const {
        MatrixFactors<Real> factors = zero_factors(span_of(x).size());
        for (Vector<Real>& column : factors.right) random.add_normal(span_of(column), 1);
        for (std::size_t iteration = 0; iteration < iterations_; ++iteration) factors.iterate(span_of(x));
        return factors;
    }

    std::size_t rank_;
    std::size_t columns_;  ///< 0 makes the matrix nearly square
    std::size_t iterations_;
};

}  // namespace

void add_low_rank(Registry& registry) {
    add_compressor<LowRank>(
        registry, "low_rank",
        "Low-rank factors of the whole vector, reshaped as one matrix, by power iteration. Each message starts from "
        "new random factors",
        {{"rank", type::integer(1, 1e4), "Rank of the approximation"},
         {"columns", type::integer(1, limits::kDimension), "Matrix width; nearly square by default", kOptional},
         {"iterations", type::integer(1, 100), "Number of power iterations", "1"}});
}

}  // namespace hearsay
