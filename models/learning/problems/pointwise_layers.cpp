#include <algorithm>
#include <cmath>

#include "models/learning/problems/layers.hpp"

namespace hearsay {
namespace {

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
        std::fill_n(pass.gradient, std::max(this->parameters(), pass.samples * pass.gradient_stride), 0);
        for (std::size_t first = 0; first < pass.samples * this->shape.size(); first += length_) {
            Real* gradient = pass.gradient + first / this->shape.size() * pass.gradient_stride;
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
std::unique_ptr<Layer<Real>> make_pointwise_layer(const LayerPlan& plan, const ImageShape& input) {
    if (plan.form == LayerPlan::Form::tanh) return std::make_unique<TanhLayer<Real>>(input);
    if (plan.form == LayerPlan::Form::dropout) return std::make_unique<DropoutLayer<Real>>(plan, input);
    return std::make_unique<GroupNormLayer<Real>>(plan, input);
}

template std::unique_ptr<Layer<float>> make_pointwise_layer(const LayerPlan&, const ImageShape&);
template std::unique_ptr<Layer<double>> make_pointwise_layer(const LayerPlan&, const ImageShape&);

}  // namespace hearsay
