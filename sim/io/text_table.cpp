#include "sim/io/text_table.hpp"

#include <algorithm>
#include <array>
#include <map>

#include <fmt/format.h>
#include <boost/spirit/home/x3.hpp>

#include "sim/base/error.hpp"
#include "sim/base/interruption.hpp"
#include "sim/config/units.hpp"

namespace hearsay {
namespace {

/// Reads the record at the start of `text`, and returns its length in bytes. The grammar is RFC 4180's, except that
/// blanks around a cell do not count and a quote that opens no quoted cell is ordinary text.
std::size_t read_record(std::string_view text, char separator, std::vector<std::string>& cells) {
    namespace x3 = boost::spirit::x3;
    const auto one_of = [](auto test) {
        return x3::omit[x3::standard::char_[([test](auto& found) { x3::_pass(found) = test(x3::_attr(found)); })]];
    };
    const auto is_blank = [](char c) { return c == ' ' || c == '\t'; };
    const auto separates = [=](char c) { return separator == ' ' ? is_blank(c) : c == separator; };
    const auto padding = *one_of([=](char c) { return is_blank(c) && !separates(c); });
    const auto cell_end = one_of(separates) | x3::eol | x3::eoi;

    const auto text_of = [](auto& found) { return std::string_view(x3::_attr(found).begin(), x3::_attr(found).end()); };
    const auto keep_quoted = [&](auto& found) {
        std::string& cell = cells.emplace_back(trim(text_of(found)));
        for (std::size_t at = cell.find('"'); at != std::string::npos; at = cell.find('"', at + 1)) cell.erase(at, 1);
    };
    const auto keep_plain = [&](auto& found) {
        if (separator != ' ' || !text_of(found).empty()) cells.emplace_back(trim(text_of(found)));
    };
    const auto inside_quotes = x3::raw[*(x3::lit("\"\"") | ~x3::standard::char_('"'))];
    const auto quoted = (padding >> '"' >> inside_quotes >> '"' >> padding >> &cell_end)[keep_quoted];
    const auto plain = x3::raw[*one_of([=](char c) { return !separates(c) && c != '\n' && c != '\r'; })][keep_plain];

    cells.clear();
    const char* position = text.data();
    x3::parse(position, text.data() + text.size(), (quoted | plain) % one_of(separates));
    return static_cast<std::size_t>(position - text.data());
}

void drop_empty_end(std::vector<std::string>& cells) {
    while (!cells.empty() && cells.back().empty()) cells.pop_back();
}

/// A row that starts with a spreadsheet error, such as #N/A, is bad data, not a comment.
bool has_comment_mark(std::string_view line) {
    line = trim(line);
    const auto starts = [&](const char* error) { return line.starts_with(error); };
    return (line[0] == '#' || line[0] == '%') &&
           std::ranges::none_of(std::array{"#DIV/0!", "#N/A", "#NAME?", "#NULL!", "#NUM!", "#REF!", "#VALUE!"}, starts);
}

bool looks_numeric(std::string cell) {
    std::ranges::replace(cell, ',', '.');
    return parse_decimal(cell).has_value();
}

bool may_separate_thousands(std::string_view cell) {
    if (cell.starts_with('-')) cell.remove_prefix(1);
    const std::size_t comma = cell.find(',');
    return comma >= 1 && comma <= 3 && cell.size() == comma + 4 && cell[0] != '0';
}

}  // namespace

bool is_missing(std::string_view cell) {
    constexpr std::array<std::string_view, 11> kMarks{"",    "?",   "NA",   "N/A",  "n/a", "#N/A",
                                                      "NaN", "nan", "<NA>", "NULL", "null"};
    return std::ranges::find(kMarks, cell) != kMarks.end();
}

TextLines::TextLines(std::string_view text, std::string file)
    : rest_(text), current_(text.data()), file_(std::move(file)) {
    if (rest_.starts_with("\xef\xbb\xbf")) rest_.remove_prefix(3);
    if (rest_.substr(0, 4096).find('\0') != std::string_view::npos) {
        throw InputError(file_ +
                         ": this is a binary file, not plain text: save it as text, or set `type` to its format");
    }
}

std::string_view TextLines::take_line() {
    const auto* end = std::ranges::find_if(rest_, [](char c) { return c == '\n' || c == '\r'; });
    const std::string_view line(rest_.begin(), end);
    rest_.remove_prefix(line.size());
    rest_.remove_prefix(rest_.starts_with("\r\n") ? 2 : std::min<std::size_t>(1, rest_.size()));
    if (++number_ % 256 == 0) check_interruption();
    return line;
}

std::optional<std::string_view> TextLines::next_with_comments() {
    while (!rest_.empty()) {
        current_ = rest_.data();
        if (const std::string_view line = take_line(); !trim(line).empty()) return line;
    }
    return std::nullopt;
}

std::optional<std::string_view> TextLines::next() {
    std::optional<std::string_view> line = next_with_comments();
    while (line && has_comment_mark(*line)) line = next_with_comments();
    return line;
}

void TextLines::finish_record(std::size_t bytes) {
    while (rest_.data() < current_ + bytes) take_line();
}

void TextLines::fail(std::string_view message) const {
    throw InputError(fmt::format("{}: line {}: {}", file_, number_, message));
}

TextTable::TextTable(std::string_view text, const std::string& file, const TableFormat& format) : lines_(text, file) {
    const Layout layout = format.separator ? try_separator(*format.separator) : find_layout();
    separator_ = layout.separator;
    width_ = layout.width;
    starts_with_text_ = layout.starts_with_text || format.starts_with_text;
}

TextTable::Layout TextTable::try_separator(char separator) const {
    constexpr std::size_t kSampledRows = 50;
    struct Group {
        std::size_t rows = 0;
        std::size_t filled = 0;  ///< excludes the empty columns that spreadsheets add
    };
    std::map<std::size_t, Group> by_length;
    std::size_t leading_numbers = 0;
    std::vector<std::string> cells;
    Layout layout{separator};
    for (TextLines sample = lines_; layout.rows < kSampledRows && sample.next();) {
        sample.finish_record(read_record(sample.from_current(), separator, cells));
        const std::size_t length = cells.size();
        drop_empty_end(cells);
        if (cells.empty()) continue;
        ++layout.rows;
        layout.final_numbers += looks_numeric(cells.back()) ? 1 : 0;
        layout.punctuated_starts += cells[0].find_first_of(",;|") < cells[0].size() - 1 ? 1 : 0;
        leading_numbers += looks_numeric(cells[0]) ? 1 : 0;
        Group& group = by_length[length];
        group = {group.rows + 1, std::max(group.filled, cells.size())};
    }
    for (const auto& [length, group] : by_length) {
        if (length == 1 || group.rows < layout.votes) continue;
        layout.votes = group.rows;
        layout.width = group.filled;
    }
    if (2 * layout.votes < layout.rows && by_length[1].rows > layout.votes) layout.width = 1;
    layout.starts_with_text = 2 * leading_numbers < layout.rows;
    return layout;
}

// In "Aston,+North Corby,+South 7", only blanks set the final number apart.
bool TextTable::is_inside_names(const Layout& layout) const {
    if (layout.separator == '\t' || layout.separator == ' ' || layout.final_numbers > 0) return false;
    const Layout by_blanks = try_separator(' ');
    const auto is_in_most = [&](std::size_t rows) { return 2 * rows > by_blanks.rows; };
    return by_blanks.width >= 3 && by_blanks.votes >= layout.votes && is_in_most(by_blanks.final_numbers) &&
           is_in_most(by_blanks.punctuated_starts);
}

// The separator is the first that splits most of the leading rows into the same number of cells.
TextTable::Layout TextTable::find_layout() const {
    Layout best;
    for (const char separator : {'\t', ';', '|', ',', ' '}) {
        const Layout layout = try_separator(separator);
        if (2 * layout.votes > layout.rows) return is_inside_names(layout) ? try_separator(' ') : layout;
        if (layout.votes > best.votes) best = layout;
    }
    return best.width > 1 ? best : try_separator(' ');
}

// Among ids such as r1 and r3, the row "#2,0.5,1" is data. "# 2,0.5,1" is a comment anywhere.
bool TextTable::is_data_despite_its_mark(std::string_view line) {
    const bool reads_as_prose = trim(line).substr(1).starts_with(' ');
    if (!starts_with_text_ || separator_ == ' ' || reads_as_prose) return false;
    read_record(lines_.from_current(), separator_, cells_);
    return cells_.size() >= width_;
}

bool TextTable::next() {
    while (const auto line = lines_.next_with_comments()) {
        if (has_comment_mark(*line) && !is_data_despite_its_mark(*line)) {
            ++comments_;
            last_comment_ = trim(*line).substr(1);
            continue;
        }
        lines_.finish_record(read_record(lines_.from_current(), separator_, cells_));
        written_cells_ = cells_.size();
        drop_empty_end(cells_);
        if (!cells_.empty()) return true;
    }
    return false;
}

std::vector<std::string> TextTable::comment_above() const {
    std::vector<std::string> cells;
    if (!last_comment_.empty()) read_record(last_comment_, separator_, cells);
    return cells;
}

std::string_view TextTable::cell(std::size_t column) const {
    return column < cells_.size() ? std::string_view(cells_[column]) : std::string_view();
}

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
                         column, cell(column)));
    }
    return *value;
}

void TextTable::check_decimal_marks() const {
    if (!doubtful_.empty() && (saw_point_ || !saw_sure_comma_)) {
        throw InputError(
            fmt::format("{}: {} may have a decimal comma or a thousands separator: write numbers with a "
                        "decimal point and no separators",
                        lines_.file(), doubtful_));
    }
    if (saw_point_ && saw_sure_comma_) {
        throw InputError(
            fmt::format("{}: some numbers have a comma and some a point, which may separate thousands: "
                        "write them all with a decimal point and no separators",
                        lines_.file()));
    }
}

}  // namespace hearsay
