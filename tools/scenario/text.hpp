#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "sim/config/json.hpp"
#include "sim/config/units.hpp"

namespace hearsay {

// Users' text, made safe for the place where it is written.

/// Letters, digits, '-' and '_' alone: for a file's or a folder's name.
std::string slug(std::string_view text);
/// Quoted where needed, and never a formula.
std::string csv_cell(std::string_view text);
std::string html_text(std::string_view text);
/// JSON that can stand inside a page's script element.
std::string script_text(const Json& value);
std::string shell_word(std::string_view text);
/// Without control characters.
std::string terminal_text(std::string_view text);

std::size_t characters(std::string_view text);
/// Broken at spaces, and within a word that is longer than a line.
Lines wrapped(const std::string& text, std::size_t characters_in_line);

std::string to_base64(std::string_view bytes);
std::string from_base64(std::string_view text);

/// A string as it is, anything else as JSON.
std::string value_text(const Json& value);

/// Four significant digits. A privacy figure, known by its name, rounds up.
std::string number_text(double value, std::string_view name = "");
/// On one line; a long list is cut.
std::string measured_text(const Value& figure, std::string_view name = "");

}  // namespace hearsay
