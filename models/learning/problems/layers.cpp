#include "models/learning/problems/layers.hpp"

#include <algorithm>
#include <cmath>

#include "models/learning/problems/clipping.hpp"

namespace hearsay {
namespace {

template <class Real>
class ReluLayer final : public Layer<Real> {
public:
    explicit ReluLayer(const ImageShape& input) { this->shape = input; }

    void forward(const LayerPass<Real>& pass) const override {
        kernels<Real>().rectify(pass.output, pass.input, pass.samples * this->shape.size());
    }
    void backward(const LayerPass<Real>& pass) const override {
        if (pass.input_slopes == nullptr) return;
        kernels<Real>().mask_by_sign(pass.input_slopes, pass.output_slopes, pass.output,
                                     pass.samples * this->shape.size());
    }
};

template <class Real>
class PoolLayer final : public Layer<Real> {
public:
    PoolLayer(const LayerPlan& plan, const ImageShape& input) : input_(input), size_(plan.size) {
        this->shape = {input.channels, input.height / size_, input.width / size_};
    }

    void forward(const LayerPass<Real>& pass) const override {
        const ImageShape& out = this->shape;
        pass.winners.resize(pass.samples * out.size());
        for (std::size_t at = 0; at < pass.winners.size(); ++at) {
            const std::size_t plane = at / (out.height * out.width);
            const std::size_t corner =
                (plane * input_.height + at / out.width % out.height * size_) * input_.width + at % out.width * size_;
            std::size_t best = corner;
            for (std::size_t cell = 0; cell < size_ * size_; ++cell) {
                const std::size_t place = corner + cell / size_ * input_.width + cell % size_;
                best = pass.input[place] > pass.input[best] ? place : best;
            }
            pass.winners[at] = static_cast<std::uint32_t>(best);
            pass.output[at] = pass.input[best];
        }
    }

    void backward(const LayerPass<Real>& pass) const override {
        if (pass.input_slopes == nullptr) return;
        std::fill_n(pass.input_slopes, pass.samples * input_.size(), 0);
        for (std::size_t at = 0; at < pass.winners.size(); ++at)
            pass.input_slopes[pass.winners[at]] = pass.output_slopes[at];
    }

private:
    ImageShape input_;
    std::size_t size_;
};

template <class Real>
class TanhLayer final : public Layer<Real> {
public:
    explicit TanhLayer(const ImageShape& input) { this->shape = input; }

    // With e = exp(−2|x|), which cannot overflow, |tanh x| = (1 − e)/(1 + e).
    void forward(const LayerPass<Real>& pass) const override {
        const std::size_t count = pass.samples * this->shape.size();
        for (std::size_t at = 0; at < count; ++at) pass.output[at] = -2 * std::abs(pass.input[at]);
        kernels<Real>().exp(pass.output, count);
        for (std::size_t at = 0; at < count; ++at)
            pass.output[at] = std::copysign((1 - pass.output[at]) / (1 + pass.output[at]), pass.input[at]);
    }

    void backward(const LayerPass<Real>& pass) const override {
        const std::size_t count = pass.input_slopes == nullptr ? 0 : pass.samples * this->shape.size();
        for (std::size_t at = 0; at < count; ++at)
            pass.input_slopes[at] = pass.output_slopes[at] * (1 - pass.output[at] * pass.output[at]);
    }
};

/// `winners` stores the dropout mask.
template <class Real>
class DropoutLayer final : public Layer<Real> {
public:
    DropoutLayer(const LayerPlan& plan, const ImageShape& input) : rate_(plan.rate) { this->shape = input; }

    void forward(const LayerPass<Real>& pass) const override {
        const std::size_t size = this->shape.size();
        pass.winners.assign(pass.samples * size, 1);
        for (std::size_t sample = 0; pass.random && sample < pass.samples; ++sample) {
            Random random = pass.random(sample);
            for (std::uint32_t& stays : std::span(pass.winners).subspan(sample * size, size))
                stays = random() >= rate_ * 0x1p32 ? 1 : 0;
        }
        mask(pass, pass.input, pass.output);
    }

    void backward(const LayerPass<Real>& pass) const override {
        if (pass.input_slopes != nullptr) mask(pass, pass.output_slopes, pass.input_slopes);
    }

private:
    void mask(const LayerPass<Real>& pass, const Real* from, Real* to) const {
        const auto gain = static_cast<Real>(pass.random ? 1 / (1 - rate_) : 1);
        for (std::size_t at = 0; at < pass.winners.size(); ++at) to[at] = pass.winners[at] != 0 ? gain * from[at] : 0;
    }

    double rate_;
};

/// y = gain · z + bias by channel, where z has mean 0 and variance 1 within each sample's group of channels.
template <class Real>
class GroupNormLayer final : public Layer<Real> {
public:
    GroupNormLayer(const LayerPlan& plan, const ImageShape& input)
        : length_(input.size() / plan.outputs), plane_(input.height * input.width) {
        this->shape = input;
        this->fan_in = 1;
        this->work = 30 * static_cast<double>(input.size());
    }

    [[nodiscard]] std::optional<Real> fixed_start(std::size_t parameter) const override {
        return parameter < this->shape.channels ? 1 : 0;
    }

    void forward(const LayerPass<Real>& pass) const override {
        const Real* biases = pass.weights + this->shape.channels;
        Real* z = pass.scratch.buffer(pass.free_slot, length_);
        for (std::size_t first = 0; first < pass.samples * this->shape.size(); first += length_) {
            normalize(pass.input + first, z);
            for_each_value(first, [&](std::size_t at, std::size_t channel) {
                pass.output[first + at] = pass.weights[channel] * z[at] + biases[channel];
            });
        }
    }

    // With u the gradient for z, that for the input is (u − mean(u) − z · mean(u z)) / deviation.
    void backward(const LayerPass<Real>& pass) const override {
        Real* z = pass.scratch.buffer(pass.free_slot, length_);
        Real* u = pass.scratch.buffer(pass.free_slot + 1, length_);
        const auto length = static_cast<Real>(length_);
        this->clear_gradients(pass);
        for (std::size_t first = 0; first < pass.samples * this->shape.size(); first += length_) {
            Real* gradient = this->gradient_of(pass, first / this->shape.size());
            const Real inverse = normalize(pass.input + first, z);
            for_each_value(first, [&](std::size_t at, std::size_t channel) {
                const Real slope = pass.output_slopes[first + at];
                gradient[channel] += slope * z[at];
                gradient[this->shape.channels + channel] += slope;
                u[at] = slope * pass.weights[channel];
            });
            if (pass.input_slopes == nullptr) continue;
            const Real mean = kernels<Real>().sum(u, length_) / length;
            const Real along_z = kernels<Real>().dot(u, z, length_) / length;
            for (std::size_t at = 0; at < length_; ++at)
                pass.input_slopes[first + at] = inverse * (u[at] - mean - z[at] * along_z);
        }
    }

private:
    /// Returns the inverse standard deviation.
    Real normalize(const Real* group, Real* z) const {
        constexpr auto kVarianceFloor = static_cast<Real>(1e-5);
        const auto length = static_cast<Real>(length_);
        const Real mean = kernels<Real>().sum(group, length_) / length;
        for (std::size_t at = 0; at < length_; ++at) z[at] = group[at] - mean;
        const Real inverse = 1 / std::sqrt(kernels<Real>().dot(z, z, length_) / length + kVarianceFloor);
        kernels<Real>().scale(z, inverse, z, length_);
        return inverse;
    }

    /// Calls visit(index in the group, channel) for the group that starts at `first`.
    template <class Visit>
    void for_each_value(std::size_t first, Visit visit) const {
        for (std::size_t start = 0; start < length_; start += plane_) {
            const std::size_t channel = (first + start) / plane_ % this->shape.channels;
            for (std::size_t at = start; at < start + plane_; ++at) visit(at, channel);
        }
    }

    std::size_t length_;  ///< values per group
    std::size_t plane_;
};

}  // namespace

template <class Real>
void Layer<Real>::clear_gradients(const LayerPass<Real>& pass) const {
    std::fill(pass.gradient, gradient_of(pass, pass.samples - 1) + room_per_sample(), 0);
}

template <class Real>
void Layer<Real>::sum_groups(const LayerPass<Real>& pass, Real* sum, bool accumulates) const {
    LayerPass<Real> by_group = pass;
    by_group.samples_per_gradient = kGroupSamples;
    backward(by_group);
    for (std::size_t first = 0; first < pass.samples; first += kGroupSamples)
        add_or_copy(sum, {gradient_of(by_group, first), parameters()}, accumulates || first > 0);
}

template <class Real>
void Layer<Real>::measure_samples(const LayerPass<Real>& pass, std::span<double> squared_norms) const {
    backward(pass);
    for (std::size_t sample = 0; parameters() > 0 && sample < pass.samples; ++sample)
        squared_norms[sample] += wide_squared_norm<Real>({pass.gradient + sample * room_per_sample(), parameters()});
}

template <class Real>
void Layer<Real>::sum_samples(const LayerPass<Real>& pass, std::span<const Real> factors, Real* sum) const {
    std::fill_n(sum, parameters(), 0);
    for (std::size_t sample = 0; parameters() > 0 && sample < pass.samples; ++sample) {
        if (factors[sample] != 0)
            kernels<Real>().add_scaled(sum, factors[sample], pass.gradient + sample * room_per_sample(), parameters());
    }
}

template class Layer<float>;
template class Layer<double>;

template <class Real>
std::unique_ptr<Layer<Real>> make_layer(const LayerPlan& plan, const ImageShape& input) {
    if (plan.size + (plan.then_pool ? 1 : 0) > std::min(input.height, input.width) + 2 * plan.padding) return nullptr;
    switch (plan.form) {
        case LayerPlan::Form::dense:
            return make_dense_layer<Real>(plan, input);
        case LayerPlan::Form::convolution:
            return make_convolution_layer<Real>(plan, input);
        case LayerPlan::Form::pool:
            return std::make_unique<PoolLayer<Real>>(plan, input);
        case LayerPlan::Form::relu:
            return std::make_unique<ReluLayer<Real>>(input);
        case LayerPlan::Form::tanh:
            return std::make_unique<TanhLayer<Real>>(input);
        case LayerPlan::Form::dropout:
            return std::make_unique<DropoutLayer<Real>>(plan, input);
        default:
            return std::make_unique<GroupNormLayer<Real>>(plan, input);
    }
}

template std::unique_ptr<Layer<float>> make_layer(const LayerPlan&, const ImageShape&);
template std::unique_ptr<Layer<double>> make_layer(const LayerPlan&, const ImageShape&);

}  // namespace hearsay
