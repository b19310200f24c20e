#include "tools/report/table.hpp"

#include <algorithm>
#include <utility>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "tools/scenario/text.hpp"

namespace hearsay {
namespace {

constexpr std::size_t kLongestCell = 30;  // a longer one wraps

std::size_t width_of_column(const Table& table, std::size_t column) {
    std::size_t width = characters(table.header[column]);
    for (const Lines& row : table.rows) width = std::max(width, characters(row[column]));
    return width;
}

/// A column of sentences has one of these headings.
bool is_aligned_left(const Lines& header, std::size_t column) {
    return column == 0 || header[column] == "remarks" || header[column] == "verdict";
}

std::string latex_row(const Lines& cells) {
    Lines parts;
    for (const std::string& cell : cells) {
        Lines lines = wrapped(cell, kLongestCell);
        for (std::string& line : lines) line = latex_text(line);
        parts.push_back(lines.size() <= 1 ? latex_text(cell)
                                          : fmt::format("\\begin{{tabular}}[t]{{@{{}}l@{{}}}}{}\\end{{tabular}}",
                                                        fmt::join(lines, "\\\\{}")));
    }
    return fmt::format("{{}}{} \\\\\n", fmt::join(parts, " & "));
}

/// It shrinks if it is still wider than the line.
std::string latex_block(const Lines& header, const std::string& rows) {
    std::string columns;
    for (std::size_t column = 0; column < header.size(); ++column)
        columns += is_aligned_left(header, column) ? 'l' : 'r';
    return fmt::format(
        "\\sbox0{{\\begin{{tabular}}{{{}}}\n\\toprule\n{}\\midrule\n{}\\bottomrule\n\\end{{tabular}}}}%\n"
        "\\noindent\\ifdim\\wd0>\\linewidth\\resizebox{{\\linewidth}}{{!}}{{\\usebox0}}"
        "\\else\\usebox0\\fi\\par\\medskip\n",
        columns, latex_row(header), rows);
}

std::string html_row(const Lines& header, const Lines& cells, const char* tag) {
    std::string html = "<tr>";
    for (std::size_t column = 0; column < cells.size(); ++column) {
        const bool is_long = characters(cells[column]) > kLongestCell;
        const char* style = is_long ? R"( class="long")" : is_aligned_left(header, column) ? R"( class="left")" : "";
        html += fmt::format("<{0}{1}>{2}</{0}>", tag, style, html_text(cells[column]));
    }
    return html + "</tr>\n";
}

std::string html_cells(const Table& table, const char* style) {
    std::string html = fmt::format(R"(<div class="{}"><table><thead>{}</thead><tbody>)", style,
                                   html_row(table.header, table.header, "th"));
    for (const Lines& row : table.rows) html += html_row(table.header, row, "td");
    return html + "</tbody></table></div>\n";
}

}  // namespace

void Table::add_column_if_used(const std::string& heading, const Lines& cells) {
    if (std::ranges::all_of(cells, &std::string::empty)) return;
    header.push_back(heading);
    for (std::size_t row = 0; row < cells.size(); ++row) rows[row].push_back(cells[row]);
}

std::string Table::as_text() const {
    std::vector<Lines> all{header};
    all.insert(all.end(), rows.begin(), rows.end());
    std::vector<std::size_t> widths(header.size());
    for (std::size_t column = 0; column < widths.size(); ++column) widths[column] = width_of_column(*this, column);
    std::string text;
    for (const Lines& row : all) {
        for (std::size_t column = 0; column < row.size(); ++column) {
            const std::string padding(widths[column] - characters(row[column]), ' ');
            const std::string cell = terminal_text(row[column]);
            text += (column == 0 ? "" : "  ") + (is_aligned_left(header, column) ? cell + padding : padding + cell);
        }
        text.erase(text.find_last_not_of(' ') + 1);
        text += '\n';
    }
    for (const std::string& remark : remarks) text += terminal_text(remark) + '\n';
    return text;
}

Table Table::cut_to(std::size_t limit) const {
    Table part = *this;
    if (rows.size() <= limit) return part;
    part.rows.resize(limit);
    part.remarks.push_back(fmt::format("{} more rows are in plots/{}.tex.", rows.size() - limit, name));
    return part;
}

std::vector<Table> Table::split(std::size_t characters_in_line) const {
    const auto room_for = [&](std::size_t column) {
        return std::min(width_of_column(*this, column), kLongestCell) + 2;
    };
    std::vector<Table> parts;
    std::size_t used = 0;
    const auto add_column = [&](std::size_t column) {
        used += room_for(column);
        parts.back().header.push_back(header[column]);
        for (std::size_t row = 0; row < rows.size(); ++row) parts.back().rows[row].push_back(rows[row][column]);
    };
    for (std::size_t column = leading_columns; column < header.size(); ++column) {
        if (parts.empty() || used + room_for(column) > characters_in_line) {
            parts.push_back({name, title, {}, std::vector<Lines>(rows.size())});
            used = 0;
            for (std::size_t leading = 0; leading < leading_columns; ++leading) add_column(leading);
        }
        add_column(column);
    }
    return parts.empty() ? std::vector{*this} : parts;
}

std::string Table::as_html() const {
    constexpr std::size_t kCharactersOnPaper = 100;
    const std::vector<Table> parts = split(kCharactersOnPaper);
    std::string html = html_cells(*this, parts.size() > 1 ? "scroll on-screen" : "scroll");
    for (std::size_t at = 0; parts.size() > 1 && at < parts.size(); ++at) html += html_cells(parts[at], "on-paper");
    for (const std::string& remark : remarks) html += "<p class=\"small\">" + html_text(remark) + "</p>\n";
    return html;
}

std::string Table::as_latex() const {
    constexpr std::size_t kCharactersInLine = 84;
    constexpr std::size_t kLinesOnPage = 40;
    std::string latex = "% Needs \\usepackage{booktabs,graphicx}.\n{\\footnotesize\\setlength{\\tabcolsep}{4pt}%\n";
    for (const Table& part : split(kCharactersInLine)) {
        std::string block;
        std::size_t lines = 0;
        for (const Lines& row : part.rows) {
            block += latex_row(row);
            lines += wrapped(std::ranges::max(row, {}, characters), kLongestCell).size();
            if (lines < kLinesOnPage && &row != &part.rows.back()) continue;
            latex += latex_block(part.header, std::exchange(block, ""));
            lines = 0;
        }
    }
    for (const std::string& remark : remarks) latex += "{\\raggedright " + latex_paragraph(remark) + "\\par}\n";
    return latex + "}\n";
}

}  // namespace hearsay
