#pragma once

#include <map>
#include <memory>
#include <numeric>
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

/// One array in each row.
struct Field {
    enum class Type : std::uint8_t { real, integer, boolean };

    [[nodiscard]] std::size_t size() const {
        return std::accumulate(axes.begin(), axes.end(), std::size_t{1}, std::multiplies());
    }
    friend bool operator==(const Field&, const Field&) = default;

    std::string name{};  ///< empty if the model takes it by position
    std::vector<std::size_t> axes{};
    Type type = Type::real;
};

/// What a model in Python needs to get the rows as they were given.
struct RowLayout {
    std::vector<Field> inputs{};  ///< into which the features divide; empty unless they were given as `tensors`
    Field label{};
    bool has_integer_features = false;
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
    std::vector<std::uint32_t> owners{};  ///< by row, if the file names owners
    Lines owner_names{};                  ///< indexed by `owners`
    Lines feature_names{};                ///< from a table's header, in lower case
    Lines label_names{};                  ///< sorted text labels, indexed by `labels`; or empty
    /// The sorted categories of each categorical column; its values index them.
    std::map<std::size_t, Lines> categories{};
    bool has_gaps = false;                ///< NaN marks a missing value
    std::optional<FilePart> used_part{};  ///< set only for tables
    Lines remarks{};                      ///< notes on how the file was read
    RowLayout layout{};
    std::vector<Real> label_table{};  ///< if each row has several labels; `labels` is then all 0

    [[nodiscard]] std::size_t rows() const { return labels.size(); }
    [[nodiscard]] std::size_t features() const { return shape.size(); }
    [[nodiscard]] std::span<const Real> labels_of(std::size_t row) const {
        return std::span(label_table).subspan(row * layout.label.size(), layout.label.size());
    }
    [[nodiscard]] bool is_sparse() const { return !row_starts.empty(); }
};

/// A copy of these rows, with their features and labels.
template <class Real>
Dataset<Real> select_rows(const Dataset<Real>& all, std::span<const std::uint32_t> rows);

/// What a scenario's `data` names.
template <class Real>
struct Data {
    std::shared_ptr<const Dataset<Real>> train;
    std::shared_ptr<const Dataset<Real>> test{};
    std::size_t rows = 0;  ///< how many rows of `train` are used
    /// Published constants, by which a neural net standardises pixels.
    double mean = 0;
    double deviation = 1;
    bool is_published = false;  ///< so its shape and classes are known without its rows
    std::size_t test_rows = 0;
    std::string file{};  ///< for the run's notes; empty if the rows were generated
    std::string test_file{};
    Lines inferred{};  ///< properties inferred from the rows that affect the model, such as "number of features"
};

/// The index of each name in `known`: by exact match, or else ignoring case.
std::vector<std::optional<std::size_t>> match_names(const Lines& names, const Lines& known);

template <class Real>
constexpr Kind<Data<Real>(const Settings&, RunContext&)> kData{"data"};

}  // namespace hearsay
