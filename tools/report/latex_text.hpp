#pragma once

#include <string>
#include <string_view>

namespace hearsay {

/// Users' text, for pdflatex without any package. A character that it lacks is written as its number: [U+4E2D].
std::string latex_text(std::string_view text);

}  // namespace hearsay
