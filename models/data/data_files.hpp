#pragma once

#include <array>
#include <string_view>
#include <variant>

#include "models/data/dataset.hpp"
#include "sim/io/text_table.hpp"

// Parsers of data files. `file` is the name used in errors.
namespace hearsay {

[[noreturn]] void refuse_file(const std::string& file, std::string_view message);

/// An array of numbers in row-major order; unsigned bytes stay bytes.
struct Array {
    std::vector<std::size_t> shape;
    std::vector<std::uint8_t> bytes{};
    Numbers numbers{};
    Field::Type type = Field::Type::real;

    [[nodiscard]] std::size_t values_per_row() const { return (bytes.size() + numbers.size()) / shape[0]; }
    [[nodiscard]] double at(std::size_t place) const { return bytes.empty() ? numbers[place] : bytes[place]; }
};

Array parse_idx(std::string_view bytes, const std::string& file);
Array parse_npy(std::string_view bytes, const std::string& file);

/// A scenario's choice of the two arrays in an .npz file: the features, and then the labels.
struct ArrayRequest {
    std::array<std::string, 2> given{};      ///< empty if not specified
    std::array<std::string, 2> inherited{};  ///< tried where the file has no array for the test split
    bool wants_test_split = false;
};

/// Chooses the feature and label arrays, by common names where none is given. A name is empty if it is ambiguous.
std::array<std::string, 2> choose_arrays(const Lines& names, const ArrayRequest& request);

/// Appends a CIFAR-10 batch: a label and 3 × 32 × 32 pixels a record.
template <class Real>
void append_cifar(std::string_view bytes, const std::string& file, Dataset<Real>& dataset);

template <class Real>
Dataset<Real> parse_libsvm(std::string_view text, const std::string& file);

/// Appends a JSON file in LEAF's format. Users with one name in several files are one owner.
template <class Real>
void append_leaf(std::string_view text, const std::string& file, std::map<std::string, std::uint32_t>& users,
                 Dataset<Real>& dataset);

/// A column's name, or its number; negative numbers count from the end.
using ColumnChoice = std::variant<std::string, long>;

/// How to handle a row with a missing value. `mean` leaves NaN in its place.
enum class Missing : std::uint8_t { refuse, drop, mean };

struct CsvOptions {
    std::optional<ColumnChoice> label{};  ///< by default a column with a name such as "label", or else the last
    std::optional<std::vector<ColumnChoice>> ignored{};
    std::vector<ColumnChoice> features{};  ///< all other columns, if empty
    std::vector<ColumnChoice> categorical{};
    std::optional<ColumnChoice> owner{};  ///< the column that names each row's owner
    bool is_test_data = false;  ///< so it may lack the owners and the ignored columns, if they are chosen by name
    Lines classes{};            ///< declared text labels
    Missing missing = Missing::refuse;
    TableFormat format{};
};

template <class Real>
Dataset<Real> parse_csv(std::string_view text, const std::string& file, const CsvOptions& options = {});

}  // namespace hearsay
