#pragma once

#include <filesystem>
#include <optional>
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

// The files that users' scripts open themselves. They are known only once a run has read them.

/// An object with the hash of each file, by path. A file that is missing has an empty hash.
Json hash_files(const Lines& paths);

/// The path of a file in `hashes` whose contents have changed.
std::optional<std::string> find_changed_file(const Json& hashes);

}  // namespace hearsay
