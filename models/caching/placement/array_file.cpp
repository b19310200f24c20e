#include <cmath>

#include <fmt/format.h>

#include "models/caching/placement/placement.hpp"
#include "sim/io/table_head.hpp"

namespace hearsay {
namespace {

std::optional<std::int64_t> read_cell(const TextTable& table, std::size_t column) {
    const std::string_view text = table.cell(column);
    if (text == "*" || text == "∗") return kCached;
    const double number = table.try_number(column).value_or(-1);
    if (number < 0 || number > 1e15 || number != std::trunc(number)) return std::nullopt;
    return static_cast<std::int64_t>(number);
}

bool has_only_words(const TextTable& table) {
    for (std::size_t column = 0; column < table.cells().size(); ++column) {
        if (read_cell(table, column)) return false;
    }
    return true;
}

/// Whether the cells from column `first` on are "0, 1, 2, ..." or "1, 2, 3, ...".
bool numbers_the_columns(const TextTable& table, std::size_t first) {
    const std::optional<std::int64_t> start = read_cell(table, first);
    if (start != 0 && start != 1) return false;
    for (std::size_t column = first; column < table.cells().size(); ++column) {
        if (read_cell(table, column) != start.value_or(0) + static_cast<std::int64_t>(column - first)) return false;
    }
    return true;
}

/// Advances to the first row of the array. Returns whether there was a header.
bool skip_header(TextTable& table, std::optional<bool> header) {
    bool has_header = false;
    for (;;) {
        if (!table.next()) table.fail("no rows found: a row has a * or a number for each user");
        const bool is_full = table.cells().size() == table.width();
        const bool starts_with_name = !read_cell(table, 0);
        const bool lacks_corner =
            table.cells().size() + 1 == table.width() && (has_only_words(table) || numbers_the_columns(table, 0));
        const bool is_title = !is_full && !lacks_corner && is_word(table, 0) && starts_with_name;
        const bool looks_like_header =
            lacks_corner || has_only_words(table) || (starts_with_name && numbers_the_columns(table, 1));
        if (!is_title && (has_header || !header.value_or(looks_like_header))) break;
        has_header |= !is_title;
    }
    TextTable ahead = table;
    if (!header && !has_header && numbers_the_columns(table, 0) && table.width() > 1 && ahead.next())
        table.fail(fmt::format("this row may be a header, or a packet that nobody caches: {}", kSetHeader));
    return has_header;
}

}  // namespace

DeliveryArray parse_array(std::string_view text, const std::string& file, const TableFormat& format,
                          std::size_t users) {
    TextTable table(text, file, format);
    const bool has_header = skip_header(table, format.header);
    const bool has_spare_column = table.width() == users + 1;
    const bool names_the_rows = has_spare_column && table.cell(0) != "*" && (has_header || !read_cell(table, 0));
    if (has_spare_column && !names_the_rows)
        table.fail(
            fmt::format("has {} columns for {} users: if the first only numbers the rows, remove it or add a header",
                        table.width(), users));
    const std::size_t first = names_the_rows ? 1 : 0;
    DeliveryArray array;
    do {
        if (!table.is_whole())
            table.fail(fmt::format("has {} cells, where most rows have {}: give one for each user",
                                   table.cells().size(), table.width()));
        if (names_the_rows && table.cell(0) == "*")
            table.fail(fmt::format("has {} columns for {} users: give one for each", table.width(), users));
        std::vector<std::int64_t>& row = array.emplace_back();
        for (std::size_t column = first; column < table.width(); ++column) {
            const std::optional<std::int64_t> cell = read_cell(table, column);
            if (!cell)
                table.fail(fmt::format(R"(expected * or a whole number from 0, found "{:.40}")", table.cell(column)));
            row.push_back(*cell);
        }
    } while (table.next());
    return array;
}

}  // namespace hearsay
