#pragma once

#include <filesystem>
#include <vector>

#include "sim/io/file_part.hpp"

namespace hearsay {

/// A data file that a stored study has read.
struct UsedFile {
    /// Those that the recipe of a result folder names by their paths.
    static std::vector<UsedFile> listed_in(const Json& recipe, const std::filesystem::path& folder);

    [[nodiscard]] bool is_unchanged() const;
    /// What a reader sees of the file, without the columns or arrays that the study left alone.
    [[nodiscard]] std::string used_bytes() const;

    std::string listed_path;  ///< from the result folder
    std::filesystem::path file;
    std::string hash;
    std::optional<FilePart> part;  ///< empty if all of it was used
};

}  // namespace hearsay
