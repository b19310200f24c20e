#pragma once

#include <memory>
#include <vector>

#include "models/coding/bit_stream.hpp"
#include "models/coding/component_state.hpp"
#include "models/coding/model_shape.hpp"
#include "sim/config/settings.hpp"
#include "sim/core/payload.hpp"
#include "sim/numeric/random.hpp"
#include "sim/numeric/vector.hpp"

namespace hearsay {

/// Thrown where a value that is about to be sent or kept is not finite.
struct NotFinite : std::exception {};

struct Compressed {
    Bits bits;                ///< the length of the real encoder's output
    double nominal_bits = 0;  ///< by the thesis's formula
    double variance = 0;      ///< E‖C(x) − x‖²
};

/// The result of a compressor whose nominal length is its real one.
inline Compressed compressed_to(std::uint64_t bits, double variance = 0) {
    return {{bits}, static_cast<double>(bits), variance};
}

/// Scratch space, so that compressing allocates nothing.
template <class Real>
struct CodecScratch {
    std::vector<std::uint32_t> words;
    std::vector<std::uint32_t> positions;
    std::vector<std::int32_t> levels;
    std::vector<Real> values;
    /// Set by the caller, for a compressor that declares a `state`: the sender's own.
    ComponentState<Real>* state = nullptr;
};

/// Packing bits costs more than a learning step, so a run passes on the values that a decoder would give and counts
/// their encoded length. The tests check `compress` against `encode` and `decode`.
template <class Real>
class Compressor {
public:
    virtual ~Compressor() = default;

    /// Appends C(x) to the payload, as one dense part or as positions and values. Throws NotFinite if x is not.
    virtual Compressed compress(const Vector<Real>& x, Random& random, Payload& payload,
                                CodecScratch<Real>& scratch) const = 0;
    virtual void encode(const Vector<Real>& x, Random& random, BitStream& stream) const = 0;
    virtual Vector<Real> decode(BitStream& stream, std::size_t dimension) const = 0;
    /// Whether C(x) = x, at full length.
    [[nodiscard]] virtual bool is_identity() const { return false; }
    /// Whether E C(x) = x.
    [[nodiscard]] virtual bool is_unbiased() const { return true; }
    /// Whether E‖C(x) − x‖² < ‖x‖² is known, which error feedback needs.
    [[nodiscard]] virtual bool is_contractive() const { return true; }
    /// An unbiased compressor times 1/(1 + ω), where ω bounds its relative variance, is contractive. This returns that
    /// form, or null if there is no need for one.
    [[nodiscard]] virtual std::shared_ptr<const Compressor> scaled_to_contract() const { return nullptr; }
    /// Whether the number of bits is known to depend on the vector's length alone, and not on its values.
    [[nodiscard]] virtual bool has_fixed_length() const { return false; }
    /// Whether each entry has equally many bits, and can be decoded without the others. Partial delivery needs that.
    [[nodiscard]] virtual bool is_separable() const { return false; }

    StateDeclaration state;
};

/// Why partial delivery is refused.
inline std::string inseparable(const std::string& encoding) {
    return "needs packets that can be decoded independently, as with the compressors none, top_k and rand_k, and those "
           "of " +
           encoding + " cannot";
}

template <class Real>
using CompressorPtr = std::shared_ptr<const Compressor<Real>>;

template <class Real>
constexpr Kind<CompressorPtr<Real>(const Settings&, const ModelShape&)> kCompressor{"compressor"};

/// Registers Codec<float> and Codec<double>, each built from its settings and the model's shape.
template <template <class> class Codec>
void add_compressor(Registry& registry, const char* name, const char* description, const Parameters& parameters) {
    const auto make = []<class Real>(Real, const Settings& settings, const ModelShape& shape) {
        return std::make_shared<Codec<Real>>(settings, shape);
    };
    registry.add(kCompressor<float>, name, description, parameters, std::bind_front(make, 0.0F))
        .with(kCompressor<double>, std::bind_front(make, 0.0));
}

template <class Real>
bool is_finite(const Vector<Real>& x) {
    return x.size() == 1 ? std::isfinite(x[0]) : kernels<Real>().are_finite(x.data(), span_of(x).size());
}

/// The part of a model's vector that is this tensor.
template <class Values>
auto values_of(const Tensor& tensor, Values& x) {
    return span_of(x).subspan(tensor.offset, tensor.size());
}

/// ‖x‖², which must be finite.
template <class Real>
Real checked_squared_norm(const Vector<Real>& x) {
    const Real squared = squared_norm(x);
    if (!std::isfinite(squared)) throw NotFinite();
    return squared;
}

/// What the compressor `none` does.
template <class Real>
Compressed append_plain(const Vector<Real>& x, Payload& payload) {
    if (!is_finite(x)) throw NotFinite();
    payload.append(element_of<Real>, span_of(x));
    return compressed_to(8 * span_of(x).size_bytes());
}

/// Adds weight × the vector that starts at `part` to `sum`.
template <class Real>
void add_vector(std::span<Real> sum, Real weight, const Part* part) {
    if (part->element == Element::position) {
        const auto positions = part->values<std::uint32_t>();
        const Real* values = part->next()->values<Real>().data();
        Real* target = sum.data();
        for (std::size_t k = 0; k < positions.size(); ++k) target[positions[k]] += weight * values[k];
    } else if (part->count == 1) {
        sum[0] += weight * part->values<Real>()[0];
    } else {
        kernels<Real>().add_scaled(sum.data(), weight, part->values<Real>().data(), part->count);
    }
}

}  // namespace hearsay
