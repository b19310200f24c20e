#include <algorithm>
#include <cmath>
#include "models/learning/problems/clipping.hpp"
#include "models/learning/problems/layers.hpp"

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

    /// This layer overrides all three callers, which find the parameters' gradients in quicker ways.
    void backward(const LayerPass<Real>& pass) const override {
        if (pass.input_slopes == nullptr) return;
        kernels<Real>().product({pass.input_slopes, inputs_, pass.output_slopes, units_, 1,
                                 point_to_rows(pass.scratch, pass.weights, units_, inputs_), pass.samples, inputs_,
                                 units_, nullptr});
    }

    void sum_groups(const LayerPass<Real>& pass, Real* sum, bool accumulates) const override {
        point_to_rows(pass.scratch, pass.input, pass.samples, inputs_);
        // An input that is not finite makes all of its sample's outputs so, and there are mostly fewer of those.
        const bool has_finite_inputs = kernels<Real>().are_finite(pass.output, pass.samples * units_);
        sum_weight_gradients(pass, pass.output_slopes, sum, accumulates, has_finite_inputs);
        sum_bias_gradients(pass, pass.output_slopes, sum, accumulates);
        backward(pass);
    }

    // A sample's gradient is slopes ⊗ (input, 1), so its norm is known without it (Goodfellow, 2015).
    void measure_samples(const LayerPass<Real>& pass, std::span<double> squared_norms) const override {
        for (std::size_t sample = 0; sample < pass.samples; ++sample) {
            squared_norms[sample] += wide_squared_norm<Real>({pass.output_slopes + sample * units_, units_}) *
                                     (wide_squared_norm<Real>({pass.input + sample * inputs_, inputs_}) + 1);
        }
        backward(pass);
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
        sum_weight_gradients(pass, pass.gradient, sum, false, true);
        sum_bias_gradients(pass, pass.gradient, sum, false);
    }

    [[nodiscard]] std::size_t room_per_sample() const override { return units_; }

private:
    // In both sums, the samples are those whose inputs the scratch space points to.

    /// After a ReLU, about half of the slopes are 0. If the inputs are finite, leaving those terms out changes no bit.
    void sum_weight_gradients(const LayerPass<Real>& pass, const Real* slopes, Real* sum, bool accumulates,
                              bool skips_zeros) const {
        const std::size_t samples = pass.scratch.pointers.size();
        const std::size_t groups = count_groups(samples);
        const std::size_t pairs = (units_ + 1) / 2;
        Real* values = pass.scratch.buffer(pass.free_slot, 2 * pairs * samples);
        std::vector<std::uint32_t>& lists = pass.scratch.offsets;
        lists.resize(std::max(lists.size(), pairs * (groups + samples)));
        std::uint32_t* ends = lists.data();
        std::uint32_t* places = ends + pairs * groups;
        std::size_t terms = 0;
        for (std::size_t unit = 0; unit < units_; unit += 2) {
            const std::size_t partner = std::min(unit + 1, units_ - 1);
            for (std::size_t first = 0; first < samples; first += kGroupSamples) {
                for (std::size_t sample = first; sample < std::min(first + kGroupSamples, samples); ++sample) {
                    const Real upper = values[2 * terms] = slopes[sample * units_ + unit];
                    const Real lower = values[2 * terms + 1] = slopes[sample * units_ + partner];
                    places[terms] = static_cast<std::uint32_t>(sample);
                    const bool are_zero = std::abs(upper) + std::abs(lower) == 0;
                    terms +=
                        1 - (static_cast<std::size_t>(are_zero) & static_cast<std::size_t>(skips_zeros));  // no branch
                }
                *ends++ = static_cast<std::uint32_t>(terms);
            }
        }
        kernels<Real>().sparse_product({sum, values, places, lists.data(), pass.scratch.pointers.data(), units_, groups,
                                        inputs_, samples, accumulates});
    }

    void sum_bias_gradients(const LayerPass<Real>& pass, const Real* slopes, Real* sum, bool accumulates) const {
        const std::size_t samples = pass.scratch.pointers.size();
        Real* group_sum = pass.scratch.buffer(pass.free_slot, units_);
        for (std::size_t first = 0; first < samples; first += kGroupSamples) {
            std::fill_n(group_sum, units_, 0);
            for (std::size_t sample = first; sample < std::min(first + kGroupSamples, samples); ++sample)
                kernels<Real>().add_scaled(group_sum, 1, slopes + sample * units_, units_);
            add_or_copy(sum + units_ * inputs_, {group_sum, units_}, accumulates || first > 0);
        }
    }

    std::size_t units_;
    std::size_t inputs_;
};

}  // namespace

template <class Real>
std::unique_ptr<Layer<Real>> make_dense_layer(const LayerPlan& plan, const ImageShape& input) {
    return std::make_unique<DenseLayer<Real>>(plan, input);
}

template std::unique_ptr<Layer<float>> make_dense_layer(const LayerPlan&, const ImageShape&);
template std::unique_ptr<Layer<double>> make_dense_layer(const LayerPlan&, const ImageShape&);

}  // namespace hearsay
