#include "sim/io/npy_file.hpp"

#include <bit>
#include <fstream>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "sim/base/interruption.hpp"
#include "sim/config/units.hpp"
#include "sim/io/atomic_file.hpp"
#include "sim/numeric/hash.hpp"

namespace hearsay {
namespace {

static_assert(std::endian::native == std::endian::little);

/// Format 1.0: a magic string, the length of the rest, and a padded Python dictionary.
std::string npy_header(const std::vector<std::size_t>& shape) {
    using namespace std::string_view_literals;
    constexpr std::string_view kStart = "\x93NUMPY\x01\x00\x76\x00"sv;
    const std::string fields =
        fmt::format("{{'descr': '<f8', 'fortran_order': False, 'shape': ({},)}}", fmt::join(shape, ", "));
    return fmt::format("{}{:<117}\n", kStart, fields);
}

std::string_view bytes_of_row(std::span<const double> row) {
    return {reinterpret_cast<const char*>(row.data()), row.size_bytes()};
}

std::uint64_t hash_with_row(std::uint64_t earlier, std::span<const double> row) {
    return earlier * 0x9E3779B97F4A7C15 + hash_text(bytes_of_row(row));
}

std::size_t count_rows(const std::vector<std::size_t>& shape) { return shape.size() == 2 ? shape[0] : 1; }

}  // namespace

NpyFile NpyFile::write(const std::filesystem::path& path, std::vector<std::size_t> shape, const RowSource& row) {
    AtomicFile file(path);
    file.write(npy_header(shape));
    std::uint64_t hash = 0;
    for (std::size_t at = 0; at < count_rows(shape); ++at) {
        check_interruption();
        const std::span<const double> values = row(at);
        file.write(bytes_of_row(values));
        hash = hash_with_row(hash, values);
    }
    file.commit();
    return {std::move(shape), hex(hash)};
}

bool NpyFile::read(const std::filesystem::path& path, const std::function<void(std::span<const double>)>& use) const {
    const std::string expected_header = npy_header(shape);
    std::ifstream file(path, std::ios::binary);
    std::string header(expected_header.size(), '\0');
    if (!file.read(header.data(), std::ssize(header)) || header != expected_header) return false;
    Numbers row(shape.back());
    std::uint64_t found = 0;
    for (std::size_t at = 0; at < count_rows(shape); ++at) {
        check_interruption();
        if (!file.read(reinterpret_cast<char*>(row.data()), std::ssize(bytes_of_row(row)))) return false;
        found = hash_with_row(found, row);
        use(row);
    }
    return hex(found) == hash;
}

}  // namespace hearsay
