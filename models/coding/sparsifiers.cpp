#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "models/coding/compressor.hpp"

namespace hearsay {
namespace {

/// Sends k coordinates, each as a position of ⌈log2 d⌉ bits and a value.
template <class Real>
class Sparsifier : public Compressor<Real> {
public:
    [[nodiscard]] bool has_fixed_length() const override { return true; }
    [[nodiscard]] bool is_separable() const override { return true; }
    [[nodiscard]] bool is_unbiased() const override { return rescales_ || kept_of(dimension_) == dimension_; }
    // The error is (gain − 1) ‖x‖².
    [[nodiscard]] bool is_contractive() const override { return gain_for(dimension_) < 2; }
    Sparsifier(const Settings& settings, const ModelShape& shape) : dimension_(shape.dimension) {
        if (settings.one_of({"k", "fraction"}) == "fraction") {
            fraction_ = settings["fraction"].number();
            return;
        }
        k_ = settings["k"].count();
        if (k_ > dimension_ && !shape.is_layer)
            settings["k"].fail(fmt::format("must be at most the problem's dimension, {}", dimension_));
    }

    Compressed compress(const Vector<Real>& x, Random& random, Payload& payload,
                        CodecScratch<Real>& scratch) const final {
        const double squared = checked_squared_norm(x);
        const std::size_t size = span_of(x).size();
        const std::size_t count = kept_of(size);
        scratch.positions.resize(std::max(scratch.positions.size(), size + 16));
        choose(x, random, scratch);
        payload.append(Element::position, std::span<const std::uint32_t>(scratch.positions.data(), count));
        const std::span<Real> values = payload.append<Real>(element_of<Real>, count);
        const Real gain = gain_for(size);
        for (std::size_t at = 0; at < count; ++at) values[at] = gain * x[scratch.positions[at]];
        const std::uint64_t bits = count * (position_bits(size) + 8 * sizeof(Real));
        return compressed_to(bits, variance(squared, values, static_cast<double>(x.size())));
    }

    void encode(const Vector<Real>& x, Random& random, BitStream& stream) const final {
        CodecScratch<Real> scratch;
        scratch.positions.resize(span_of(x).size() + 16);
        choose(x, random, scratch);
        for (std::size_t at = 0; at < kept_of(span_of(x).size()); ++at) {
            stream.write(scratch.positions[at], position_bits(span_of(x).size()));
            stream.write_real(x[scratch.positions[at]]);
        }
    }

    Vector<Real> decode(BitStream& stream, std::size_t dimension) const final {
        Vector<Real> x = Vector<Real>::Zero(static_cast<Eigen::Index>(dimension));
        for (std::size_t at = 0; at < kept_of(dimension); ++at) {
            const std::uint64_t position = stream.read(position_bits(dimension));
            BitStream::require(position < dimension);
            x[static_cast<Eigen::Index>(position)] = gain_for(dimension) * stream.read_real<Real>();
        }
        return x;
    }

protected:
    /// Leaves k ascending positions at the front of scratch.positions.
    virtual void choose(const Vector<Real>& x, Random& random, CodecScratch<Real>& scratch) const = 0;
    [[nodiscard]] virtual double variance(double squared_norm, std::span<const Real> kept, double dimension) const = 0;

    // A vector may have another length than the model, and be shorter than k.
    [[nodiscard]] std::size_t kept_of(std::size_t size) const {
        if (k_ > 0) return std::min(k_, size);
        constexpr double kBelowRounding = 1 - 1e-12;  // so that a tenth of 30 is 3
        return static_cast<std::size_t>(std::ceil(fraction_ * static_cast<double>(size) * kBelowRounding));
    }
    static unsigned position_bits(std::size_t size) { return std::bit_width(size - 1); }
    [[nodiscard]] Real gain_for(std::size_t size) const {
        return rescales_ ? static_cast<Real>(size) / static_cast<Real>(kept_of(size)) : 1;
    }

    std::size_t k_ = 0;  ///< 0 if there is a fraction
    double fraction_ = 0;
    std::size_t dimension_;
    bool rescales_ = false;
};

template <class Real>
class TopK final : public Sparsifier<Real> {
public:
    using Sparsifier<Real>::Sparsifier;

private:
    void choose(const Vector<Real>& x, Random& /*random*/, CodecScratch<Real>& scratch) const override {
        kernels<Real>().largest(scratch.positions.data(), x.data(), span_of(x).size(),
                                this->kept_of(span_of(x).size()));
    }

    [[nodiscard]] double variance(double squared_norm, std::span<const Real> kept,
                                  double /*dimension*/) const override {
        return std::max(0.0, squared_norm - kernels<Real>().dot(kept.data(), kept.data(), kept.size()));
    }
};

template <class Real>
class RandK final : public Sparsifier<Real> {
public:
    RandK(const Settings& settings, const ModelShape& shape) : Sparsifier<Real>(settings, shape) {
        const bool contracts = settings["contractive"] && settings["contractive"].flag();
        this->rescales_ = settings["unbiased"].flag() && !contracts;
    }

    // With ω = d/k − 1, the scaling undoes the factor d/k.
    [[nodiscard]] CompressorPtr<Real> scaled_to_contract() const override {
        if (!this->rescales_) return nullptr;
        const auto scaled = std::make_shared<RandK>(*this);
        scaled->rescales_ = false;
        return scaled;
    }

private:
    void choose(const Vector<Real>& x, Random& random, CodecScratch<Real>& scratch) const override {
        const std::span positions(scratch.positions.data(), span_of(x).size());
        std::iota(positions.begin(), positions.end(), 0);
        const std::size_t count = this->kept_of(positions.size());
        for (std::size_t at = 0; at < count; ++at)
            std::swap(positions[at], positions[at + random.below(positions.size() - at)]);
        std::ranges::sort(positions.first(count));
    }

    [[nodiscard]] double variance(double squared_norm, std::span<const Real> kept, double dimension) const override {
        const double chosen = static_cast<double>(kept.size()) / dimension;
        const Real excess = this->gain_for(static_cast<std::size_t>(dimension)) - 1;
        return squared_norm * (1 - chosen + chosen * excess * excess);
    }
};

}  // namespace

void add_sparsifiers(Registry& registry) {
    const Parameter k{"k", type::integer(1), "Number of coordinates kept; at most the model's dimension", kOptional};
    const Parameter fraction{"fraction", type::fraction(), "Fraction of the coordinates kept, rounded up; replaces k",
                             kOptional};
    add_compressor<TopK>(registry, "top_k", "Keeps the k largest magnitudes; ties go to the lower index",
                         {k, fraction});
    add_compressor<RandK>(
        registry, "rand_k", "Keeps k coordinates chosen at random",
        {k,
         fraction,
         {"unbiased", type::boolean(), "Multiplies the output by d/k, which makes it unbiased", "false"},
         {"contractive", type::boolean(),
          "Omits the factor d/k. On by default in methods that need a contractive compressor", kOptional}});
}

}  // namespace hearsay
