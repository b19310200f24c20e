#pragma once

#include <cstddef>
#include <functional>
#include <numeric>
#include <string>
#include <vector>

namespace hearsay {

/// One array of a model's parameters, stored row by row.
struct Tensor {
    [[nodiscard]] std::size_t size() const {
        return std::accumulate(axes.begin(), axes.end(), std::size_t{1}, std::multiplies());
    }
    /// As a matrix, it has its first axis as rows, and all others as columns.
    [[nodiscard]] std::size_t rows() const { return axes.empty() ? 1 : axes[0]; }
    [[nodiscard]] std::size_t columns() const { return size() / rows(); }
    [[nodiscard]] bool is_matrix() const { return rows() > 1 && columns() > 1; }

    std::string name;
    std::vector<std::size_t> axes;
    std::size_t offset = 0;  ///< in the model's vector
};

/// How a model's vector divides into tensors.
struct ModelShape {
    static ModelShape flat(std::size_t dimension) { return {dimension, {{"x", {dimension}}}}; }

    void add(std::string name, std::vector<std::size_t> axes) {
        Tensor tensor{std::move(name), std::move(axes), dimension};
        dimension += tensor.size();
        if (tensor.size() > 0) tensors.push_back(std::move(tensor));
    }

    std::size_t dimension = 0;
    std::vector<Tensor> tensors{};
    bool is_layer = false;  ///< it is one tensor of a larger model
};

}  // namespace hearsay
