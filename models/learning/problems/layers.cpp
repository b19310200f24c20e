#include "models/learning/problems/layers.hpp"

#include <algorithm>
#include <cmath>

#include "models/learning/problems/clipping.hpp"

namespace hearsay {
namespace {

template <class Real>
const Real* const* point_to_rows(ProblemScratch<Real>& scratch, const Real* first, std::size_t count,
                                 std::size_t stride) {
    scratch.pointers.resize(count);
    for (std::size_t row = 0; row < count; ++row) scratch.pointers[row] = first + row * stride;
    return scratch.pointers.data();
}

template <class Real>
void rectify(Real* output, const Real* input, std::size_t count) {
    const auto size = static_cast<Eigen::Index>(count);
    Eigen::Map<Vector<Real>>(output, size) = Eigen::Map<const Vector<Real>>(input, size).cwiseMax(Real{0});
}

template <class Real>
void copy_strided(Real* target, std::size_t target_step, const Real* source, std::size_t source_step,
                  std::size_t count) {
#pragma GCC unroll 8
    for (std::size_t at = 0; at < count; ++at) target[at * target_step] = source[at * source_step];
}

template <class Real>
class DenseLayer final : public Layer<Real> {
public:
    DenseLayer(const LayerPlan& plan, const ImageShape& input) : units_(plan.outputs), inputs_(input.size()) {
        this->shape = {units_};
        this->fan_in = inputs_;
        this->work = 3.0 * static_cast<double>(units_ * inputs_);
    }

    void forward(const LayerPass<Real>& pass) const override {
        kernels<Real>().dots({pass.output, point_to_rows(pass.scratch, pass.input, pass.samples, inputs_), pass.samples,
                              pass.weights, inputs_, units_, inputs_});
        for (std::size_t sample = 0; sample < pass.samples; ++sample) {
            kernels<Real>().add_scaled(pass.output + sample * units_, 1, pass.weights + units_ * inputs_, units_);
        }
    }

    void backward(const LayerPass<Real>& pass) const override {
        sum_gradients(pass.output_slopes, point_to_rows(pass.scratch, pass.input, pass.samples, inputs_), pass.samples,
                      pass.gradient);
        pass_slopes_back(pass);
    }

    // A sample's gradient is slopes ⊗ (input, 1), so its norm is known without it (Goodfellow, 2015).
    void measure_samples(const LayerPass<Real>& pass, std::span<double> squared_norms) const override {
        for (std::size_t sample = 0; sample < pass.samples; ++sample) {
            squared_norms[sample] += wide_squared_norm<Real>({pass.output_slopes + sample * units_, units_}) *
                                     (wide_squared_norm<Real>({pass.input + sample * inputs_, inputs_}) + 1);
        }
        pass_slopes_back(pass);
    }

    void sum_samples(const LayerPass<Real>& pass, std::span<const Real> factors, Real* sum) const override {
        std::vector<const Real*>& inputs = pass.scratch.pointers;
        inputs.clear();
        for (std::size_t sample = 0; sample < pass.samples; ++sample) {
            if (factors[sample] == 0) continue;
            kernels<Real>().scale(pass.gradient + inputs.size() * units_, factors[sample],
                                  pass.output_slopes + sample * units_, units_);
            inputs.push_back(pass.input + sample * inputs_);
        }
        if (inputs.empty()) return void(std::fill_n(sum, this->parameters(), 0));
        sum_gradients(pass.gradient, inputs.data(), inputs.size(), sum);
    }

    [[nodiscard]] std::size_t room_per_sample() const override { return units_; }

private:
    void sum_gradients(const Real* slopes, const Real* const* inputs, std::size_t samples, Real* sum) const {
        kernels<Real>().product({sum, inputs_, slopes, 1, units_, inputs, units_, inputs_, samples, nullptr});
        Real* biases = sum + units_ * inputs_;
        std::fill_n(biases, units_, 0);
        for (std::size_t sample = 0; sample < samples; ++sample)
            kernels<Real>().add_scaled(biases, 1, slopes + sample * units_, units_);
    }

    void pass_slopes_back(const LayerPass<Real>& pass) const {
        if (pass.input_slopes == nullptr) return;
        kernels<Real>().product({pass.input_slopes, inputs_, pass.output_slopes, units_, 1,
                                 point_to_rows(pass.scratch, pass.weights, units_, inputs_), pass.samples, inputs_,
                                 units_, nullptr});
    }

    std::size_t units_;
    std::size_t inputs_;
};

template <class Real>
class ReluLayer final : public Layer<Real> {
public:
    explicit ReluLayer(const ImageShape& input) { this->shape = input; }

    void forward(const LayerPass<Real>& pass) const override {
        rectify(pass.output, pass.input, pass.samples * this->shape.size());
    }
    void backward(const LayerPass<Real>& pass) const override {
        const std::size_t count = pass.input_slopes == nullptr ? 0 : pass.samples * this->shape.size();
        for (std::size_t at = 0; at < count; ++at)
            pass.input_slopes[at] = pass.output_slopes[at] * static_cast<Real>(pass.output[at] > 0);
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

/// Filters are stored row by row with the channel innermost. Forward, the output is computed as wide as the input, so
/// each filter entry meets one contiguous run of it. Backward, only outputs with a non-zero gradient are visited.
template <class Real>
class ConvolutionLayer final : public Layer<Real> {
public:
    ConvolutionLayer(const LayerPlan& plan, const ImageShape& input)
        : plan_(plan),
          input_(input),
          padded_{input.channels, input.height + 2 * plan.padding, input.width + 2 * plan.padding},
          span_((padded_.height - plan.size + 1) * padded_.width - plan.size + 1),
          stride_((span_ + 15) / 16 * 16) {
        const std::size_t shrink = plan.then_pool ? 2 : 1;
        this->shape = {plan.outputs, (padded_.height - plan.size + 1) / shrink,
                       (padded_.width - plan.size + 1) / shrink};
        this->fan_in = plan.size * plan.size * input.channels;
        this->work = 1.5 * static_cast<double>(plan.outputs * this->fan_in * span_);
    }

    void forward(const LayerPass<Real>& pass) const override {
        const ImageShape& out = this->shape;
        const std::size_t plane = out.height * out.width;
        Real* image = pass.scratch.buffer(pass.free_slot, padded_.size());
        Real* wide = pass.scratch.buffer(pass.free_slot + 1, out.channels * stride_);
        std::fill_n(image, padded_.size() + 16, 0);
        pass.winners.resize(pass.samples * out.size() + 16);
        pass.scratch.pointers.clear();
        for (std::size_t cell = 0; cell < plan_.size * plan_.size; ++cell) {
            for (std::size_t channel = 0; channel < input_.channels; ++channel) {
                pass.scratch.pointers.push_back(image + (channel * padded_.height + cell / plan_.size) * padded_.width +
                                                cell % plan_.size);
            }
        }
        for (std::size_t sample = 0; sample < pass.samples; ++sample) {
            for_each_line([&](std::size_t channel, std::size_t from, std::size_t to, std::size_t count) {
                std::copy_n(pass.input + sample * input_.size() + from, count,
                            image + channel * padded_.height * padded_.width + to);
            });
            kernels<Real>().product({wide, stride_, pass.weights, this->fan_in, 1, pass.scratch.pointers.data(),
                                     out.channels, stride_, this->fan_in, pass.weights + out.channels * this->fan_in});
            for (std::size_t filter = 0; filter < out.channels; ++filter) {
                const std::size_t first = sample * out.size() + filter * plane;
                narrow(pass.output + first, &pass.winners[first], wide + filter * stride_);
            }
        }
        if (plan_.then_relu) rectify(pass.output, pass.output, pass.samples * out.size());
    }

    void backward(const LayerPass<Real>& pass) const override {
        const ImageShape& out = this->shape;
        const std::size_t plane = out.height * out.width;
        const std::size_t channels = input_.channels;
        Real* image = pass.scratch.buffer(pass.free_slot, padded_.size());
        Real* image_slopes = pass.scratch.buffer(pass.free_slot + 1, padded_.size());
        Real* slopes = pass.scratch.buffer(pass.free_slot + 2, plane);
        pass.scratch.offsets.resize(plane + 16);
        std::uint32_t* offsets = pass.scratch.offsets.data();
        const Real floor = plan_.then_relu ? 0 : -std::numeric_limits<Real>::infinity();
        std::fill_n(image, padded_.size(), 0);
        std::fill_n(pass.gradient, std::max(this->parameters(), pass.samples * pass.gradient_stride), 0);
        for (std::size_t sample = 0; sample < pass.samples; ++sample) {
            Real* gradient = pass.gradient + sample * pass.gradient_stride;
            const std::size_t base = sample * input_.size();
            for_each_line([&](std::size_t channel, std::size_t from, std::size_t to, std::size_t count) {
                copy_strided(image + to * channels + channel, channels, pass.input + base + from, 1, count);
            });
            if (pass.input_slopes != nullptr) std::fill_n(image_slopes, padded_.size(), 0);
            for (std::size_t filter = 0; filter < out.channels; ++filter) {
                const std::size_t first = sample * out.size() + filter * plane;
                const std::size_t count =
                    kernels<Real>().keep_above(offsets, slopes,
                                               {pass.output + first, pass.output_slopes + first, &pass.winners[first],
                                                plane, floor, static_cast<std::uint32_t>(channels)});
                const Patches<Real> patches{
                    offsets, slopes, count, plan_.size, plan_.size * channels, padded_.width * channels};
                kernels<Real>().gather_patches(gradient + filter * this->fan_in, image, patches);
                if (pass.input_slopes != nullptr)
                    kernels<Real>().scatter_patches(image_slopes, pass.weights + filter * this->fan_in, patches);
                gradient[out.channels * this->fan_in + filter] += kernels<Real>().sum(slopes, count);
            }
            if (pass.input_slopes == nullptr) continue;
            for_each_line([&](std::size_t channel, std::size_t from, std::size_t to, std::size_t count) {
                copy_strided(pass.input_slopes + base + from, 1, image_slopes + to * channels + channel, channels,
                             count);
            });
        }
    }

private:
    /// Calls visit(channel, offset in the input, offset in a padded plane, length) for each contiguous run.
    template <class Visit>
    void for_each_line(Visit visit) const {
        const std::size_t lines = plan_.padding > 0 ? input_.height : 1;
        const std::size_t length = input_.height * input_.width / lines;
        for (std::size_t channel = 0; channel < input_.channels; ++channel) {
            for (std::size_t line = 0; line < lines; ++line) {
                visit(channel, (channel * lines + line) * length,
                      (line + plan_.padding) * padded_.width + plan_.padding, length);
            }
        }
    }

    void narrow(Real* output, std::uint32_t* winners, const Real* wide) const {
        const ImageShape& out = this->shape;
        if (plan_.then_pool)
            return kernels<Real>().pool_pairs(output, winners, wide, padded_.width, out.height, out.width);
        for (std::size_t row = 0; row < out.height; ++row) {
            for (std::size_t place = row * padded_.width; place < row * padded_.width + out.width; ++place) {
                *winners++ = static_cast<std::uint32_t>(place);
                *output++ = wide[place];
            }
        }
    }

    LayerPlan plan_;
    ImageShape input_;
    ImageShape padded_;
    std::size_t span_;  ///< length of one filter's wide output
    std::size_t stride_;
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
void Layer<Real>::measure_samples(const LayerPass<Real>& pass, std::span<double> squared_norms) const {
    LayerPass<Real> by_sample = pass;
    by_sample.gradient_stride = room_per_sample();
    backward(by_sample);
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
            return std::make_unique<DenseLayer<Real>>(plan, input);
        case LayerPlan::Form::convolution:
            return std::make_unique<ConvolutionLayer<Real>>(plan, input);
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
