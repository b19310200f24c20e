#pragma once

#include <filesystem>
#include <fstream>
#include <string_view>

namespace hearsay {

/// A file that appears whole or not at all: it is written under another name, and renamed by `commit`.
class AtomicFile {
public:
    explicit AtomicFile(std::filesystem::path path);
    AtomicFile(const AtomicFile&) = delete;
    AtomicFile& operator=(const AtomicFile&) = delete;
    ~AtomicFile();

    void write(std::string_view bytes);
    void commit();
    /// Commits unless the file exists. Returns whether it committed.
    bool commit_if_new();

private:
    void check();

    std::filesystem::path path_;
    std::filesystem::path partial_;
    std::ofstream stream_;
};

void write_file(const std::filesystem::path& path, std::string_view bytes);
void make_folder(const std::filesystem::path& path);

/// A temporary folder, removed with its contents on destruction.
class TemporaryFolder {
public:
    TemporaryFolder();
    TemporaryFolder(const TemporaryFolder&) = delete;
    TemporaryFolder& operator=(const TemporaryFolder&) = delete;
    ~TemporaryFolder();

    [[nodiscard]] const std::filesystem::path& path() const { return path_; }

private:
    std::filesystem::path path_;
};

}  // namespace hearsay
