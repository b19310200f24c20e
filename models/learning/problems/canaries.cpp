#include <algorithm>
#include <limits>

#include "models/learning/problems/preparation.hpp"

namespace hearsay {
namespace {

template <class Real>
std::size_t rarest_feature(const Dataset<Real>& rows) {
    std::vector<std::size_t> uses(rows.features());
    for (std::size_t at = 0; at < rows.pixels.size(); ++at) uses[at % uses.size()] += rows.pixels[at] != 0 ? 1 : 0;
    for (std::size_t at = 0; at < rows.values.size(); ++at) {
        const std::size_t feature = rows.is_sparse() ? rows.columns[at] - rows.first_column : at % uses.size();
        if (feature < uses.size() && rows.values[at] != 0) ++uses[feature];
    }
    return static_cast<std::size_t>(std::ranges::min_element(uses) - uses.begin());
}

/// Values of `size` with alternating signs; a rare canary has only one of them.
template <class Real>
std::vector<Real> canary_features(const Dataset<Real>& rows, Canary canary) {
    constexpr Real kLarge = 1000;
    const Real size = canary == Canary::overflowing ? std::numeric_limits<Real>::max() : kLarge;
    std::vector<Real> features(rows.features());
    if (canary == Canary::rare) {
        features[rarest_feature(rows)] = size;
        return features;
    }
    for (std::size_t at = 0; at < features.size(); ++at) features[at] = at % 2 == 0 ? size : -size;
    return features;
}

template <class Real>
Dataset<Real> first_rows_of(const Dataset<Real>& rows, std::size_t count) {
    const auto front = []<class Value>(const std::vector<Value>& all, std::size_t size) {
        return std::vector<Value>(all.data(), all.data() + std::min(size, all.size()));
    };
    const std::size_t values = rows.is_sparse() ? rows.row_starts[count] : count * rows.features();
    return {.shape = rows.shape,
            .pixels = front(rows.pixels, values),
            .values = front(rows.values, values),
            .row_starts = front(rows.row_starts, count + 1),
            .columns = front(rows.columns, values),
            .first_column = rows.first_column,
            .labels = front(rows.labels, count)};
}

}  // namespace

template <class Real>
std::shared_ptr<const Dataset<Real>> with_canary(const Dataset<Real>& rows, std::size_t count, Canary canary) {
    const bool has_pixels = !rows.pixels.empty();
    if (has_pixels && canary == Canary::overflowing) return nullptr;
    if (!rows.layout.inputs.empty() || !rows.label_table.empty()) return nullptr;  // it might be no valid token
    auto copy = std::make_shared<Dataset<Real>>(first_rows_of(rows, count));
    const std::vector<Real> features = canary_features(*copy, canary);
    copy->labels.push_back(rows.labels[0]);
    for (std::uint32_t at = 0; at < features.size(); ++at) {
        if (has_pixels) {
            copy->pixels.push_back(features[at] != 0 ? 255 : 0);
        } else if (!rows.is_sparse() || features[at] != 0) {
            copy->values.push_back(features[at]);
            if (rows.is_sparse()) copy->columns.push_back(rows.first_column + at);
        }
    }
    if (rows.is_sparse()) copy->row_starts.push_back(copy->values.size());
    return copy;
}

template std::shared_ptr<const Dataset<float>> with_canary(const Dataset<float>&, std::size_t, Canary);
template std::shared_ptr<const Dataset<double>> with_canary(const Dataset<double>&, std::size_t, Canary);

}  // namespace hearsay
