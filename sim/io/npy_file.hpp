#pragma once

#include <filesystem>
#include <functional>
#include <span>

#include "sim/config/json.hpp"

namespace hearsay {

/// An array too large for JSON, stored as a NumPy file of float64 in a run's folder.
struct NpyFile {
    using RowSource = std::function<std::span<const double>(std::size_t row)>;

    /// `shape` is {columns} or {rows, columns}.
    static NpyFile write(const std::filesystem::path& path, std::vector<std::size_t> shape, const RowSource& row);
    /// Gives `use` each row. False if the file is missing, or is not what was written.
    [[nodiscard]] bool read(const std::filesystem::path& path,
                            const std::function<void(std::span<const double>)>& use) const;

    std::vector<std::size_t> shape;
    std::string hash;
};

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(NpyFile, shape, hash)

}  // namespace hearsay
