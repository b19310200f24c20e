#include <algorithm>
#include <numeric>
#include "models/learning/problems/layers.hpp"

namespace hearsay {
namespace {

template <class Real>
void copy_strided(Real* target, std::size_t target_step, const Real* source, std::size_t source_step,
                  std::size_t count) {
#pragma GCC unroll 8
    for (std::size_t at = 0; at < count; ++at) target[at * target_step] = source[at * source_step];
}

/// Filters are stored row by row with the channel innermost. Forward, the image is cropped to the output's width once
/// for each column of a filter, so each filter entry meets one contiguous run of it. Backward, only outputs with a
/// non-zero gradient are visited.
template <class Real>
class ConvolutionLayer final : public Layer<Real> {
public:
    ConvolutionLayer(const LayerPlan& plan, const ImageShape& input)
        : plan_(plan),
          input_(input),
          padded_{input.channels, input.height + 2 * plan.padding, input.width + 2 * plan.padding},
          unpooled_{plan.outputs, padded_.height - plan.size + 1, padded_.width - plan.size + 1},
          stride_(whole_lines(unpooled_.height * unpooled_.width)),
          crop_size_(whole_lines(input.channels * padded_.height * unpooled_.width) + 16) {
        const std::size_t shrink = plan.then_pool ? 2 : 1;
        this->shape = {plan.outputs, unpooled_.height / shrink, unpooled_.width / shrink};
        this->fan_in = plan.size * plan.size * input.channels;
        const std::size_t span = unpooled_.height * padded_.width - plan.size + 1;
        this->work = 1.5 * static_cast<double>(plan.outputs * this->fan_in * span);
    }

    void forward(const LayerPass<Real>& pass) const override {
        const ImageShape& out = this->shape;
        const std::size_t plane = out.height * out.width;
        Real* image = pass.scratch.buffer(pass.free_slot, padded_.size());
        Real* unpooled = pass.scratch.buffer(pass.free_slot + 1, out.channels * stride_);
        Real* crops = pass.scratch.buffer(pass.free_slot + 2, plan_.size * crop_size_);
        std::fill_n(image, padded_.size() + 16, 0);
        pass.winners.resize(pass.samples * out.size() + 16);
        pass.scratch.pointers.clear();
        for (std::size_t cell = 0; cell < plan_.size * plan_.size; ++cell) {
            for (std::size_t channel = 0; channel < input_.channels; ++channel) {
                const std::size_t row = channel * padded_.height + cell / plan_.size;
                pass.scratch.pointers.push_back(crops + cell % plan_.size * crop_size_ + row * unpooled_.width);
            }
        }
        for (std::size_t sample = 0; sample < pass.samples; ++sample) {
            for_each_line([&](std::size_t channel, std::size_t from, std::size_t to, std::size_t count) {
                std::copy_n(pass.input + sample * input_.size() + from, count,
                            image + channel * padded_.height * padded_.width + to);
            });
            for (std::size_t column = 0; column < plan_.size; ++column) {
                kernels<Real>().crop_rows(crops + column * crop_size_, image + column, padded_.width,
                                          input_.channels * padded_.height, unpooled_.width);
            }
            kernels<Real>().product({unpooled, stride_, pass.weights, this->fan_in, 1, pass.scratch.pointers.data(),
                                     out.channels, stride_, this->fan_in, pass.weights + out.channels * this->fan_in});
            for (std::size_t filter = 0; filter < out.channels; ++filter) {
                const std::size_t first = sample * out.size() + filter * plane;
                pool(pass.output + first, &pass.winners[first], unpooled + filter * stride_);
            }
        }
        if (plan_.then_relu) kernels<Real>().rectify(pass.output, pass.output, pass.samples * out.size());
    }

    void backward(const LayerPass<Real>& pass) const override {
        const ImageShape& out = this->shape;
        const std::size_t plane = out.height * out.width;
        const std::size_t channels = input_.channels;
        Real* image = pass.scratch.buffer(pass.free_slot, padded_.size());
        Real* image_slopes = pass.scratch.buffer(pass.free_slot + 1, padded_.size());
        Real* slopes = pass.scratch.buffer(pass.free_slot + 2, plane);
        Real* aligned_weights = pass.scratch.buffer(pass.free_slot + 3, this->parameters());
        std::copy_n(pass.weights, this->parameters(), aligned_weights);
        pass.scratch.offsets.resize(plane + 16);
        std::uint32_t* offsets = pass.scratch.offsets.data();
        const Real floor = plan_.then_relu ? 0 : -std::numeric_limits<Real>::infinity();
        std::fill_n(image, padded_.size(), 0);
        this->clear_gradients(pass);
        for (std::size_t sample = 0; sample < pass.samples; ++sample) {
            Real* gradient = this->gradient_of(pass, sample);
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
                    kernels<Real>().scatter_patches(image_slopes, aligned_weights + filter * this->fan_in, patches);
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

    /// Makes one filter's outputs, and notes where in a padded plane the window of each starts.
    void pool(Real* output, std::uint32_t* winners, const Real* unpooled) const {
        const ImageShape& out = this->shape;
        if (plan_.then_pool)
            return kernels<Real>().pool_pairs(output, winners, unpooled, unpooled_.width, padded_.width, out.height,
                                              out.width);
        std::copy_n(unpooled, out.height * out.width, output);
        for (std::size_t row = 0; row < out.height; ++row)
            std::iota(winners + row * out.width, winners + (row + 1) * out.width, row * padded_.width);
    }

    LayerPlan plan_;
    ImageShape input_;
    ImageShape padded_;
    ImageShape unpooled_;
    std::size_t stride_;  ///< between the planes of the unpooled output
    std::size_t crop_size_;
};

}  // namespace

template <class Real>
std::unique_ptr<Layer<Real>> make_convolution_layer(const LayerPlan& plan, const ImageShape& input) {
    return std::make_unique<ConvolutionLayer<Real>>(plan, input);
}

template std::unique_ptr<Layer<float>> make_convolution_layer(const LayerPlan&, const ImageShape&);
template std::unique_ptr<Layer<double>> make_convolution_layer(const LayerPlan&, const ImageShape&);

}  // namespace hearsay
