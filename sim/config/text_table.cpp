#include "sim/config/text_table.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <boost/tokenizer.hpp>
#include <map>

#include "sim/config/units.hpp"
#include "sim/core/error.hpp"

namespace hearsay {
namespace {

void split(std::string_view line, char separator, std::vector<std::string>& cells) {
    cells.clear();
    const boost::escaped_list_separator<char> rule("", separator == ' ' ? " \t" : std::string(1, separator), "\"");
    for (const std::string& cell :
         boost::tokenizer<boost::escaped_list_separator<char>, std::string_view::const_iterator>(line.begin(),
                                                                                                 line.end(), rule)) {
        const std::string_view text = trim(cell);
        if (separator != ' ' || !text.empty()) cells.emplace_back(text);
    }
    while (!cells.empty() && cells.back().empty()) cells.pop_back();
}

/// A row that starts with a spreadsheet's error, such as #N/A, is bad data and no comment.
bool is_comment(std::string_view line) {
    const auto starts = [&](const char* error) { return line.starts_with(error); };
    return (line[0] == '#' || line[0] == '%') &&
           std::ranges::none_of(std::array{"#DIV/0!", "#N/A", "#NAME?", "#NULL!", "#NUM!", "#REF!", "#VALUE!"}, starts);
}

bool may_separate_thousands(std::string_view cell) {
    if (cell.starts_with('-')) cell.remove_prefix(1);
    const std::size_t comma = cell.find(',');
    return comma >= 1 && comma <= 3 && cell.size() == comma + 4 && cell[0] != '0';
}

}  // namespace

TextLines::TextLines(std::string_view text, std::string file) : rest_(text), file_(std::move(file)) {
    if (rest_.starts_with("\xef\xbb\xbf")) rest_.remove_prefix(3);
    if (rest_.substr(0, 4096).find('\0') != std::string_view::npos) {
        throw InputError(fmt::format("{}: not plain text (UTF-16, or a binary format): save it as UTF-8", file_));
    }
}

std::optional<std::string_view> TextLines::next() {
    while (!rest_.empty()) {
        const auto* end = std::ranges::find_if(rest_, [](char c) { return c == '\n' || c == '\r'; });
        const std::string_view line(rest_.begin(), end);
        rest_.remove_prefix(line.size());
        rest_.remove_prefix(rest_.starts_with("\r\n") ? 2 : std::min<std::size_t>(1, rest_.size()));
        ++number_;
        const std::string_view content = trim(line);
        if (!content.empty() && !is_comment(content)) return line;
    }
    return std::nullopt;
}

void TextLines::fail(std::string_view message) const {
    throw InputError(fmt::format("{}: line {}: {}", file_, number_, message));
}

// The separator is the first that cuts most of the leading lines into the same several cells.
TextTable::TextTable(std::string_view text, const std::string& file) : lines_(text, file), file_(file) {
    std::size_t best_votes = 0;
    for (const char candidate : {'\t', ';', '|', ',', ' '}) {
        std::map<std::size_t, std::size_t> rows_of_width;
        std::size_t rows = 0;
        TextLines sample = lines_;
        for (auto line = sample.next(); line && rows < 50; line = sample.next()) {
            split(*line, candidate, cells_);
            if (cells_.empty()) continue;
            ++rows;
            if (cells_.size() > 1) ++rows_of_width[cells_.size()];
        }
        for (const auto& [width, votes] : rows_of_width) {
            if (votes > best_votes || (votes == best_votes && candidate == separator_)) {
                std::tie(best_votes, width_, separator_) = std::tuple(votes, width, candidate);
            }
        }
        if (2 * best_votes > rows) return;
        if (candidate == ' ' && 2 * best_votes < rows && rows_of_width.size() <= 1) width_ = 1;
    }
}

bool TextTable::next() {
    while (const auto line = lines_.next()) {
        split(*line, separator_, cells_);
        if (!cells_.empty()) return true;
    }
    return false;
}

bool TextTable::has_number() const {
    for (std::size_t column = 0; column < cells_.size(); ++column) {
        if (try_number(column)) return true;
    }
    return false;
}

bool TextTable::is_title() const { return cells_.size() != width_ && !try_number(0); }

std::optional<double> TextTable::try_number(std::size_t column) const {
    if (column >= cells_.size()) return std::nullopt;
    std::string cell = cells_[column];
    const std::size_t comma = cell.find(',');
    if (comma != std::string::npos) cell[comma] = '.';
    const auto value = parse_decimal(cell);
    if (!value) return value;
    if (comma == std::string::npos) {
        saw_point_ = saw_point_ || cell.find('.') != std::string::npos;
    } else if (!may_separate_thousands(cells_[column])) {
        saw_sure_comma_ = true;
    } else if (doubtful_.empty()) {
        doubtful_ = fmt::format("line {}: \"{}\"", lines_.number(), cells_[column]);
    }
    return value;
}

double TextTable::number(std::size_t column) const {
    const auto value = try_number(column);
    if (!value) {
        fail(fmt::format("expected a number in column {} (from 0), found \"{:.40}\": correct it or remove the row",
                         column, column < cells_.size() ? cells_[column] : ""));
    }
    return *value;
}

void TextTable::check_decimal_marks() const {
    if (!doubtful_.empty() && (saw_point_ || !saw_sure_comma_)) {
        throw InputError(
            fmt::format("{}: {} may have a decimal comma or a thousands separator: write numbers with a "
                        "decimal point and no separators",
                        file_, doubtful_));
    }
    if (saw_point_ && saw_sure_comma_) {
        throw InputError(
            fmt::format("{}: some numbers have a comma and some a point, which may separate thousands: "
                        "write them all with a decimal point and no separators",
                        file_));
    }
}

}  // namespace hearsay
