#include "models/data/array_rows.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <limits>

namespace hearsay {
namespace {

Field field_of(std::string name, const Array& array) {
    return {std::move(name), {array.shape.begin() + 1, array.shape.end()}, array.type};
}

ImageShape image_shape(const std::vector<std::size_t>& axes) {
    ImageShape shape;
    if (axes.size() > 1) shape.width = axes.back();
    if (axes.size() > 2) shape.height = axes[axes.size() - 2];
    if (axes.size() > 3) shape.channels = axes[1];
    return shape;
}

template <class Real>
bool has_exact_integers(const Array& array) {
    const auto is_exact = [](double value) { return static_cast<Real>(value) == value; };
    return array.type == Field::Type::integer && std::ranges::all_of(array.numbers, is_exact);
}

template <class Real>
void require_exact_integers(const Settings& blame, const Array& array) {
    if (array.type == Field::Type::integer && !has_exact_integers<Real>(array))
        blame.fail(R"(has integers above 2^24, which float32 would round: set "precision" to "float64")");
}

template <class Real>
void set_labels(const Settings& blame, std::size_t rows, const Array& labels, Dataset<Real>& data) {
    const std::size_t count = labels.bytes.size() + labels.numbers.size();
    if (count == rows) {
        data.labels = labels.bytes.empty() ? labels.numbers : Numbers(labels.bytes.begin(), labels.bytes.end());
        data.layout.label.type = labels.type;
        return;
    }
    if (labels.shape[0] != rows)
        blame.fail(fmt::format("there are {} rows but {} labels: give one label for each row", rows, labels.shape[0]));
    require_exact_integers<Real>(blame, labels);
    data.labels.resize(rows);
    data.layout.label = field_of("", labels);
    data.label_table.assign(labels.bytes.begin(), labels.bytes.end());
    data.label_table.insert(data.label_table.end(), labels.numbers.begin(), labels.numbers.end());
}

}  // namespace

template <class Real>
Dataset<Real> join_arrays(const Settings& blame, Array features, const Array& labels, bool bytes_are_pixels) {
    const std::vector<std::size_t>& axes = features.shape;
    if (axes.size() > 4) blame.fail("expected features of 1 to 4 axes: reshape them");
    if (axes.size() == 4 && axes[3] <= 4 && axes[1] > 4)
        blame.fail("the images have their channels last: save them with transpose(0, 3, 1, 2)");
    Dataset<Real> data{image_shape(axes)};
    set_labels(blame, axes[0], labels, data);
    if (bytes_are_pixels) data.pixels.swap(features.bytes);
    data.layout.has_integer_features = data.pixels.empty() && has_exact_integers<Real>(features);
    data.values.assign(features.bytes.begin(), features.bytes.end());
    data.values.insert(data.values.end(), features.numbers.begin(), features.numbers.end());
    return data;
}

template <class Real>
Dataset<Real> join_tensors(const Settings& blame, const std::vector<std::pair<std::string, Array>>& inputs,
                           const Array& labels) {
    const std::vector<std::size_t>& axes = inputs.at(0).second.shape;
    Dataset<Real> data{{.width = 0}};
    set_labels(blame, axes[0], labels, data);
    if (labels.shape[0] == axes[0]) data.layout.label = field_of("", labels);
    for (const auto& [name, array] : inputs) {
        if (array.shape[0] != axes[0])
            blame.fail(fmt::format("its inputs have {} and {} rows: give all inputs the same number of rows", axes[0],
                                   array.shape[0]));
        require_exact_integers<Real>(blame, array);
        data.shape.width += data.layout.inputs.emplace_back(field_of(name, array)).size();
    }
    if (inputs.size() == 1 && axes.size() <= 4) data.shape = image_shape(axes);
    data.values.reserve(data.rows() * data.features());
    for (std::size_t row = 0; row < data.rows(); ++row) {
        for (const auto& [name, array] : inputs) {
            const std::size_t length = array.values_per_row();
            for (std::size_t at = row * length; at < (row + 1) * length; ++at)
                data.values.push_back(static_cast<Real>(array.at(at)));
        }
    }
    return data;
}

template Dataset<float> join_arrays(const Settings&, Array, const Array&, bool);
template Dataset<double> join_arrays(const Settings&, Array, const Array&, bool);
template Dataset<float> join_tensors(const Settings&, const std::vector<std::pair<std::string, Array>>&, const Array&);
template Dataset<double> join_tensors(const Settings&, const std::vector<std::pair<std::string, Array>>&, const Array&);

}  // namespace hearsay
