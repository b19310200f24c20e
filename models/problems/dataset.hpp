#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "sim/config/run_context.hpp"

namespace hearsay {

struct ImageShape {
    std::size_t channels = 1;
    std::size_t height = 1;
    std::size_t width = 1;

    [[nodiscard]] std::size_t size() const { return channels * height * width; }
};

/// Rows of features and their labels, in one of three forms: pixels, dense values, or sparse values.
template <class Real>
struct Dataset {
    ImageShape shape;  ///< 1 × 1 × features, unless the rows are images
    std::vector<std::uint8_t> pixels{};
    std::vector<Real> values{};
    std::vector<std::size_t> row_starts{};  ///< empty unless sparse
    std::vector<std::uint32_t> columns{};   ///< as the file numbers them
    std::uint32_t first_column = 0;
    Numbers labels{};
    Lines feature_names{};  ///< from a table's header, in lower case
    Lines label_names{};    ///< if the file's labels are words: sorted, and `labels` index them

    [[nodiscard]] std::size_t rows() const { return labels.size(); }
    [[nodiscard]] std::size_t features() const { return shape.size(); }
    [[nodiscard]] bool is_sparse() const { return !row_starts.empty(); }
};

/// What a scenario's `data` names.
template <class Real>
struct Data {
    std::shared_ptr<const Dataset<Real>> train;
    std::shared_ptr<const Dataset<Real>> test{};
    std::size_t rows = 0;  ///< of `train`, that are used
    /// Published constants, by which a neural net standardises pixels.
    double mean = 0;
    double deviation = 1;
};

template <class Real>
constexpr Kind<Data<Real>(const Settings&, RunContext&)> kData{"data"};

void add_data_sources(Registry& registry);

}  // namespace hearsay
