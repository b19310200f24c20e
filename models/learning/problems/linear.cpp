#include <algorithm>

#include "models/learning/problems/clipping.hpp"
#include "models/learning/problems/predictor.hpp"

namespace hearsay {
namespace {

template <class Real>
class Linear final : public Predictor<Real> {
public:
    Linear(const Settings& problem, const Data<Real>& data, Loss loss, std::size_t outputs)
        : loss_(loss),
          outputs_(outputs),
          features_(data.train->features()),
          width_(features_ + (problem["bias"].flag() ? 1 : 0)),
          first_column_(data.train->first_column),
          unit_norm_(problem["unit_norm"].flag()),
          sums_densely_(features_ <= kMaxExpanded && 16 * data.train->values.size() >= features_ * data.train->rows()) {
        this->dimension = outputs * width_;
        this->model_shape.add("weight", {outputs, width_});
        this->is_linear = true;
        this->work_per_row =
            2.0 * static_cast<double>(data.train->is_sparse() ? outputs * data.train->values.size() / data.train->rows()
                                                              : this->dimension);
    }

    [[nodiscard]] std::size_t rows_at_once(const Pass<Real>& /*pass*/) const override { return kMaxRows; }

    void run(const Pass<Real>& pass, ProblemScratch<Real>& scratch) const override {
        const std::size_t count = pass.rows.size();
        Real* predictions = scratch.buffer(this->kFirstSlot, 2 * count * outputs_);
        RowPointers rows;
        const bool expands = pass.data.is_sparse() && pass.gradient != nullptr && sums_densely_;
        if (expands) {
            predict_and_expand(pass, rows, predictions,
                               scratch.buffer(this->kFirstSlot + 1, count * whole_lines(width_)));
        } else if (pass.data.is_sparse()) {
            predict_sparse(pass, predictions);
        } else {
            predict_dense(pass, rows, predictions);
        }
        Real shrinkage = 0;
        if (unit_norm_ || pass.clip > 0) {
            shrinkage = differentiate_with_norms(pass, predictions);
        } else {
            differentiate_loss(loss_, pass, predictions, outputs_);
            kernels<Real>().scale(predictions, pass.weight, predictions, count * outputs_);
        }
        if (pass.gradient == nullptr) return;
        if (pass.data.is_sparse() && !(expands && kernels<Real>().are_finite(predictions, count * outputs_))) {
            sum_sparse(pass, predictions);
        } else {
            sum_dense(pass, rows, predictions);
        }
        if (shrinkage != 0) kernels<Real>().add_scaled(pass.gradient, shrinkage, pass.x, this->dimension);
    }

    /// K is R², R²/4 or R²/2 for rows of norm R. Clipping is a projection, so it keeps K.
    [[nodiscard]] Smoothness smoothness(const Data<Real>& data) const override {
        const double factor = loss_ == Loss::squared ? 1 : loss_ == Loss::logistic ? 0.25 : 0.5;
        if (unit_norm_) return {factor, factor};
        double largest = 0;
        for (std::uint32_t row = 0; row < data.rows; ++row)
            largest = std::max<double>(largest, squared_row_norm(*data.train, row));
        const auto bound = static_cast<double>(width_);
        return data.train->pixels.empty() ? Smoothness{std::nullopt, factor * largest}
                                          : Smoothness{factor * bound, factor * std::min(largest, bound)};
    }

private:
    static constexpr std::size_t kMaxRows = 100;
    static constexpr std::size_t kMaxExpanded = 512;
    static constexpr Real kPerPixel = Real{1} / 255;

    struct RowPointers {
        std::array<const Real*, kMaxRows> values;
        std::array<const std::uint8_t*, kMaxRows> pixels;
    };

    void predict_dense(const Pass<Real>& pass, RowPointers& rows, Real* predictions) const {
        const std::size_t count = pass.rows.size();
        if (pass.data.pixels.empty()) {
            for (std::size_t at = 0; at < count; ++at) rows.values[at] = &pass.data.values[pass.rows[at] * features_];
            kernels<Real>().dots({predictions, rows.values.data(), count, pass.x, width_, outputs_, features_});
        } else {
            for (std::size_t at = 0; at < count; ++at) rows.pixels[at] = &pass.data.pixels[pass.rows[at] * features_];
            kernels<Real>().byte_dots({predictions, rows.pixels.data(), count, pass.x, width_, outputs_, features_});
            kernels<Real>().scale(predictions, kPerPixel, predictions, count * outputs_);
        }
        for (std::size_t output = 0; output < outputs_ && width_ > features_; ++output) {
            const Real bias = pass.x[output * width_ + features_];
            for (std::size_t at = 0; at < count; ++at) predictions[at * outputs_ + output] += bias;
        }
    }

    void sum_dense(const Pass<Real>& pass, const RowPointers& rows, Real* slopes) const {
        const std::size_t count = pass.rows.size();
        for (std::size_t output = 0; output < outputs_ && width_ > features_; ++output) {
            Real sum = 0;
            for (std::size_t at = 0; at < count; ++at) sum += slopes[at * outputs_ + output];
            pass.gradient[output * width_ + features_] = sum;
        }
        if (pass.data.pixels.empty()) {
            kernels<Real>().product(
                {pass.gradient, width_, slopes, 1, outputs_, rows.values.data(), outputs_, features_, count, nullptr});
        } else {
            kernels<Real>().scale(slopes, kPerPixel, slopes, count * outputs_);
            kernels<Real>().byte_product(
                {pass.gradient, width_, slopes, 1, outputs_, rows.pixels.data(), outputs_, features_, count, nullptr});
        }
    }

    /// Calls visit(column, value). A test file's columns that the training file lacks are skipped.
    template <class Visit>
    void for_each_entry(const Dataset<Real>& data, std::uint32_t row, Visit visit) const {
        const std::uint32_t* columns = data.columns.data();
        const Real* values = data.values.data();
        const std::uint32_t first_column = first_column_;
        const std::size_t features = features_;
        for (std::size_t at = data.row_starts[row], end = data.row_starts[row + 1]; at < end; ++at) {
            if (const std::uint32_t column = columns[at] - first_column; column < features) [[likely]]
                visit(column, values[at]);
        }
        if (width_ > features_) visit(features_, Real{1});
    }

    void predict_sparse(const Pass<Real>& pass, Real* predictions) const {
        for (const std::uint32_t row : pass.rows) {
            for (const Real* weights = pass.x; weights < pass.x + this->dimension; weights += width_) {
                Real sum = 0;
                for_each_entry(pass.data, row, [&](std::size_t column, Real value) { sum += weights[column] * value; });
                *predictions++ = sum;
            }
        }
    }

    /// The same, and writes each row out with its zeros for `sum_dense`. With finite slopes, those change no bit.
    void predict_and_expand(const Pass<Real>& pass, RowPointers& rows, Real* predictions, Real* expanded) const {
        std::fill_n(expanded, pass.rows.size() * whole_lines(width_), 0);
        for (std::size_t at = 0; at < pass.rows.size(); ++at, expanded += whole_lines(width_)) {
            rows.values[at] = expanded;
            for (const Real* weights = pass.x; weights < pass.x + this->dimension; weights += width_) {
                Real sum = 0;
                for_each_entry(pass.data, pass.rows[at], [&](std::size_t column, Real value) {
                    sum += weights[column] * value;
                    expanded[column] = value;
                });
                *predictions++ = sum;
            }
        }
    }

    void sum_sparse(const Pass<Real>& pass, const Real* slopes) const {
        std::fill_n(pass.gradient, this->dimension, 0);
        for (const std::uint32_t row : pass.rows) {
            for (Real* sums = pass.gradient; sums < pass.gradient + this->dimension; sums += width_) {
                for_each_entry(pass.data, row, [sums, slope = *slopes++](std::size_t column, Real value) {
                    sums[column] += slope * value;
                });
            }
        }
    }

    [[nodiscard]] double squared_row_norm(const Dataset<Real>& data, std::uint32_t row) const {
        const auto bias = static_cast<Real>(width_ - features_);
        const std::size_t first = row * features_;
        if (!data.pixels.empty())
            return static_cast<Real>(kernels().sum_of_squares(&data.pixels[first], features_)) / (255 * 255) + bias;
        if (!data.is_sparse()) {
            const std::span<const Real> values(&data.values[first], features_);
            return wide_squared_norm(values, kernels<Real>().dot(values.data(), values.data(), features_) + bias);
        }
        Real sum = 0;
        for_each_entry(data, row, [&](std::size_t /*column*/, Real value) { sum += value * value; });
        return wide_squared_norm<Real>(
            {data.values.data() + data.row_starts[row], data.values.data() + data.row_starts[row + 1]}, sum);
    }

    /// A row's gradient is c ⊗ a + λx, whose squared norm is ‖c‖²‖a‖² + 2λ c·z + λ²‖x‖². Returns the factor of x.
    Real differentiate_with_norms(const Pass<Real>& pass, Real* slopes) const {
        const std::size_t count = pass.rows.size();
        Real* predictions = slopes + count * outputs_;
        std::array<double, kMaxRows> squared{};
        std::array<Real, kMaxRows> scales{};
        for (std::size_t at = 0; at < count; ++at) {
            squared[at] = squared_row_norm(pass.data, pass.rows[at]);
            const auto length = static_cast<Real>(std::sqrt(squared[at]));
            scales[at] = unit_norm_ && std::isnormal(length) ? 1 / length : 1;
            for (std::size_t k = at * outputs_; k < (at + 1) * outputs_; ++k) predictions[k] = slopes[k] *= scales[at];
        }
        differentiate_loss(loss_, pass, slopes, outputs_);
        const double l2 = pass.clip > 0 ? pass.l2 : 0;
        const double pull = l2 > 0 ? l2 * l2 * kernels<Real>().dot(pass.x, pass.x, this->dimension) : 0;
        double shrinkage = 0;
        for (std::size_t at = 0; at < count; ++at) {
            double norm = pull;
            const double row_norm = squared[at] * scales[at] * scales[at];
            const std::span<Real> own_slopes(slopes + at * outputs_, outputs_);
            // Values whose squares underflow could hide a large gradient behind a large target.
            if (pass.clip > 0 && !std::isnormal(squared[at])) std::ranges::fill(own_slopes, 0);
            for (std::size_t k = at * outputs_; k < (at + 1) * outputs_; ++k)
                norm += slopes[k] * (slopes[k] * row_norm + 2 * l2 * predictions[k]);
            // Where the terms nearly cancel, their rounding could hide a long gradient.
            if (norm < pull / 100) norm = std::max(norm, 0.0) + 1000 * std::numeric_limits<Real>::epsilon() * pull;
            const double kept = pass.weight * (pass.clip > 0 ? clipping_factor<Real>(norm, pass.clip) : 1);
            for (Real& slope : own_slopes) slope = kept != 0 ? slope * (static_cast<Real>(kept) * scales[at]) : 0;
            shrinkage += kept * l2;
        }
        return static_cast<Real>(shrinkage);
    }

    Loss loss_;
    std::size_t outputs_;
    std::size_t features_;
    std::size_t width_;  ///< with the bias
    std::uint32_t first_column_;
    bool unit_norm_;
    bool sums_densely_;  ///< sparse rows are short and full enough that vectors beat a loop over their entries
};

}  // namespace

template <class Real>
std::unique_ptr<Predictor<Real>> make_linear(const Settings& problem, const Data<Real>& data, Loss loss,
                                             std::size_t outputs) {
    return std::make_unique<Linear<Real>>(problem, data, loss, outputs);
}

template std::unique_ptr<Predictor<float>> make_linear(const Settings&, const Data<float>&, Loss, std::size_t);
template std::unique_ptr<Predictor<double>> make_linear(const Settings&, const Data<double>&, Loss, std::size_t);

}  // namespace hearsay
