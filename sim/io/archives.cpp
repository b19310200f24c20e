#include "sim/io/archives.hpp"

#include <clocale>
#include <filesystem>
#include <fstream>
#include <utility>
#include <vector>

#include <archive.h>
#include <archive_entry.h>
#include <fmt/format.h>

#include "sim/base/error.hpp"
#include "sim/base/interruption.hpp"
#include "sim/config/limits.hpp"

namespace hearsay {
namespace {

bool is_zip(std::string_view bytes) { return bytes.starts_with("PK\x03\x04"); }

bool is_tar(std::string_view bytes) {
    constexpr std::size_t kMagicOffset = 257;
    return bytes.size() >= 512 && bytes.substr(kMagicOffset).starts_with("ustar") && bytes[kMagicOffset - 1] == 0;
}

/// Folders, and what macOS adds to an archive.
bool is_metadata(archive_entry* entry, const std::string& name) {
    const std::string base = name.substr(name.rfind('/') + 1);
    return archive_entry_filetype(entry) != AE_IFREG || name.starts_with("__MACOSX/") || base.starts_with("._") ||
           base == ".DS_Store";
}

/// libarchive converts members' names to the locale's encoding, and fails on accents in the C locale.
class Utf8Locale {
public:
    Utf8Locale() = default;
    Utf8Locale(const Utf8Locale&) = delete;
    Utf8Locale& operator=(const Utf8Locale&) = delete;
    ~Utf8Locale() { uselocale(before_); }

private:
    static locale_t utf8() {
        static const locale_t kLocale = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
        return kLocale;
    }

    locale_t before_ = uselocale(utf8());
};

}  // namespace

bool is_packed(std::string_view bytes) {
    const bool is_bzip2 = bytes.starts_with("BZh") && bytes.find("1AY&SY") == 4;
    return is_zip(bytes) || is_tar(bytes) || is_bzip2 || bytes.starts_with("\3757zXZ");
}

std::map<std::string, std::string> unpack(std::string_view bytes, const std::string& file) {
    const Utf8Locale locale;
    const std::unique_ptr<archive, int (*)(archive*)> reader(archive_read_new(), archive_read_free);
    const auto require = [&](bool holds) {
        if (!holds) throw InputError(file + ": the compressed data is cut off or damaged: download it again");
    };
    if (is_zip(bytes)) {
        archive_read_support_format_zip_seekable(reader.get());
    } else if (is_tar(bytes) || bytes.starts_with("\x1f\x8b")) {
        archive_read_support_filter_gzip(reader.get());
        archive_read_support_format_tar(reader.get());
    } else {
        archive_read_support_filter_bzip2(reader.get());
        archive_read_support_filter_xz(reader.get());
        archive_read_support_format_raw(reader.get());
    }
    require(archive_read_open_memory(reader.get(), bytes.data(), bytes.size()) == ARCHIVE_OK);

    const std::size_t limit = limits::unpacked_bytes(bytes.size());
    std::size_t total = 0;
    std::vector<char> piece(1U << 18U);
    std::map<std::string, std::string> members;
    archive_entry* entry = nullptr;
    for (int status = 0; (status = archive_read_next_header(reader.get(), &entry)) != ARCHIVE_EOF;) {
        require(status >= ARCHIVE_WARN);
        const char* given = archive_entry_pathname(entry);
        std::string name = given != nullptr ? given : "";
        if (is_metadata(entry, name)) continue;
        if (members.contains(name)) name += fmt::format(" ({})", members.size());
        std::string& member = members[name];
        while (const la_ssize_t count = archive_read_data(reader.get(), piece.data(), piece.size())) {
            check_interruption();
            require(count > 0);
            total += static_cast<std::size_t>(count);
            if (total > limit)
                throw InputError(fmt::format("{}: decompresses to more than its limit of {} MiB", file, limit >> 20U));
            member.append(piece.data(), static_cast<std::size_t>(count));
        }
    }
    return members;
}

std::string unpack_one(std::string_view bytes, const std::string& file) {
    std::map<std::string, std::string> members = unpack(bytes, file);
    if (members.size() != 1) {
        const char* remedy =
            "extract the file that you need. For a spreadsheet, save it as CSV; for a NumPy .npz file, use the type "
            "npz";
        throw InputError(
            fmt::format("{}: expected one file, but found an archive of {} files: {}", file, members.size(), remedy));
    }
    std::string& member = members.begin()->second;
    return is_tar(member) && !is_tar(bytes) ? unpack_one(member, file) : std::move(member);
}

ZipWriter::ZipWriter(std::function<void(std::string_view)> write)
    : write_(std::move(write)), archive_(archive_write_new(), archive_write_free) {
    const auto keep = [](archive*, void* packed, const void* bytes, std::size_t count) {
        static_cast<std::string*>(packed)->append(static_cast<const char*>(bytes), count);
        return static_cast<la_ssize_t>(count);
    };
    const Utf8Locale locale;
    archive_write_set_format_zip(archive_.get());
    archive_write_set_bytes_in_last_block(archive_.get(), 1);
    require(archive_write_open(archive_.get(), &packed_, nullptr, keep, nullptr) == ARCHIVE_OK);
}

void ZipWriter::require(bool holds) {
    if (!holds)
        throw InputError(fmt::format("the zip file cannot be created: {}", archive_error_string(archive_.get())));
    write_(std::exchange(packed_, {}));
}

void ZipWriter::begin(const std::string& name, std::size_t size) {
    const Utf8Locale locale;
    const std::unique_ptr<archive_entry, void (*)(archive_entry*)> entry(archive_entry_new(), archive_entry_free);
    archive_entry_set_pathname(entry.get(), name.c_str());
    archive_entry_set_mode(entry.get(), AE_IFREG | 0644U);
    archive_entry_set_size(entry.get(), static_cast<la_int64_t>(size));
    require(archive_write_header(archive_.get(), entry.get()) >= ARCHIVE_WARN);
}

void ZipWriter::append(std::string_view bytes) {
    check_interruption();
    require(archive_write_data(archive_.get(), bytes.data(), bytes.size()) == std::ssize(bytes));
}

void ZipWriter::add(const std::string& name, std::string_view bytes) {
    begin(name, bytes.size());
    append(bytes);
}

void ZipWriter::add_file(const std::string& name, const std::string& path) {
    begin(name, std::filesystem::file_size(path));
    std::ifstream file(path, std::ios::binary);
    std::vector<char> piece(1U << 18U);
    while (file.read(piece.data(), std::ssize(piece)).gcount() > 0)
        append({piece.data(), static_cast<std::size_t>(file.gcount())});
    if (!file.eof()) throw InputError(path + ": cannot be read: check its permissions");
}

void ZipWriter::finish() { require(archive_write_close(archive_.get()) == ARCHIVE_OK); }

}  // namespace hearsay
