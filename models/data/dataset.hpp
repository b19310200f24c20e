#pragma once

#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "sim/run/run_context.hpp"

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
    std::vector<std::uint32_t> owners{};  ///< by row, if the file says whose each is
    Lines owner_names{};                  ///< which those index
    Lines feature_names{};                ///< from a table's header, in lower case
    Lines label_names{};                  ///< if the file's labels are words: sorted, and `labels` index them
    /// The sorted words of each column that holds words; its values index them.
    std::map<std::size_t, Lines> categories{};
    bool has_gaps = false;                ///< NaN stands for a missing value
    std::optional<FilePart> used_part{};  ///< of a table
    Lines remarks{};                      ///< on how the file was read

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
    bool is_published = false;  ///< so its shape and classes are known without its rows
    std::size_t test_rows = 0;
    std::string file{};  ///< that the run says it has read; empty if the rows were drawn
    std::string test_file{};
    Lines inferred{};  ///< what was taken from the rows and shows in the model, such as "number of features"
};

/// Where each name stands among the known ones: as it is written, or else in another letter case.
std::vector<std::optional<std::size_t>> match_names(const Lines& names, const Lines& known);

template <class Real>
constexpr Kind<Data<Real>(const Settings&, RunContext&)> kData{"data"};

void add_data_sources(Registry& registry);

}  // namespace hearsay
