#include "sim/io/file_part.hpp"

#include <boost/algorithm/string/replace.hpp>

#include "sim/io/archives.hpp"
#include "sim/io/text_encoding.hpp"

namespace hearsay {
namespace {

void append_row(const Lines& cells, char separator, std::string& text) {
    for (const std::string& cell : cells) {
        const bool needs_quotes =
            cell.find_first_of({separator, '"', '\r', '\n', '\t', '#', '%'}) != std::string::npos ||
            (cell.empty() && separator == ' ');
        text += needs_quotes ? '"' + boost::replace_all_copy(cell, "\"", "\"\"") + '"' : cell;
        text += &cell == &cells.back() ? '\n' : separator;
    }
}

}  // namespace

std::optional<FilePart> FilePart::of_table(const TextTable& table, Lines header, std::set<std::size_t> columns) {
    if (columns.size() >= table.width()) return std::nullopt;
    return FilePart{{}, std::move(columns), std::move(header), table.line(), table.format()};
}

FilePart FilePart::from_json(const Json& stored) {
    if (stored.contains("members")) return {stored["members"]};
    const TableFormat format{.separator = stored.at("separator").get<std::string>().at(0),
                             .starts_with_text = stored.at("starts_with_text")};
    return {{}, stored.at("columns"), stored.at("header"), stored.at("first_line"), format};
}

Json FilePart::to_json() const {
    if (!members.empty()) return {{"members", members}};
    return {{"columns", columns},
            {"header", header},
            {"first_line", first_line},
            {"separator", std::string(1, format.separator.value())},
            {"starts_with_text", format.starts_with_text}};
}

std::string FilePart::excerpt(std::string bytes, const std::string& file) const {
    std::string kept;
    if (!members.empty()) {
        ZipWriter zip([&](std::string_view piece) { kept += piece; });
        for (const auto& [name, member] : unpack(bytes, file)) {
            if (members.contains(name)) zip.add(name, member);
        }
        zip.finish();
        return kept;
    }
    const std::string text = to_utf8(std::move(bytes));
    append_row(header, *format.separator, kept);
    for (TextTable table(text, file, format); table.next();) {
        if (table.line() < first_line) continue;
        Lines cells(table.width(), "NA");
        for (const std::size_t column : columns) {
            if (column < cells.size()) cells[column] = table.cell(column);
        }
        append_row(cells, *format.separator, kept);
    }
    return kept;
}

std::optional<FilePart> unite(std::optional<FilePart> first, const std::optional<FilePart>& second) {
    if (!first || !second) return std::nullopt;
    if (first->first_line != second->first_line || first->format.separator != second->format.separator)
        return std::nullopt;
    first->members.insert(second->members.begin(), second->members.end());
    first->columns.insert(second->columns.begin(), second->columns.end());
    return first;
}

}  // namespace hearsay
