#include <algorithm>

#include "models/coding/compressor.hpp"

namespace hearsay {
namespace {

template <class Real, class Read>
Vector<Real> read_each(std::size_t dimension, Read read) {
    Vector<Real> x(static_cast<Eigen::Index>(dimension));
    for (Real& value : x) value = read();
    return x;
}

template <class Real>
class Plain final : public Compressor<Real> {
public:
    [[nodiscard]] bool has_fixed_length() const override { return true; }
    [[nodiscard]] bool is_separable() const override { return true; }
    Plain(const Settings& /*settings*/, const ModelShape& /*shape*/) {}
    [[nodiscard]] bool is_identity() const override { return true; }

    Compressed compress(const Vector<Real>& x, Random& /*random*/, Payload& payload,
                        CodecScratch<Real>& /*scratch*/) const override {
        return append_plain(x, payload);
    }
    void encode(const Vector<Real>& x, Random& /*random*/, BitStream& stream) const override {
        for (const Real value : x) stream.write_real(value);
    }
    Vector<Real> decode(BitStream& stream, std::size_t dimension) const override {
        return read_each<Real>(dimension, [&] { return stream.read_real<Real>(); });
    }
};

/// ‖x‖₁/d · sign(x) (Karimireddy et al., 2019). One bit cannot hold a zero, which counts as positive.
template <class Real>
class ScaledSign final : public Compressor<Real> {
public:
    [[nodiscard]] bool has_fixed_length() const override { return true; }
    [[nodiscard]] bool is_unbiased() const override { return false; }
    ScaledSign(const Settings& /*settings*/, const ModelShape& /*shape*/) {}

    Compressed compress(const Vector<Real>& x, Random& /*random*/, Payload& payload,
                        CodecScratch<Real>& /*scratch*/) const override {
        const double squared = checked_squared_norm(x);
        const std::span<Real> values = payload.append<Real>(element_of<Real>, span_of(x).size());
        const Real scale = signs_and_scale(x, values);
        kernels<Real>().scale(values.data(), scale, values.data(), values.size());
        const std::uint64_t bits = values.size() + 8 * sizeof(Real);
        return compressed_to(bits, std::max(0.0, squared - static_cast<double>(values.size()) * scale * scale));
    }
    void encode(const Vector<Real>& x, Random& /*random*/, BitStream& stream) const override {
        Vector<Real> signs(x.size());
        stream.write_real(signs_and_scale(x, span_of(signs)));
        for (const Real sign : signs) stream.write(sign < 0 ? 1 : 0, 1);
    }
    Vector<Real> decode(BitStream& stream, std::size_t dimension) const override {
        const Real scale = stream.read_real<Real>();
        return read_each<Real>(dimension, [&] { return stream.read(1) != 0 ? -scale : scale; });
    }

private:
    static Real signs_and_scale(const Vector<Real>& x, std::span<Real> signs) {
        for (std::size_t k = 0; k < signs.size(); ++k) signs[k] = x.data()[k] < 0 ? -1 : 1;
        return kernels<Real>().dot(x.data(), signs.data(), signs.size()) / static_cast<Real>(signs.size());
    }
};

/// Unbiased rounding to a power of two (Horváth et al., 2022), so that only sign and exponent are sent.
template <class Real>
class Natural final : public Compressor<Real> {
public:
    [[nodiscard]] bool has_fixed_length() const override { return true; }
    [[nodiscard]] bool is_separable() const override { return true; }
    Natural(const Settings& /*settings*/, const ModelShape& /*shape*/) {}

    Compressed compress(const Vector<Real>& x, Random& random, Payload& payload,
                        CodecScratch<Real>& scratch) const override {
        checked_squared_norm(x);
        const std::span<Real> values = payload.append<Real>(element_of<Real>, span_of(x).size());
        draw(random, values.size(), scratch.words);
        double variance = 0;
        for (std::size_t k = 0; k < values.size(); ++k) {
            const Real value = x.data()[k];
            values[k] = restore(round(value, scratch.words[k]));
            const Word below = std::bit_cast<Word>(value) >> kMantissa;
            variance += static_cast<double>(value - restore(below)) * (restore(below + 1) - value);
        }
        return compressed_to(values.size() * kKept, variance);
    }
    void encode(const Vector<Real>& x, Random& random, BitStream& stream) const override {
        std::vector<std::uint32_t> words;
        draw(random, span_of(x).size(), words);
        for (std::size_t k = 0; k < span_of(x).size(); ++k) stream.write(round(x.data()[k], words[k]), kKept);
    }
    Vector<Real> decode(BitStream& stream, std::size_t dimension) const override {
        return read_each<Real>(dimension, [&] { return restore(static_cast<Word>(stream.read(kKept))); });
    }

private:
    using Word = BitsOf<Real>;
    static constexpr unsigned kMantissa = std::numeric_limits<Real>::digits - 1;
    static constexpr unsigned kKept = 8 * sizeof(Real) - kMantissa;

    static void draw(Random& random, std::size_t count, std::vector<std::uint32_t>& words) {
        words.resize(std::max(words.size(), whole_random_groups(count)));
        random.fill({words.data(), whole_random_groups(count)});
    }
    /// A uniform mantissa added to the value's own carries into the exponent with just the right probability.
    static Word round(Real value, std::uint32_t word) {
        return (std::bit_cast<Word>(value) + static_cast<Word>(std::uint64_t{word} << 32U >> (64 - kMantissa))) >>
               kMantissa;
    }
    static Real restore(Word kept) { return std::bit_cast<Real>(kept << kMantissa); }
};

/// Rounds to the nearest 16-bit float. Values out of range are clamped.
template <class Real>
class Half final : public Compressor<Real> {
public:
    [[nodiscard]] bool has_fixed_length() const override { return true; }
    [[nodiscard]] bool is_separable() const override { return true; }
    Half(const Settings& settings, const ModelShape& /*shape*/)
        : is_brain_float_(settings["format"].text() == "bfloat16") {}
    [[nodiscard]] bool is_unbiased() const override { return false; }

    Compressed compress(const Vector<Real>& x, Random& /*random*/, Payload& payload,
                        CodecScratch<Real>& /*scratch*/) const override {
        checked_squared_norm(x);
        const Vector<Real> rounded = x.unaryExpr([&](Real value) { return restore(round(value)); });
        append_plain(rounded, payload);
        return compressed_to(16 * span_of(x).size(), squared_norm(Vector<Real>(rounded - x)));
    }
    void encode(const Vector<Real>& x, Random& /*random*/, BitStream& stream) const override {
        for (const Real value : x) stream.write(round(value), 16);
    }
    Vector<Real> decode(BitStream& stream, std::size_t dimension) const override {
        return read_each<Real>(dimension, [&] { return restore(static_cast<std::uint16_t>(stream.read(16))); });
    }

private:
    template <class Short>
    static std::uint16_t round_to(Real value) {
        const Real max_value = static_cast<float>(std::numeric_limits<Short>::max());
        return Eigen::numext::bit_cast<std::uint16_t>(
            Short(static_cast<float>(std::clamp(value, -max_value, max_value))));
    }
    [[nodiscard]] std::uint16_t round(Real value) const {
        return is_brain_float_ ? round_to<Eigen::bfloat16>(value) : round_to<Eigen::half>(value);
    }
    [[nodiscard]] Real restore(std::uint16_t bits) const {
        return is_brain_float_ ? static_cast<float>(Eigen::numext::bit_cast<Eigen::bfloat16>(bits))
                               : static_cast<float>(Eigen::numext::bit_cast<Eigen::half>(bits));
    }

    bool is_brain_float_;
};

}  // namespace

void add_scalar_codecs(Registry& registry) {
    add_compressor<Plain>(registry, "none", "No compression: sends each coordinate at full precision", {});
    add_compressor<ScaledSign>(registry, "sign", "Sends the scale ‖x‖₁/d and one sign bit per coordinate", {});
    add_compressor<Natural>(registry, "natural",
                            "Unbiased rounding to a power of two: 9 bits per coordinate, or 12 with float64", {});
    add_compressor<Half>(
        registry, "half", "Rounds each coordinate to the nearest 16-bit float",
        {{"format", type::choice({"float16", "bfloat16"}),
          "float16 goes up to 65504; bfloat16 has float32's range but less precision", R"("float16")"}});
}

}  // namespace hearsay
