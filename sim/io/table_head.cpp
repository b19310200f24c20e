#include "sim/io/table_head.hpp"

#include <algorithm>
#include <map>

#include <fmt/format.h>

#include "sim/config/units.hpp"
#include "sim/io/text_encoding.hpp"

namespace hearsay {
namespace {

enum class RowKind : std::uint8_t { header, data, doubtful };

/// Counts of one column's cells in the rows below the current one.
struct ColumnBelow {
    std::size_t numbers = 0;
    std::size_t words = 0;
    bool repeats_the_cell = false;
};

std::vector<ColumnBelow> look_below(const TextTable& table) {
    constexpr std::size_t kSampledRows = 200;
    std::vector<ColumnBelow> columns(table.width());
    TextTable ahead = table;
    for (std::size_t row = 0; row < kSampledRows && ahead.next(); ++row) {
        for (std::size_t at = 0; at < columns.size(); ++at) {
            columns[at].numbers += ahead.try_number(at) ? 1 : 0;
            columns[at].words += is_word(ahead, at) ? 1 : 0;
            columns[at].repeats_the_cell |= ahead.cell(at) == table.cell(at);
        }
    }
    return columns;
}

bool is_title(const TextTable& table) {
    const bool stands_alone = table.cells().size() == 1 && table.width() > 1;
    return (stands_alone || !table.is_whole()) && !table.try_number(0);
}

/// R leaves out the header's cell above the row names.
bool may_be_short_header(const TextTable& table) {
    if (table.cells().size() + 1 != table.width() || table.cells().size() < 2) return false;
    for (std::size_t column = 0; column < table.cells().size(); ++column) {
        if (!is_word(table, column)) return false;
    }
    return true;
}

/// ",0,1,2" or ",0,1,label", as pandas writes an index and columns that have no names.
bool numbers_columns_after_index(const TextTable& table) {
    TextTable ahead = table;
    const bool has_row_name = ahead.next() && !ahead.cell(0).empty();
    return names_an_index(table.cell(0)) && table.cell(1) == "0" && table.cell(2) == "1" && has_row_name;
}

// A header has text where the rows below have numbers. In an all-text table, its cells do not recur.
RowKind classify(const TextTable& table) {
    if (numbers_columns_after_index(table)) return RowKind::header;
    const std::vector<ColumnBelow> below = look_below(table);
    std::size_t words_over_numbers = 0;
    std::size_t numbers = 0;
    std::size_t repeated = 0;
    for (std::size_t column = 0; column < below.size(); ++column) {
        const bool is_numeric = below[column].numbers > 0 && below[column].numbers >= below[column].words;
        words_over_numbers += is_numeric && is_word(table, column) ? 1 : 0;
        numbers += table.try_number(column) ? 1 : 0;
        repeated += below[column].repeats_the_cell ? 1 : 0;
    }
    if (words_over_numbers > 0) return numbers == 0 ? RowKind::header : RowKind::doubtful;
    if (numbers > 0 || repeated == below.size()) return RowKind::data;
    return repeated == 0 ? RowKind::header : RowKind::doubtful;
}

/// A row whose text recurs below is data, even if it has text in place of a number.
bool may_be_another_header(const TextTable& table) {
    const std::vector<ColumnBelow> below = look_below(table);
    bool is_above_numbers = false;
    for (std::size_t column = 0; column < below.size(); ++column) {
        if (below[column].repeats_the_cell && is_word(table, column)) return false;
        is_above_numbers |= below[column].numbers > below[column].words;
    }
    return is_above_numbers;
}

std::ptrdiff_t count_filled(const Lines& cells) {
    return std::ranges::count_if(cells, [](const std::string& cell) { return !cell.empty(); });
}

}  // namespace

bool is_word(const TextTable& table, std::size_t column) {
    return !is_missing(table.cell(column)) && !table.try_number(column);
}

std::string plain_name(std::string_view name) {
    std::string letters = fold_case(trim(name));
    std::ranges::replace(letters, ' ', '_');
    return letters;
}

std::vector<std::size_t> columns_named(const Lines& header, const std::set<std::string>& names) {
    std::vector<std::size_t> columns;
    for (std::size_t column = 0; column < header.size(); ++column) {
        if (names.contains(plain_name(header[column]))) columns.push_back(column);
    }
    return columns;
}

bool names_an_index(std::string_view name) { return name.empty() || name.starts_with("Unnamed: 0"); }

TableHead read_head(TextTable& table, std::optional<bool> header, std::string_view remedy) {
    TableHead head;
    std::optional<TextTable> short_header;
    while ((head.has_rows = table.next()) && is_title(table))
        short_header = may_be_short_header(table) ? std::optional(table) : std::nullopt;
    if (!head.has_rows || header == false) return head;

    RowKind kind = classify(table);
    if (short_header && kind != RowKind::header) {
        if (!header && !short_header->starts_with_quote())
            short_header->fail(
                fmt::format("cannot tell whether this line is a title or a header above named rows: {}", remedy));
        head.names = short_header->cells();
        head.names.insert(head.names.begin(), "");
        head.has_index = true;
        return head;
    }
    // NumPy writes its header as a comment.
    if (header && kind == RowKind::data && table.comment_above().size() == table.width()) {
        head.names = table.comment_above();
        return head;
    }
    if (header) kind = RowKind::header;
    if (kind == RowKind::doubtful)
        table.fail(fmt::format("this row may be a header or data: correct it, or {}", remedy));

    // Of several text rows, the header is the last with the most filled cells. Titles are above it, units below.
    while (kind == RowKind::header) {
        if (count_filled(table.cells()) >= count_filled(head.names)) head.names = table.cells();
        head.names.resize(table.width());
        head.has_index = table.width() > 1 && names_an_index(head.names[0]);
        head.has_rows = table.next();
        kind = head.has_rows && may_be_another_header(table) ? classify(table) : RowKind::data;
    }
    return head;
}

Parameters table_parameters() {
    return {{"header", type::boolean(), "Whether the table has a header row; needed only if ambiguous", kOptional},
            {"separator", type::text(),
             "Column separator: a character, comma, semicolon, tab or space; detected by default", kOptional}};
}

TableFormat read_table_format(const Settings& header, const Settings& separator) {
    TableFormat format;
    if (header) format.header = header.flag();
    if (separator) {
        const std::map<std::string, char> names{
            {"comma", ','}, {"semicolon", ';'}, {"tab", '\t'}, {"\\t", '\t'}, {"space", ' '}};
        const std::string& text = separator.text();
        const bool is_character = text.size() == 1 && text.find_first_of("\"\r\n") == std::string::npos;
        if (!is_character && !names.contains(text))
            separator.fail("expected one character, or comma, semicolon, tab or space");
        format.separator = is_character ? text[0] : names.at(text);
    }
    return format;
}

std::optional<std::vector<std::size_t>> find_nodes_among(const Lines& names, const Lines& nodes, const Settings& key) {
    const auto are_distinct = [](const Lines& words) {
        std::set<std::string> folded;
        for (const std::string& word : words) folded.insert(fold_case(word));
        return folded.size() == words.size();
    };
    const bool ignores_case = are_distinct(names) && are_distinct(nodes);
    const auto spelling = [&](const std::string& name) { return ignores_case ? fold_case(name) : name; };
    std::map<std::string, std::size_t> place_of;
    for (std::size_t place = 0; place < names.size(); ++place) place_of.emplace(spelling(names[place]), place);
    std::vector<std::size_t> places;
    const std::string* missing = nullptr;
    for (const std::string& node : nodes) {
        if (const auto found = place_of.extract(spelling(node))) {
            places.push_back(found.mapped());
        } else if (missing == nullptr) {
            missing = &node;
        }
    }
    if (places.empty()) return std::nullopt;
    if (missing == nullptr) return places;
    if (parse_decimal(names[places[0]])) return std::nullopt;
    key.fail(
        fmt::format("the table names only some of the graph's nodes, and \"{:.40}\" is missing: add the missing nodes, "
                    "spelled as in the graph",
                    *missing));
}

}  // namespace hearsay
