#include "tools/results/used_file.hpp"

#include <fstream>
#include <map>

#include "sim/base/interruption.hpp"
#include "sim/config/limits.hpp"
#include "sim/config/units.hpp"
#include "sim/io/inputs.hpp"
#include "sim/numeric/hash.hpp"

namespace hearsay {
namespace {

std::string hash_contents(const std::string& path) {
    std::ifstream file(path, std::ios::binary);
    std::string piece(1U << 20U, '\0');
    std::uint64_t hash = 0;
    while (const std::streamsize count = file.read(piece.data(), std::ssize(piece)).gcount()) {
        check_interruption();
        hash = hash_words({hash, hash_text({piece.data(), static_cast<std::size_t>(count)})});
    }
    return hex(hash);
}

/// Every run may read the same large file, so its hash is cached by size and modification time.
std::string hash_file(const std::string& path) {
    using Version = std::tuple<std::filesystem::path, std::uintmax_t, std::filesystem::file_time_type>;
    constexpr std::uintmax_t kSmallFile = 1U << 20U;
    thread_local std::map<Version, std::string> known;
    std::error_code error;
    const std::uintmax_t size = std::filesystem::file_size(path, error);
    if (error) return "";
    if (size < kSmallFile) return hash_contents(path);
    const Version version{std::filesystem::absolute(path), size, std::filesystem::last_write_time(path, error)};
    if (!known.contains(version)) known[version] = hash_contents(path);
    return known[version];
}

}  // namespace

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

Json hash_files(const Lines& paths) {
    std::map<std::string, std::string> hashes;
    for (const std::string& path : paths) hashes[path] = hash_file(path);
    return Json::object_t(hashes.begin(), hashes.end());
}

std::optional<std::string> find_changed_file(const Json& hashes) {
    for (const auto& [path, hash] : hashes.items()) {
        if (hash != hash_file(path)) return path;
    }
    return std::nullopt;
}

}  // namespace hearsay
