#include "models/learning/problems/predictor.hpp"

#include <algorithm>

#include "models/learning/problems/clipping.hpp"

namespace hearsay {
namespace {

/// As std::max_element, but without a branch to mispredict.
template <class Real>
std::size_t place_of_largest(const Real* values, std::size_t count) {
    std::size_t place = 0;
    Real largest = values[0];
    for (std::size_t k = 1; k < count; ++k) {
        place = std::max(place, k * static_cast<std::size_t>(largest < values[k]));
        largest = std::max(largest, values[k]);
    }
    return place;
}

template <class Real>
void differentiate_cross_entropy(const Pass<Real>& pass, Real* logits, std::size_t classes) {
    for (std::size_t at = 0; at < pass.rows.size(); ++at) {
        Real* row = logits + at * classes;
        Real largest = row[0];
        for (std::size_t k = 1; k < classes; ++k) largest = std::max(largest, row[k]);
        for (std::size_t k = 0; k < classes; ++k) row[k] -= largest;
        if (pass.score == nullptr) continue;
        const auto label = static_cast<std::size_t>(pass.targets[pass.rows[at]]);
        pass.score->correct += static_cast<double>(place_of_largest(row, classes) == label);
        pass.score->loss -= row[label];
    }
    kernels<Real>().exp(logits, pass.rows.size() * classes);
    for (std::size_t at = 0; at < pass.rows.size(); ++at) {
        Real* row = logits + at * classes;
        Real sum = 0;
        for (std::size_t k = 0; k < classes; ++k) sum += row[k];
        if (pass.score != nullptr) pass.score->loss += portable::log(sum);
        const Real inverse = 1 / sum;
        for (std::size_t k = 0; k < classes; ++k) row[k] *= inverse;
        row[static_cast<std::size_t>(pass.targets[pass.rows[at]])] -= 1;
    }
}

// With m = y·z and e = exp(−|m|), the loss is max(−m, 0) + ln(1 + e), which cannot overflow.
template <class Real>
void differentiate_logistic(const Pass<Real>& pass, Real* predictions) {
    std::array<Real, 128> small;
    for (std::size_t at = 0; at < pass.rows.size(); ++at) small.at(at) = -std::abs(predictions[at]);
    kernels<Real>().exp(small.data(), pass.rows.size());
    for (std::size_t at = 0; at < pass.rows.size(); ++at) {
        const Real y = pass.targets[pass.rows[at]];
        const Real margin = y * predictions[at];
        if (pass.score != nullptr) {
            pass.score->loss += std::max<double>(-margin, 0) + portable::log(1.0 + small[at]);
            pass.score->correct += (predictions[at] > 0) == (y > 0) ? 1 : 0;
        }
        predictions[at] = -y * std::max<Real>(small[at], margin < 0 ? 1 : 0) / (1 + small[at]);
    }
}

}  // namespace

template <class Real>
void differentiate_loss(Loss loss, const Pass<Real>& pass, Real* predictions, std::size_t outputs) {
    if (loss == Loss::cross_entropy) return differentiate_cross_entropy(pass, predictions, outputs);
    if (loss == Loss::logistic) return differentiate_logistic(pass, predictions);
    for (std::size_t at = 0; at < pass.rows.size(); ++at) {
        predictions[at] -= pass.targets[pass.rows[at]];
        if (pass.score != nullptr) pass.score->loss += static_cast<double>(predictions[at]) * predictions[at] / 2;
    }
}

template <class Real>
void load_row(const Dataset<Real>& data, std::uint32_t row, std::uint32_t first_column, std::span<Real> features,
              Real gain, Real offset) {
    if (!data.pixels.empty()) {
        kernels<Real>().widen(features.data(), gain / 255, &data.pixels[row * features.size()], offset,
                              features.size());
    } else if (!data.is_sparse()) {
        std::copy_n(&data.values[row * features.size()], features.size(), features.begin());
    } else {
        std::ranges::fill(features, 0);
        for (std::size_t at = data.row_starts[row]; at < data.row_starts[row + 1]; ++at) {
            if (const std::uint32_t column = data.columns[at] - first_column; column < features.size())
                features[column] = data.values[at];
        }
    }
}

template <class Real>
void Predictor<Real>::add_run(const Pass<Real>& pass, ProblemScratch<Real>& scratch) const {
    Pass<Real> apart = pass;
    apart.gradient = scratch.buffer(0, dimension);
    run(apart, scratch);
    kernels<Real>().add_scaled(pass.gradient, 1, apart.gradient, dimension);
}

template <class Real>
void Predictor<Real>::clip_row_by_row(const Pass<Real>& pass, ProblemScratch<Real>& scratch) const {
    Real* own = scratch.buffer(kFirstSlot, dimension);
    std::fill_n(pass.gradient, dimension, 0);
    for (const std::uint32_t& row : pass.rows) {
        Pass<Real> single{pass.data, pass.targets, {&row, 1}, pass.x, own};
        single.query = pass.query;
        run(single, scratch);
        kernels<Real>().add_scaled(own, static_cast<Real>(pass.l2), pass.x, dimension);
        const double kept = clipping_factor<Real>({own, dimension}, pass.clip);
        if (kept > 0) kernels<Real>().add_scaled(pass.gradient, static_cast<Real>(kept) * pass.weight, own, dimension);
    }
}

template <class Real>
NetInput<Real>::NetInput(const Settings& problem, const Data<Real>& data)
    : shape(data.train->shape),
      first_column_(data.train->first_column),
      gain_(static_cast<Real>(1 / data.deviation)),
      offset_(static_cast<Real>(-data.mean / data.deviation)),
      unit_norm_(problem["unit_norm"].flag()) {}

template <class Real>
void NetInput<Real>::load(const Dataset<Real>& data, std::span<const std::uint32_t> rows, Real* features) const {
    for (std::size_t at = 0; at < rows.size(); ++at) {
        if (at + kRowsAhead < rows.size()) prefetch_pixels(data, rows[at + kRowsAhead]);
        const std::span values(features + at * shape.size(), shape.size());
        load_row(data, rows[at], first_column_, values, gain_, offset_);
        if (!unit_norm_) continue;
        const auto norm = static_cast<Real>(std::sqrt(wide_squared_norm<Real>(values)));
        if (norm > 0) kernels<Real>().scale(values.data(), 1 / norm, values.data(), values.size());
    }
}

template class Predictor<float>;
template class Predictor<double>;
template class NetInput<float>;
template class NetInput<double>;
template void differentiate_loss(Loss, const Pass<float>&, float*, std::size_t);
template void differentiate_loss(Loss, const Pass<double>&, double*, std::size_t);
template void load_row(const Dataset<float>&, std::uint32_t, std::uint32_t, std::span<float>, float, float);
template void load_row(const Dataset<double>&, std::uint32_t, std::uint32_t, std::span<double>, double, double);

}  // namespace hearsay
