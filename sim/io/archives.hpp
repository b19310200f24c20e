#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>

struct archive;

// Compressed files and archives. `file` is the name used in errors.
namespace hearsay {

/// Whether these are the bytes of a bzip2, xz, zip or tar file.
bool is_packed(std::string_view bytes);

/// The files inside, by name.
std::map<std::string, std::string> unpack(std::string_view bytes, const std::string& file);

/// The only file inside.
std::string unpack_one(std::string_view bytes, const std::string& file);

/// Writes a reproducible zip file: the same members in the same order give the same bytes.
class ZipWriter {
public:
    explicit ZipWriter(std::function<void(std::string_view)> write);
    ZipWriter(const ZipWriter&) = delete;
    ZipWriter& operator=(const ZipWriter&) = delete;

    void add(const std::string& name, std::string_view bytes);
    void add_file(const std::string& name, const std::string& path);
    void finish();

private:
    void begin(const std::string& name, std::size_t size);
    void append(std::string_view bytes);
    void require(bool holds);

    std::function<void(std::string_view)> write_;
    std::string packed_;  ///< not yet written, since `write_` may throw and so cannot be called from the library
    std::unique_ptr<archive, int (*)(archive*)> archive_;
};

}  // namespace hearsay
