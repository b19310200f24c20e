#include <fmt/format.h>
#include <Eigen/Core>

#include <algorithm>
#include <bit>
#include <cmath>

#include "models/data/data_files.hpp"
#include "sim/config/units.hpp"
#include "sim/core/arena.hpp"

namespace hearsay {
namespace {

/// `kind` is NumPy's: f, i, u or b.
struct ElementFormat {
    char kind;
    std::size_t size;
    bool big_endian;
};

double read_element(const char* bytes, const ElementFormat& format) {
    std::uint64_t word = 0;
    for (std::size_t at = 0; at < format.size; ++at)
        word = word << 8U | static_cast<std::uint8_t>(bytes[format.big_endian ? at : format.size - 1 - at]);
    if (format.kind == 'f' && format.size == 2)
        return static_cast<float>(Eigen::numext::bit_cast<Eigen::half>(static_cast<std::uint16_t>(word)));
    if (format.kind == 'f')
        return format.size == 4 ? std::bit_cast<float>(static_cast<std::uint32_t>(word)) : std::bit_cast<double>(word);
    const std::size_t spare = 64 - 8 * format.size;
    return format.kind == 'i' ? static_cast<double>(static_cast<std::int64_t>(word << spare) >> spare)
                              : static_cast<double>(word);
}

void read_elements(std::string_view body, const ElementFormat& format, const std::string& file, Array& array) {
    auto expected = static_cast<double>(format.size);
    for (const std::size_t length : array.shape) expected *= static_cast<double>(length);
    if (array.shape.empty() || expected == 0) refuse_file(file, "the array is empty: save one with at least one row");
    if (expected != static_cast<double>(body.size())) {
        refuse_file(file, fmt::format("the header declares {:.0f} bytes but there are {}: the file is cut off or "
                                      "damaged; download it again",
                                      expected, body.size()));
    }
    if (format.kind != 'f') array.type = format.kind == 'b' ? Field::Type::boolean : Field::Type::integer;
    if (format.kind == 'u' && format.size == 1) {
        array.bytes.reserve(body.size());
        prefer_large_pages(array.bytes.data(), body.size());
        return array.bytes.assign(body.begin(), body.end());
    }
    array.numbers.resize(body.size() / format.size);
    for (std::size_t at = 0; at < array.numbers.size(); ++at) {
        array.numbers[at] = read_element(&body[at * format.size], format);
        if (!std::isfinite(array.numbers[at]))
            refuse_file(file, fmt::format("element {} is not finite: remove or fill in such values", at));
    }
}

/// What follows 'key': in a NumPy header.
std::string_view npy_field(std::string_view header, std::string_view key, const std::string& file) {
    const std::size_t colon = header.find(':', header.find(key));
    if (colon == std::string_view::npos) refuse_file(file, "the NumPy header is damaged: save the array again");
    return trim(header.substr(colon + 1));
}

template <class T>
void to_row_major(std::vector<T>& values, const std::vector<std::size_t>& shape) {
    std::vector<T> sorted(values.size());
    for (std::size_t from = 0; from < values.size(); ++from) {
        std::size_t to = 0;
        std::size_t rest = from;
        for (const std::size_t length : shape) {
            to = to * length + rest % length;
            rest /= length;
        }
        sorted[to] = values[from];
    }
    values.swap(sorted);
}

}  // namespace

void refuse_file(const std::string& file, std::string_view message) {
    throw InputError(fmt::format("{}: {}", file, message));
}

Array parse_idx(std::string_view bytes, const std::string& file) {
    constexpr std::string_view kCodes = "\x08\x09\x0b\x0c\x0d\x0e";
    constexpr std::array<ElementFormat, 6> kFormats{
        {{'u', 1, true}, {'i', 1, true}, {'i', 2, true}, {'i', 4, true}, {'f', 4, true}, {'f', 8, true}}};
    const std::size_t rank = bytes.size() < 4 ? 0 : static_cast<std::uint8_t>(bytes[3]);
    if (rank == 0 || rank > 4 || bytes.size() < 4 + 4 * rank || bytes[0] != 0 || bytes[1] != 0 ||
        kCodes.find(bytes[2]) == std::string_view::npos) {
        refuse_file(file, "not an IDX file: check the path and the data's type");
    }
    Array array;
    for (std::size_t axis = 1; axis <= rank; ++axis)
        array.shape.push_back(static_cast<std::size_t>(read_element(&bytes[4 * axis], {'u', 4, true})));
    read_elements(bytes.substr(4 + 4 * rank), kFormats[kCodes.find(bytes[2])], file, array);
    return array;
}

Array parse_npy(std::string_view bytes, const std::string& file) {
    if (bytes.size() < 12 || !bytes.starts_with("\x93NUMPY"))
        refuse_file(file, "not a NumPy .npy file: save one array with numpy.save");
    const std::size_t length_bytes = bytes[6] == 1 ? 2 : 4;
    const std::string_view header =
        bytes.substr(8 + length_bytes, static_cast<std::size_t>(read_element(&bytes[8], {'u', length_bytes, false})));
    const std::string_view code = npy_field(header, "descr", file).substr(0, 5);
    constexpr std::string_view kKnown = "f2' f4' f8' i1' i2' i4' i8' u1' u2' u4' u8' b1' ";
    if (code.size() < 5 || kKnown.find(code.substr(2)) % 4 != 0) {
        refuse_file(file, "its elements are not plain numbers: convert them with astype('float32')");
    }
    Array array;
    std::string_view lengths = npy_field(header, "shape", file);
    for (lengths = lengths.substr(0, lengths.find(')')); lengths.size() > 1;) {
        const std::size_t end = std::min(lengths.find(',', 1), lengths.size());
        const auto length = parse_decimal(trim(lengths.substr(1, end - 1)));
        if (!length || *length < 0 || *length > 1e12 || array.shape.size() == 8)
            refuse_file(file, "expected an array of 1 to 8 axes: reshape it");
        array.shape.push_back(static_cast<std::size_t>(*length));
        lengths.remove_prefix(end);
    }
    read_elements(bytes.substr(8 + length_bytes + header.size()),
                  {code[2], static_cast<std::size_t>(code[3] - '0'), code[1] == '>'}, file, array);
    if (npy_field(header, "fortran_order", file).starts_with("True")) {
        to_row_major(array.bytes, array.shape);
        to_row_major(array.numbers, array.shape);
    }
    return array;
}

template <class Real>
void append_cifar(std::string_view bytes, const std::string& file, Dataset<Real>& dataset) {
    dataset.shape = {3, 32, 32};
    const std::size_t record = 1 + dataset.features();
    if (bytes.empty() || bytes.size() % record != 0)
        refuse_file(file, "not whole CIFAR-10 records of 3073 bytes: download the binary version again");
    for (; !bytes.empty(); bytes.remove_prefix(record)) {
        if (static_cast<std::uint8_t>(bytes[0]) > 9)
            refuse_file(file, "a label is above 9: download CIFAR-10's binary version");
        dataset.labels.push_back(bytes[0]);
        dataset.pixels.insert(dataset.pixels.end(), bytes.begin() + 1, bytes.begin() + record);
    }
}

template void append_cifar(std::string_view, const std::string&, Dataset<float>&);
template void append_cifar(std::string_view, const std::string&, Dataset<double>&);

}  // namespace hearsay
