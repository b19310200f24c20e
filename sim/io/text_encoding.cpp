#include "sim/io/text_encoding.hpp"

#include <algorithm>
#include <cstdint>
#include <limits>
#include <set>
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

// A mostly numeric table gives ICU little evidence. Its weak guesses may be far off, even UTF-16, and it cannot tell
// the Latin code pages apart by a few words. Windows-1252 is the commonest, and keeps every number and separator.
std::string detect_encoding(const std::string& bytes) {
    constexpr std::int32_t kMinConfidence = 50;  // of 100
    const std::set<std::string> latin{"ISO-8859-1", "ISO-8859-2", "ISO-8859-9", "windows-1250", "windows-1254"};
    UErrorCode status = U_ZERO_ERROR;
    const icu::LocalUCharsetDetectorPointer detector(ucsdet_open(&status));
    ucsdet_setText(detector.getAlias(), bytes.data(), length_for_icu(bytes), &status);
    const UCharsetMatch* match = ucsdet_detect(detector.getAlias(), &status);
    const bool is_sure = match != nullptr && ucsdet_getConfidence(match, &status) >= kMinConfidence;
    return is_sure && !latin.contains(ucsdet_getName(match, &status)) ? ucsdet_getName(match, &status) : "windows-1252";
}

}  // namespace

std::string to_utf8(std::string bytes) {
    const std::int32_t length = length_for_icu(bytes);
    if (std::cmp_less(length, bytes.size()) || is_utf8(bytes)) return bytes;
    std::string text;
    icu::UnicodeString(bytes.data(), length, detect_encoding(bytes).c_str()).toUTF8String(text);
    return text;
}

std::string fold_case(std::string_view text) {
    std::string folded;
    icu::UnicodeString::fromUTF8(icu::StringPiece(text)).foldCase().toUTF8String(folded);
    return folded;
}

}  // namespace hearsay
