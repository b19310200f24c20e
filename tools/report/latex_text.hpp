#pragma once

#include <string>
#include <string_view>

namespace hearsay {

/// Escapes text for pdflatex without packages. An unsupported character is written as its code point: [U+4E2D].
std::string latex_text(std::string_view text);

}  // namespace hearsay
