#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "sim/config/json.hpp"

namespace hearsay {

// Users' text, made safe for the place where it is written.

/// Letters, digits, '-' and '_' alone: for a file's or a folder's name.
std::string slug(std::string_view text);
/// Quoted where needed, and never a formula.
std::string csv_cell(std::string_view text);
std::string html_text(std::string_view text);
std::string latex_text(std::string_view text);
std::string shell_word(std::string_view text);
/// Without control characters.
std::string terminal_text(std::string_view text);

/// A string as it is, anything else as JSON.
std::string value_text(const Json& value);
std::string hex(std::uint64_t value);

/// Four significant digits. A privacy figure, known by its name, rounds up.
std::string number_text(double value, std::string_view name = "");
/// On one line; a long list is cut.
std::string figure_text(const Figure& figure, std::string_view name = "");

}  // namespace hearsay
