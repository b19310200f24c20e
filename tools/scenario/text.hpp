#pragma once

#include <string>
#include <string_view>

#include "sim/config/json.hpp"
#include "sim/config/units.hpp"

namespace hearsay {

// Escaping of user-supplied text for each output format.

/// Keeps only letters, digits, '-' and '_', for use as a file or folder name.
std::string slug(std::string_view text);
/// Quotes where needed, and prevents spreadsheets from reading the cell as a formula.
std::string csv_cell(std::string_view text);
std::string html_text(std::string_view text);
/// Escapes text for pdflatex without packages. An unsupported character is written as its code point: [U+4E2D].
std::string latex_text(std::string_view text);
/// The same, and lets a line break inside a word that is too long for one.
std::string latex_paragraph(std::string_view text);
/// JSON that is safe inside an HTML script element.
std::string script_text(const Json& value);
std::string shell_quote(std::string_view text);
/// Replaces control characters with spaces.
std::string terminal_text(std::string_view text);

std::size_t characters(std::string_view text);
/// One string for each code point.
Lines split_characters(std::string_view text);
/// Breaks at spaces, and within any word that is longer than a line.
Lines wrapped(const std::string& text, std::size_t characters_in_line);

std::string to_base64(std::string_view bytes);
std::string from_base64(std::string_view text);

/// A string as it is, anything else as JSON.
std::string value_text(const Json& value);
Lines keys_of(const Json& object);

/// Four significant digits. Rounds up if the metric `name` is a privacy guarantee.
std::string number_text(double value, std::string_view name = "");
/// Formats on one line, and truncates long lists.
std::string measured_text(const Value& value, std::string_view name = "");

}  // namespace hearsay
