#include "sim/config/text_encoding.hpp"

#include <algorithm>
#include <cstdint>
#include <limits>
#include <utility>

#include <unicode/ucsdet.h>
#include <unicode/unistr.h>
#include <unicode/ustring.h>

namespace hearsay {
namespace {

/// ICU counts in 32 bits, and a byte may become three.
std::int32_t length_for_icu(std::string_view bytes) {
    return static_cast<std::int32_t>(std::min<std::size_t>(bytes.size(), std::numeric_limits<std::int32_t>::max() / 3));
}

bool is_utf8(const std::string& bytes) {
    UErrorCode status = U_ZERO_ERROR;
    u_strFromUTF8(nullptr, 0, nullptr, bytes.data(), length_for_icu(bytes), &status);
    return status != U_INVALID_CHAR_FOUND && bytes.find('\0') == std::string::npos;
}

}  // namespace

// ICU may take UTF-8 with few accents for Latin-1, so it is asked only about other text.
std::string to_utf8(std::string bytes) {
    const std::int32_t length = length_for_icu(bytes);
    if (std::cmp_less(length, bytes.size()) || is_utf8(bytes)) return bytes;
    UErrorCode status = U_ZERO_ERROR;
    const icu::LocalUCharsetDetectorPointer detector(ucsdet_open(&status));
    ucsdet_setText(detector.getAlias(), bytes.data(), length, &status);
    const UCharsetMatch* match = ucsdet_detect(detector.getAlias(), &status);
    if (match == nullptr) return bytes;
    std::string text;
    icu::UnicodeString(bytes.data(), length, ucsdet_getName(match, &status)).toUTF8String(text);
    return text;
}

std::string fold_case(std::string_view text) {
    std::string folded;
    icu::UnicodeString::fromUTF8(icu::StringPiece(text)).foldCase().toUTF8String(folded);
    return folded;
}

}  // namespace hearsay
