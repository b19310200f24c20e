#pragma once

#include <string>
#include <string_view>

namespace hearsay {

/// A text file's bytes as UTF-8. ICU recognises any other encoding, such as UTF-16 or Windows-1252.
std::string to_utf8(std::string bytes);

/// Case-folds UTF-8 text, for case-insensitive comparison.
std::string fold_case(std::string_view text);

}  // namespace hearsay
