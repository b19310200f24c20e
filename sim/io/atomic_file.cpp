#include "sim/io/atomic_file.hpp"

#include <cerrno>
#include <cstdlib>
#include <random>

#include <fmt/format.h>

#include "sim/base/error.hpp"

namespace hearsay {
namespace {

[[noreturn]] void fail_to_write(const std::filesystem::path& path, std::error_code error) {
    throw InputError(fmt::format("{}: cannot be written ({}): free some space, or choose another folder", path.string(),
                                 error.message()));
}

/// Shards on other machines may write the same file at the same moment.
std::string partial_suffix() {
    static const std::string suffix = fmt::format(".{:08x}.partial", std::random_device()());
    return suffix;
}

}  // namespace

AtomicFile::AtomicFile(std::filesystem::path path)
    : path_(std::move(path)), partial_(path_.string() + partial_suffix()), stream_(partial_, std::ios::binary) {
    check();
}

AtomicFile::~AtomicFile() {
    std::error_code ignored;
    if (!partial_.empty()) std::filesystem::remove(partial_, ignored);
}

void AtomicFile::check() {
    if (!stream_) fail_to_write(path_, {errno, std::generic_category()});
}

void AtomicFile::write(std::string_view bytes) {
    stream_.write(bytes.data(), static_cast<std::streamsize>(bytes.size()));
    check();
}

void AtomicFile::commit() {
    stream_.close();
    check();
    std::error_code error;
    std::filesystem::rename(partial_, path_, error);
    if (error) fail_to_write(path_, error);
    partial_.clear();
}

bool AtomicFile::commit_if_new() {
    stream_.flush();
    check();
    std::error_code error;
    std::filesystem::create_hard_link(partial_, path_, error);
    if (!error) return true;
    if (std::filesystem::exists(path_, error)) return false;
    commit();  // the file system has no hard links
    return true;
}

void write_file(const std::filesystem::path& path, std::string_view bytes) {
    AtomicFile file(path);
    file.write(bytes);
    file.commit();
}

void make_folder(const std::filesystem::path& path) {
    std::error_code error;
    std::filesystem::create_directories(path, error);
    if (error) fail_to_write(path, error);
}

TemporaryFolder::TemporaryFolder() {
    std::string name = (std::filesystem::temp_directory_path() / "hearsay-XXXXXX").string();
    if (mkdtemp(name.data()) == nullptr) fail_to_write(name, {errno, std::generic_category()});
    path_ = name;
}

TemporaryFolder::~TemporaryFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
}

}  // namespace hearsay
