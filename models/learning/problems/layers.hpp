#pragma once

#include <algorithm>
#include "models/data/dataset.hpp"
#include "models/learning/problems/problem.hpp"

namespace hearsay {

struct LayerPlan {
    enum class Form : std::uint8_t { dense, convolution, pool, relu, tanh, group_norm, dropout };

    Form form = Form::dense;
    std::size_t outputs = 0;  ///< units, filters or groups
    std::size_t size = 0;     ///< side of a filter or a pooling window
    std::size_t padding = 0;
    bool then_pool = false;  ///< fuses the following 2 × 2 pooling into a convolution
    bool then_relu = false;
    double rate = 0;  ///< dropout probability
};

/// A batch's gradient is summed within groups of this many samples, and then over the groups in turn. That order is
/// part of every stored result.
constexpr std::size_t kGroupSamples = 20;
/// The most samples that go through the layers together. The weights are read once for all of them.
constexpr std::size_t kPassSamples = 2 * kGroupSamples;
static_assert(kPassSamples <= SparseProduct<float>::kMaxInner);

constexpr std::size_t count_groups(std::size_t samples) { return (samples + kGroupSamples - 1) / kGroupSamples; }

template <class Real>
void add_or_copy(Real* sum, std::span<const std::type_identity_t<Real>> term, bool adds) {
    if (adds) {
        kernels<Real>().add_scaled(sum, 1, term.data(), term.size());
    } else {
        std::ranges::copy(term, sum);
    }
}

/// One layer's buffers for a batch. Samples are consecutive, each stored channel by channel.
template <class Real>
struct LayerPass {
    std::size_t samples;
    const Real* weights;
    const Real* input;
    Real* output;
    std::vector<std::uint32_t>& winners;  ///< the layer's own, kept from the forward pass
    ProblemScratch<Real>& scratch;
    std::size_t free_slot;
    /// A sample's random stream in this layer; empty unless the node trains.
    std::function<Random(std::size_t sample)> random{};
    // Backward only:
    const Real* output_slopes = nullptr;
    Real* input_slopes = nullptr;  ///< overwritten; null in the first layer
    Real* gradient = nullptr;      ///< scratch space for the parameters' gradients, `room_per_sample` apart
    std::size_t samples_per_gradient = 1;
};

/// Its parameters are `shape.channels` rows of `fan_in` weights, then the biases.
template <class Real>
class Layer {
public:
    virtual ~Layer() = default;
    virtual void forward(const LayerPass<Real>& pass) const = 0;

    /// Writes the input gradients, and writes the parameters' gradient to `sum` or adds it there.
    virtual void sum_groups(const LayerPass<Real>& pass, Real* sum, bool accumulates) const;

    // In place of that, where each sample's gradient is clipped:
    /// Writes the input gradients and adds each sample's squared norm.
    virtual void measure_samples(const LayerPass<Real>& pass, std::span<double> squared_norms) const;
    /// With the same scratch space: sum = Σ factor · sample gradient. Samples with a factor of 0 may be non-finite.
    virtual void sum_samples(const LayerPass<Real>& pass, std::span<const Real> factors, Real* sum) const;
    [[nodiscard]] virtual std::size_t room_per_sample() const { return whole_lines(parameters()) + 16; }

    /// A parameter's initial value, unless it is random.
    [[nodiscard]] virtual std::optional<Real> fixed_start(std::size_t /*parameter*/) const { return std::nullopt; }
    [[nodiscard]] std::size_t parameters() const { return fan_in > 0 ? shape.channels * (fan_in + 1) : 0; }

    ImageShape shape;  ///< output shape
    std::size_t fan_in = 0;
    double work = 0;

protected:
    /// Writes the input gradients. For the default forms of the three functions above, it also sums each sample's
    /// gradient of the parameters in its `gradient_of`.
    virtual void backward(const LayerPass<Real>& pass) const = 0;
    Real* gradient_of(const LayerPass<Real>& pass, std::size_t sample) const {
        return pass.gradient + sample / pass.samples_per_gradient * room_per_sample();
    }
    void clear_gradients(const LayerPass<Real>& pass) const;
};

template <class Real>
std::unique_ptr<Layer<Real>> make_dense_layer(const LayerPlan& plan, const ImageShape& input);
template <class Real>
std::unique_ptr<Layer<Real>> make_convolution_layer(const LayerPlan& plan, const ImageShape& input);

/// Null if the input is too small for the layer.
template <class Real>
std::unique_ptr<Layer<Real>> make_layer(const LayerPlan& plan, const ImageShape& input);

}  // namespace hearsay
