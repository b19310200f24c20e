#include "sim/io/inputs.hpp"

#include <fmt/format.h>
#include <zlib.h>

#include <algorithm>
#include <filesystem>
#include <fstream>

#include "sim/base/interruption.hpp"
#include "sim/config/limits.hpp"
#include "sim/config/units.hpp"
#include "sim/io/archives.hpp"
#include "sim/numeric/hash.hpp"

namespace hearsay {
namespace {

std::size_t checked_size(const std::string& path, std::size_t limit) {
    std::error_code error;
    const std::size_t size = std::filesystem::file_size(path, error);
    if (error) throw InputError(fmt::format("{}: cannot be read ({}): check the path", path, error.message()));
    if (size > limit)
        throw InputError(fmt::format("{}: {} bytes exceeds the limit of {} MiB", path, size, limit >> 20U));
    return size;
}

}  // namespace

// zlib passes a plain file through as it is.
std::string read_decompressed(const std::string& path) {
    constexpr std::size_t kStep = 1U << 20U;
    const std::size_t limit = limits::unpacked_bytes(checked_size(path, limits::data_bytes()));
    const std::unique_ptr<gzFile_s, int (*)(gzFile)> file(gzopen(path.c_str(), "rb"), gzclose);
    if (!file) throw InputError(fmt::format("{}: cannot be opened: check its permissions", path));
    gzbuffer(file.get(), kStep / 4);
    std::string bytes;
    for (int count = 1; count > 0;) {
        const std::size_t size = bytes.size();
        if (size > limit)
            throw InputError(fmt::format("{}: decompresses to more than its limit of {} MiB", path, limit >> 20U));
        check_interruption();
        bytes.resize(size + kStep);
        count = gzread(file.get(), &bytes[size], kStep);
        bytes.resize(size + static_cast<std::size_t>(std::max(count, 0)));
        // Checked after every read, since zlib 1.3.2 clears a truncation error at the next one.
        int error = Z_OK;
        gzerror(file.get(), &error);
        if (error != Z_OK)
            throw InputError(fmt::format("{}: the gzip data is cut off or damaged: download it again", path));
    }
    return is_packed(bytes) ? unpack_one(bytes, path) : std::move(bytes);
}

std::string read_file(const std::string& path, std::size_t limit) {
    std::string bytes(checked_size(path, limit), '\0');
    if (!std::ifstream(path, std::ios::binary).read(bytes.data(), static_cast<std::streamsize>(bytes.size()))) {
        throw InputError(fmt::format("{}: cannot be read: check its permissions", path));
    }
    return bytes;
}

std::string Inputs::locate(const std::string& path) const {
    if (const auto copy = store_.copies.find(path); copy != store_.copies.end()) return copy->second;
    std::error_code ignored;
    const std::filesystem::path given(path);
    for (const auto& tail : {given.parent_path().filename() / given.filename(), given.filename()}) {
        const auto moved = store_.other_folder / tail;
        if (!store_.other_folder.empty() && std::filesystem::exists(moved, ignored)) return moved;
    }
    return path;
}

std::optional<std::string> Inputs::find_copied(std::string_view tail) const {
    for (const auto& [path, copy] : store_.copies) {
        if (path.ends_with(tail)) return path;
    }
    return std::nullopt;
}

std::string Inputs::read_raw(const Settings& key, const std::string& path) {
    const auto given = store_.memory.find(path);
    const auto read_from_disk = [&] { return read_file(locate(path), limits::data_bytes()); };
    std::string bytes = given != store_.memory.end() ? given->second : blaming(key, read_from_disk);
    note({path, hash_text(bytes)});
    return bytes;
}

std::string Inputs::read(const Settings& key, const std::string& path) {
    if (path.starts_with(kMemoryPrefix)) return read_raw(key, path);
    std::string bytes = blaming(key, [&] { return read_decompressed(locate(path)); });
    const std::string start = lower_case(trim(std::string_view(bytes).substr(0, 256)));
    if (start.starts_with("<!doctype html") || start.starts_with("<html")) {
        key.fail(fmt::format("{}: this is a web page, not the data: download the file itself", path));
    }
    note({path, hash_text(bytes)});
    return bytes;
}

void Inputs::note(const InputFile& file) {
    latest_ = static_cast<std::size_t>(std::ranges::find(used_, file.path, &InputFile::path) - used_.begin());
    if (latest_ == used_.size()) {
        before_latest_.reset();
        used_.push_back(file);
    } else {
        before_latest_ = used_[latest_];
        used_[latest_].part = unite(used_[latest_].part, file.part);
    }
}

void Inputs::narrow_to(const std::optional<FilePart>& part) {
    used_.at(latest_).part = before_latest_ ? unite(before_latest_->part, part) : part;
}

void Inputs::note_reading(const std::string& reading) {
    if (std::ranges::find(readings_, reading) == readings_.end()) readings_.push_back(reading);
}

// Results are the same on every machine, so the file's folder is left out.
void Inputs::report(const std::string& path, std::string_view contents) {
    const std::string file = std::filesystem::path(path).filename();
    note_reading(fmt::format("Read {}: {}.", path.starts_with(kMemoryPrefix) ? "the given array" : file, contents));
}

std::shared_ptr<const void> Inputs::shared_erased(const std::string& name,
                                                  const std::function<std::shared_ptr<const void>()>& load) {
    const std::lock_guard lock(store_.mutex);
    auto found = store_.loaded.find(name);
    if (found == store_.loaded.end()) {
        std::vector<InputFile> earlier_files = std::exchange(used_, {});
        Lines earlier_readings = std::exchange(readings_, {});
        InputStore::Loaded loaded{load(), std::exchange(used_, earlier_files),
                                  std::exchange(readings_, earlier_readings)};
        found = store_.loaded.emplace(name, std::move(loaded)).first;
    }
    for (const InputFile& file : found->second.files) note(file);
    for (const std::string& reading : found->second.readings) note_reading(reading);
    return found->second.value;
}

}  // namespace hearsay
