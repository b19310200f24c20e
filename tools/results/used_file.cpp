#include "tools/results/used_file.hpp"

#include "sim/config/limits.hpp"
#include "sim/config/units.hpp"
#include "sim/io/inputs.hpp"
#include "sim/numeric/hash.hpp"

namespace hearsay {

std::vector<UsedFile> UsedFile::listed_in(const Json& inputs, const std::filesystem::path& folder) {
    const Json parts = inputs.value("parts", Json::object());
    std::vector<UsedFile> files;
    for (const auto& [path, hash] : inputs.at("files").items()) {
        const auto part = parts.contains(path) ? std::optional(FilePart::from_json(parts[path])) : std::nullopt;
        files.push_back({path, folder / path, hash, part});
    }
    return files;
}

// A run hashes most files after decompression, and archives of arrays as they are.
bool UsedFile::is_unchanged() const {
    return hex(hash_text(read_file(file, limits::data_bytes()))) == hash ||
           hex(hash_text(read_decompressed(file))) == hash;
}

std::string UsedFile::used_bytes() const {
    const bool is_archive = part && !part->members.empty();
    std::string bytes = is_archive ? read_file(file, limits::data_bytes()) : read_decompressed(file);
    return part ? part->excerpt(std::move(bytes), file) : std::move(bytes);
}

}  // namespace hearsay
