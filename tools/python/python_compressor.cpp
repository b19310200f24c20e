#include <fmt/format.h>

#include "models/coding/compressor.hpp"
#include "tools/python/bridge.hpp"

namespace hearsay {
namespace {

template <class Real>
class PythonCompressor final : public Compressor<Real> {
public:
    PythonCompressor(const Definition& definition, const Settings& settings, ModelShape shape)
        : shape_(std::move(shape)),
          name_(definition.name),
          function_(definition.bind(settings)),
          is_unbiased_(definition.option("unbiased").cast<bool>()),
          is_contractive_(definition.option("contractive").cast<bool>()) {
        if (definition.option("state").cast<bool>()) this->state = StateDeclaration::of(settings, 2 * shape_.dimension);
    }

    Compressed compress(const Vector<Real>& x, Random& random, Payload& payload,
                        CodecScratch<Real>& scratch) const override {
        if (!is_finite(x)) throw NotFinite();
        Vector<Real> decoded;
        const auto call = [&] {
            const py::object stream = py::cast(Random(random));
            const py::bytes kept(this->state ? scratch.state->bytes : "");
            const py::tuple result = function_(to_array(x), stream, list_tensors(span_of(x).size()), kept);
            random = stream.cast<Random>();  // under `layerwise`, the next tensor gets new draws
            if (this->state) scratch.state->bytes = result[2].cast<std::string>();
            read_array(result[0], span_of(x).size(), "the decoded vector", decoded);
            return result[1].cast<std::uint64_t>();
        };
        auto bits = call_noting(call, [&] {
            const DrawKey message = random.owner();
            return fmt::format("in the compressor {} at node {}, round {}", name_, message.sender, message.round);
        });
        if (is_scaled_) {
            const Real squared = checked_squared_norm(decoded);
            decoded *= squared > 0 ? dot(x, decoded) / squared : 0;
            bits += 8 * sizeof(Real);
        }
        append_plain(decoded, payload);
        return {{bits}, static_cast<double>(bits), squared_norm(Vector<Real>(decoded - x))};
    }

    void encode(const Vector<Real>& /*x*/, Random& /*random*/, BitStream& /*stream*/) const override { fail_packing(); }
    Vector<Real> decode(BitStream& /*stream*/, std::size_t /*dimension*/) const override { fail_packing(); }
    [[nodiscard]] bool is_unbiased() const override { return is_unbiased_ && !is_scaled_; }
    [[nodiscard]] bool is_contractive() const override { return is_contractive_ || is_scaled_; }

    // Its variance is not known. So each message carries the factor that leaves the least error, ⟨x, C(x)⟩/‖C(x)‖².
    [[nodiscard]] CompressorPtr<Real> scaled_to_contract() const override {
        if (!is_unbiased_ || is_contractive_) return nullptr;
        const auto scaled = std::make_shared<PythonCompressor>(*this);
        scaled->is_scaled_ = true;
        return scaled;
    }

private:
    [[noreturn]] void fail_packing() const {
        throw InputError(name_ + " only reports its length in bits, and does not produce encoded bits");
    }

    /// Their names, axes and offsets. A vector of another length than the model is one tensor.
    [[nodiscard]] py::list list_tensors(std::size_t length) const {
        py::list list;
        for (const Tensor& tensor : (length == shape_.dimension ? shape_ : ModelShape::flat(length)).tensors)
            list.append(py::make_tuple(tensor.name, tensor.axes, tensor.offset));
        return list;
    }

    ModelShape shape_;
    std::string name_;
    py::object function_;
    bool is_unbiased_;
    bool is_contractive_;
    bool is_scaled_ = false;
};

}  // namespace

Component& add_python_compressor(Registry& registry, const Definition& definition) {
    const auto make = [definition]<class Real>(Real, const Settings& settings, const ModelShape& shape) {
        return std::make_shared<PythonCompressor<Real>>(definition, settings, shape);
    };
    return registry
        .add(kCompressor<float>, definition.name.c_str(), definition.description.c_str(), definition.parameters,
             std::bind_front(make, 0.0F))
        .with(kCompressor<double>, std::bind_front(make, 0.0));
}

}  // namespace hearsay
