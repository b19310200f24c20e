#include <algorithm>

#include "models/coding/compressor.hpp"

namespace hearsay {
namespace {

/// Gives each tensor of the model a compressor of its own.
template <class Real>
class Layerwise final : public Compressor<Real> {
public:
    Layerwise(const Settings& settings, const ModelShape& shape)
        : dimension_(shape.dimension), may_scale_(!settings["compressor"]["contractive"]) {
        const auto make = [&](const Tensor& tensor) {
            const ModelShape own{tensor.size(), {{tensor.name, tensor.axes}}, true};
            return Layer{tensor, settings["compressor"].make(kCompressor<Real>, own)};
        };
        std::size_t kept_values = 0;
        for (const Tensor& tensor : shape.tensors)
            kept_values += layers_.emplace_back(make(tensor)).compressor->state.values;
        whole_ = make({"x", {dimension_}}).compressor;
        this->state = StateDeclaration::of(settings, kept_values);
    }

    Compressed compress(const Vector<Real>& x, Random& random, Payload& payload,
                        CodecScratch<Real>& scratch) const override {
        const std::vector<Layer> layers = layers_of(span_of(x).size());
        ComponentState<Real> no_state;
        ComponentState<Real>& state = this->state ? *scratch.state : no_state;
        state.parts.resize(layers.size());
        const std::span<Real> decoded = payload.append<Real>(element_of<Real>, span_of(x).size());
        std::ranges::fill(decoded, 0);
        Compressed total;
        Payload own;
        for (std::size_t at = 0; at < layers.size(); ++at) {
            const auto& [tensor, compressor] = layers[at];
            own.clear();
            scratch.state = &state.parts[at];
            const Compressed written =
                compressor->compress(x.segment(tensor.offset, tensor.size()), random, own, scratch);
            add_vector<Real>(decoded.subspan(tensor.offset, tensor.size()), 1, own.begin());
            total.bits += written.bits;
            total.nominal_bits += written.nominal_bits;
            total.variance += written.variance;
        }
        return total;
    }

    void encode(const Vector<Real>& x, Random& random, BitStream& stream) const override {
        for (const auto& [tensor, compressor] : layers_of(span_of(x).size()))
            compressor->encode(x.segment(tensor.offset, tensor.size()), random, stream);
    }

    Vector<Real> decode(BitStream& stream, std::size_t dimension) const override {
        Vector<Real> x(dimension);
        for (const auto& [tensor, compressor] : layers_of(dimension))
            x.segment(tensor.offset, tensor.size()) = compressor->decode(stream, tensor.size());
        return x;
    }

    [[nodiscard]] bool is_unbiased() const override { return holds_for_all(&Compressor<Real>::is_unbiased); }
    [[nodiscard]] bool is_contractive() const override { return holds_for_all(&Compressor<Real>::is_contractive); }
    [[nodiscard]] bool has_fixed_length() const override { return holds_for_all(&Compressor<Real>::has_fixed_length); }

    [[nodiscard]] CompressorPtr<Real> scaled_to_contract() const override {
        if (!may_scale_) return nullptr;
        const auto scaled = std::make_shared<Layerwise>(*this);
        bool has_changed = false;
        const auto scale = [&](CompressorPtr<Real>& compressor) {
            const CompressorPtr<Real> contractive = compressor->scaled_to_contract();
            if (contractive) compressor = contractive;
            has_changed |= contractive != nullptr;
        };
        for (Layer& layer : scaled->layers_) scale(layer.compressor);
        scale(scaled->whole_);
        return has_changed ? scaled : nullptr;
    }

private:
    struct Layer {
        Tensor tensor;
        CompressorPtr<Real> compressor;
    };

    /// A vector of another length than the model is one tensor.
    [[nodiscard]] std::vector<Layer> layers_of(std::size_t length) const {
        if (length == dimension_) return layers_;
        return {Layer{{"x", {length}}, whole_}};
    }

    [[nodiscard]] bool holds_for_all(bool (Compressor<Real>::*property)() const) const {
        return std::ranges::all_of(layers_,
                                   [&](const Layer& layer) { return std::invoke(property, *layer.compressor); });
    }

    std::size_t dimension_;
    bool may_scale_;
    std::vector<Layer> layers_;
    CompressorPtr<Real> whole_;
};

}  // namespace

void add_layerwise(Registry& registry) {
    add_compressor<Layerwise>(registry, "layerwise", "Applies a compressor to each tensor of the model separately",
                              {{"compressor", type::component("compressor"), "Compressor for each tensor"}});
}

}  // namespace hearsay
