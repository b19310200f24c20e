#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "models/problems/data_files.hpp"
#include "sim/config/limits.hpp"
#include "sim/config/suggest.hpp"
#include "sim/config/text_table.hpp"
#include "sim/config/units.hpp"

namespace hearsay {
namespace {

std::string_view take_word(std::string_view& line) {
    constexpr std::string_view kGaps = " \t;,";
    line.remove_prefix(std::min(line.find_first_not_of(kGaps), line.size()));
    const std::string_view word = line.substr(0, line.find_first_of(kGaps));
    line.remove_prefix(word.size());
    return word;
}

template <class Real>
bool fits(double value) {
    return std::abs(value) <= std::numeric_limits<Real>::max();
}

std::string plain(const std::string& name) {
    std::string letters = lower_case(trim(name));
    std::ranges::replace(letters, ' ', '_');
    return letters;
}

std::size_t find_column(const ColumnChoice& choice, const Lines& header, const TextTable& table) {
    const auto width = static_cast<long>(table.width());
    if (const long* number = std::get_if<long>(&choice)) {
        if (*number >= width || *number < -width)
            table.fail(fmt::format("there is no column {}: the table has {}", *number, width));
        return static_cast<std::size_t>((*number + width) % width);
    }
    const auto& name = std::get<std::string>(choice);
    if (header.empty())
        table.fail(fmt::format("no header names the column \"{}\": add one, or give the column's number", name));

    const bool is_exact = std::ranges::count(header, name) > 0;
    const auto matches = [&](const std::string& cell) { return is_exact ? cell == name : plain(cell) == plain(name); };
    const auto found = std::ranges::count_if(header, matches);
    if (found == 0) table.fail(fmt::format("no column is called \"{}\". {}", name, suggest(name, header)));
    if (found > 1) table.fail(fmt::format("{} columns are called \"{}\": rename them", found, name));
    return static_cast<std::size_t>(std::ranges::find_if(header, matches) - header.begin());
}

std::vector<std::size_t> feature_columns(std::size_t label, const std::vector<ColumnChoice>& ignored,
                                         const Lines& header, const TextTable& table) {
    std::set<std::size_t> others{label};
    if (!header.empty() && header[0].empty()) others.insert(0);  // an unnamed row index
    for (const ColumnChoice& choice : ignored) others.insert(find_column(choice, header, table));
    std::vector<std::size_t> columns;
    for (std::size_t column = 0; column < table.width(); ++column) {
        if (!others.contains(column)) columns.push_back(column);
    }
    if (columns.empty())
        table.fail("expected a label and at least one feature: separate them by commas, semicolons or tabs");
    return columns;
}

/// The header that pandas writes for columns without names.
bool counts_columns(const TextTable& table) {
    for (std::size_t column = 0; column < table.cells().size(); ++column) {
        if (table.cells()[column] != std::to_string(column)) return false;
    }
    return table.cells().size() > 3;
}

/// Moves to the first row of data, and returns the header above it if there is one.
Lines skip_to_data(TextTable& table) {
    Lines header;
    while (table.next()) {
        if (table.is_title()) continue;
        if (header.empty() && counts_columns(table))
            table.fail("0, 1, 2, ... may be a header or a sample: remove it, or put a row of names above the samples");
        // A row with numbers is a header only if it has a word where the next row has a number.
        TextTable ahead = table;
        bool is_header = !table.has_number();
        for (std::size_t column = 0; column < table.cells().size() && header.empty(); ++column) {
            if (column == 0 && !ahead.next()) break;
            is_header = is_header || (!table.try_number(column) && ahead.try_number(column));
        }
        if (!is_header) return header;
        header = table.cells();
    }
    table.fail("no rows of numbers found: check the file");
}

}  // namespace

template <class Real>
Dataset<Real> parse_libsvm(std::string_view text, const std::string& file) {
    Dataset<Real> data{.shape = {}, .row_starts = {0}, .first_column = 1};
    std::uint32_t last_column = 1;
    TextLines lines(text, file);
    while (const auto whole = lines.next()) {
        std::string_view line = whole->substr(0, whole->find('#'));
        const std::string_view first = take_word(line);
        const auto label = parse_decimal(first);
        if (first.empty() || (!label && data.labels.empty() && lines.number() <= 3))
            continue;  // an empty row, or a title
        if (!label)
            lines.fail(fmt::format("expected a label, found \"{:.40}\": a line is LABEL INDEX:VALUE ...", first));
        for (std::string_view word = take_word(line); !word.empty(); word = take_word(line)) {
            if (word.starts_with("qid:")) continue;
            const std::size_t colon = word.find(':');
            const double column = parse_decimal(word.substr(0, colon)).value_or(-1);
            const double value =
                colon == std::string_view::npos ? NAN : parse_decimal(word.substr(colon + 1)).value_or(NAN);
            if (!fits<Real>(value) || column < 0 || column != std::trunc(column) || column > limits::kDimension) {
                lines.fail(
                    fmt::format("expected INDEX:VALUE with a decimal point and an index up to {}, found \"{:.40}\"",
                                limits::kDimension, word));
            }
            data.columns.push_back(static_cast<std::uint32_t>(column));
            data.values.push_back(static_cast<Real>(value));
            if (data.columns.size() > data.row_starts.back() + 1 && data.columns.back() <= data.columns.end()[-2])
                lines.fail("the indices must rise: sort them");
            data.first_column = std::min(data.first_column, data.columns.back());
            last_column = std::max(last_column, data.columns.back());
        }
        data.labels.push_back(*label);
        data.row_starts.push_back(data.columns.size());
    }
    if (data.labels.empty()) lines.fail("no rows found: a line is LABEL INDEX:VALUE ...");
    data.shape.width = last_column + 1 - data.first_column;
    return data;
}

template <class Real>
Dataset<Real> parse_csv(std::string_view text, const std::string& file, const ColumnChoice& label,
                        const std::vector<ColumnChoice>& ignored) {
    TextTable table(text, file);
    const Lines header = skip_to_data(table);
    const std::size_t label_column = find_column(label, header, table);
    const std::vector<std::size_t> features = feature_columns(label_column, ignored, header, table);
    Dataset<Real> data{{1, 1, features.size()}};
    for (const std::size_t column : header.size() == table.width() ? features : std::vector<std::size_t>())
        data.feature_names.push_back(plain(header[column]));
    const bool has_names = !table.try_number(label_column);
    std::map<std::string, double> names;
    do {
        const Lines& cells = table.cells();
        if (cells.size() != table.width())
            table.fail(
                fmt::format("expected {} cells, found {}: complete or remove the row", table.width(), cells.size()));
        for (const std::size_t column : features) {
            if (data.labels.empty() && !table.try_number(column)) {
                table.fail(
                    fmt::format("column {} (from 0) starts with \"{:.40}\", which is not a number: correct it, or "
                                "list the column under \"ignore\"",
                                column, cells[column]));
            }
            const double value = table.number(column);
            if (!fits<Real>(value)) table.fail("a value is too large for float32: scale it, or use float64");
            data.values.push_back(static_cast<Real>(value));
        }
        if (cells[label_column].empty()) table.fail("the label is missing: complete or remove the row");
        data.labels.push_back(has_names ? names.emplace(lower_case(cells[label_column]), names.size()).first->second
                                        : table.number(label_column));
    } while (table.next());
    table.check_decimal_marks();

    Numbers rank(names.size());
    for (const auto& [name, seen] : names) {
        rank[static_cast<std::size_t>(seen)] = static_cast<double>(data.label_names.size());
        data.label_names.push_back(name);
    }
    for (double& value : data.labels) value = has_names ? rank[static_cast<std::size_t>(value)] : value;
    return data;
}

template Dataset<float> parse_libsvm(std::string_view, const std::string&);
template Dataset<double> parse_libsvm(std::string_view, const std::string&);
template Dataset<float> parse_csv(std::string_view, const std::string&, const ColumnChoice&,
                                  const std::vector<ColumnChoice>&);
template Dataset<double> parse_csv(std::string_view, const std::string&, const ColumnChoice&,
                                   const std::vector<ColumnChoice>&);

}  // namespace hearsay
