#pragma once

#include <filesystem>
#include <vector>

#include "sim/io/file_part.hpp"

namespace hearsay {

/// A data file that a stored study has read.
struct UsedFile {
    /// The files that a study's inputs list by path.
    static std::vector<UsedFile> listed_in(const Json& inputs, const std::filesystem::path& folder);

    [[nodiscard]] bool is_unchanged() const;
    /// The file's contents, without the columns or arrays that the study did not use.
    [[nodiscard]] std::string used_bytes() const;

    std::string listed_path;  ///< relative to the result folder
    std::filesystem::path file;
    std::string hash;
    std::optional<FilePart> part;  ///< empty if all of it was used
};

}  // namespace hearsay
