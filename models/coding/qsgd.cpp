#include "models/coding/qsgd.hpp"

#include <algorithm>

#include "sim/config/limits.hpp"

namespace hearsay {

template <class Real>
struct Qsgd<Real>::Block {
    std::size_t start;
    std::size_t size;
    Real norm;
    std::span<std::uint32_t> positions;  ///< within the block
    const std::int32_t* levels;
    double variance;
    bool has_all_values;  ///< the scratch space has its zeros too
};

template <class Real>
Qsgd<Real>::Qsgd(const Settings& settings, const ModelShape& shape)
    : elias_(settings["encoding"].text() == "elias"),
      shrinks_(settings["contractive"] && settings["contractive"].flag()),
      block_(settings["block"] ? settings["block"].count() : limits::kDimension),
      dimension_(shape.dimension) {
    if (settings["levels"]) set_levels(settings["levels"].number());
}

template <class Real>
void Qsgd<Real>::set_levels(double levels) {
    levels_ = static_cast<Real>(levels);
    top_ = std::ceil(levels_);
    level_bits_ = std::bit_width(static_cast<std::uint32_t>(top_));
    nominal_bits_ = 1 + std::max(portable::log2(levels), 0.0);
}

template <class Real>
double Qsgd<Real>::relative_variance(std::size_t size) const {
    const double root = std::sqrt(static_cast<double>(size)) / levels_;
    return std::min(root * root, root);
}

template <class Real>
Real Qsgd<Real>::gain(std::size_t size) const {
    return shrinks_ ? static_cast<Real>(1 / (1 + relative_variance(size))) : 1;
}

template <class Real>
Qsgd<Real> Qsgd<Real>::with_bits(double bits) const {
    Qsgd changed = *this;
    changed.set_levels(portable::exp2(std::min(bits, 30.0)));
    changed.nominal_bits_ = 1 + bits;
    return changed;
}

template <class Real>
template <class Visit>
void Qsgd<Real>::quantize(const Vector<Real>& x, Random& random, CodecScratch<Real>& scratch, Visit visit) const {
    const auto dimension = static_cast<std::size_t>(x.size());
    const std::size_t capacity = dimension + 64;
    if (std::min({scratch.words.size(), scratch.positions.size(), scratch.levels.size(), scratch.values.size()}) <
        capacity) {
        scratch.words.resize(capacity);
        scratch.positions.resize(capacity);
        scratch.levels.resize(capacity);
        scratch.values.resize(capacity);
    }
    // Half a word for each coordinate, and one more word that they share.
    const std::size_t shared = (dimension + 1) / 2;
    random.fill({scratch.words.data(), whole_random_groups(shared + 1)});
    const auto* halves = reinterpret_cast<const std::uint16_t*>(scratch.words.data());
    std::size_t kept = 0;
    for (std::size_t start = 0; start < dimension; start += block_) {
        const std::size_t size = std::min(block_, dimension - start);
        const Real norm = std::sqrt(kernels<Real>().dot(&x[start], &x[start], size));
        if (!std::isfinite(norm)) throw NotFinite();
        const Real low_bits = static_cast<Real>(scratch.words[shared] >> 8U) * Real{0x1p-24};
        const Real scale = norm > 0 ? levels_ / norm : 0;
        std::uint32_t* positions = &scratch.positions[kept];
        std::int32_t* levels = &scratch.levels[kept];
        const Real step = norm / levels_ * gain(size);
        const Rounded<Real> rounded = kernels<Real>().round_randomly(
            {&x[start], halves + start, low_bits, size, scale, top_, step, positions, levels, &scratch.values[start]});
        const double bias = (1 - static_cast<double>(gain(size))) * norm;
        const double variance = static_cast<double>(step) * step * rounded.variance + bias * bias;
        visit(Block{start, size, norm, {positions, rounded.kept}, levels, variance, rounded.has_all_values});
        kept += rounded.kept;
    }
}

template <class Real>
Compressed Qsgd<Real>::compress(const Vector<Real>& x, Random& random, Payload& payload,
                                CodecScratch<Real>& scratch) const {
    constexpr std::uint64_t kNormBits = 8 * sizeof(Real);
    const auto dimension = static_cast<std::size_t>(x.size());
    Compressed result;
    bool has_all_values = true;
    std::size_t kept = 0;
    quantize(x, random, scratch, [&](const Block& block) {
        const std::size_t count = block.positions.size();
        result.bits.count +=
            kNormBits + (elias_ ? gamma_length(count + 1) + count +
                                      kernels().elias_length(block.positions.data(), block.levels, count)
                                : block.size * (1 + level_bits_));
        result.nominal_bits += 32 + nominal_bits_ * static_cast<double>(block.size);
        result.variance += block.variance;
        has_all_values &= block.has_all_values;
        if (block.start > 0) {
            for (std::uint32_t& position : block.positions) position += static_cast<std::uint32_t>(block.start);
        }
        kept += count;
    });
    const std::span<const std::uint32_t> positions(scratch.positions.data(), kept);
    if (8 * kept < dimension) {
        payload.append(Element::position, positions);
        const std::span<Real> values = payload.append<Real>(element_of<Real>, kept);
        for (std::size_t k = 0; k < kept; ++k) values[k] = scratch.values[positions[k]];
    } else if (has_all_values) {
        payload.append(element_of<Real>, std::span<const Real>(scratch.values.data(), dimension));
    } else {
        const std::span<Real> dense = payload.append<Real>(element_of<Real>, dimension);
        std::ranges::fill(dense, 0);
        for (const std::uint32_t position : positions) dense[position] = scratch.values[position];
    }
    return result;
}

template <class Real>
void Qsgd<Real>::encode(const Vector<Real>& x, Random& random, BitStream& stream) const {
    CodecScratch<Real> scratch;
    quantize(x, random, scratch, [&](const Block& block) {
        stream.write_real(block.norm);
        if (elias_) stream.write_gamma(block.positions.size() + 1);
        std::size_t next = 0;
        for (std::size_t k = 0; k < block.positions.size(); ++k) {
            if (elias_) stream.write_gamma(block.positions[k] + 1 - next);
            for (; !elias_ && next < block.positions[k]; ++next) stream.write(0, 1 + level_bits_);
            stream.write(block.levels[k] < 0 ? 1 : 0, 1);
            const auto magnitude = static_cast<std::uint64_t>(std::abs(block.levels[k]));
            if (elias_) {
                stream.write_gamma(magnitude);
            } else {
                stream.write(magnitude, level_bits_);
            }
            next = block.positions[k] + 1;
        }
        for (; !elias_ && next < block.size; ++next) stream.write(0, 1 + level_bits_);
    });
}

template <class Real>
Vector<Real> Qsgd<Real>::decode(BitStream& stream, std::size_t dimension) const {
    Vector<Real> x = Vector<Real>::Zero(static_cast<Eigen::Index>(dimension));
    for (std::size_t start = 0; start < dimension; start += block_) {
        const std::size_t end = std::min(start + block_, dimension);
        const Real step = stream.read_real<Real>() / levels_ * gain(end - start);
        std::size_t next = start;
        for (std::uint64_t left = elias_ ? stream.read_gamma() - 1 : end - start; left > 0; --left) {
            next += elias_ ? stream.read_gamma() : 1;
            BitStream::require(next <= end);
            const Real sign = stream.read(1) != 0 ? -1 : 1;
            x[static_cast<Eigen::Index>(next - 1)] =
                sign * static_cast<Real>(elias_ ? stream.read_gamma() : stream.read(level_bits_)) * step;
        }
    }
    return x;
}

template class Qsgd<float>;
template class Qsgd<double>;

Parameters qsgd_parameters() {
    return {{"encoding", type::choice({"elias", "fixed"}),
             "Level encoding: Elias codes for the non-zero levels, or a fixed width for all", R"("elias")"},
            {"block", type::integer(1), "Number of coordinates that share a norm; all by default", kOptional}};
}

void add_quantizers(Registry& registry) {
    const Parameter levels{"levels", type::between(1e-3, 0x1p30), "Number of levels s; may be fractional"};
    const Parameter contractive{"contractive", type::boolean(),
                                "Divides the output by 1 + min(d/s², √d/s), which makes it biased. By default "
                                "it is on in the methods that need a contractive compressor",
                                kOptional};
    add_compressor<Qsgd>(registry, "qsgd", "Unbiased stochastic rounding to multiples of ‖x‖/s",
                         Parameters{levels} + qsgd_parameters() + Parameters{contractive});
}

}  // namespace hearsay
