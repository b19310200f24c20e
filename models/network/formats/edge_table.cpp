#include <algorithm>
#include <array>
#include <cmath>
#include <set>

#include <fmt/format.h>

#include "models/network/formats/graph_files.hpp"
#include "sim/config/limits.hpp"
#include "sim/config/units.hpp"
#include "sim/io/table_head.hpp"

namespace hearsay {
namespace {

/// The columns of an edge's two ends, if the row names them.
std::optional<std::array<std::size_t, 2>> named_ends(const Lines& cells) {
    const auto column = [&](const std::set<std::string>& names) {
        const auto is_named = [&](const std::string& cell) { return names.contains(lower_case(cell)); };
        return static_cast<std::size_t>(std::ranges::find_if(cells, is_named) - cells.begin());
    };
    const std::array ends{column({"source", "from", "src", "sender", "node1", "fromnodeid"}),
                          column({"target", "to", "dst", "dest", "destination", "receiver", "node2", "tonodeid"})};
    return std::max(ends[0], ends[1]) < cells.size() ? std::optional(ends) : std::nullopt;
}

/// Detects rows of a time and two nodes: the first column is sorted, and only the next two share their values.
bool may_list_contacts(TextTable table) {
    constexpr std::size_t kSampledRows = 10'000;
    std::array<std::set<std::string>, 3> values;
    double previous = -INFINITY;
    std::size_t rows = 0;
    do {
        const std::optional<double> time = table.try_number(0);
        if (!time || *time < previous || table.cells().size() < 3 || table.cell(1) == table.cell(2)) return false;
        previous = *time;
        for (std::size_t column = 0; column < values.size(); ++column) values[column].emplace(table.cell(column));
    } while (++rows < kSampledRows && table.next());
    const auto share_met_again = [&](std::size_t column, std::size_t in_column) {
        const auto is_there = [&](const std::string& value) { return values[in_column].contains(value); };
        return static_cast<double>(std::ranges::count_if(values[column], is_there)) /
               static_cast<double>(values[column].size());
    };
    return values[0].size() >= 3 && share_met_again(0, 1) < 0.5 && share_met_again(1, 2) >= 0.5 &&
           share_met_again(2, 1) >= 0.5;
}

/// Rows such as "Aston,+North Corby,+South".
bool may_have_commas_in_names(TextTable table) {
    const auto has_space = [&](std::size_t column) { return table.cell(column).find(' ') != std::string_view::npos; };
    do {
        const bool fits =
            table.cells().size() == 3 && !has_space(0) && has_space(1) && !has_space(2) && is_word(table, 2);
        if (!fits) return false;
    } while (table.next());
    return table.format().separator == ',';
}

class EdgeTable {
public:
    EdgeTable(std::string_view text, const std::string& file, const TableFormat& format)
        : table_(text, file, format),
          builder_(file),
          header_(format.header),
          knows_separator_(format.separator.has_value()) {}

    GraphFile read() {
        if (!find_first_edge()) return builder_.finish();
        const TextTable first_row = table_;
        do {
            add_edge();
        } while (table_.next());
        table_.check_decimal_marks();
        if (!header_) refuse_ambiguous_first_row(first_row);
        if (!header_ && columns_.empty() && may_list_contacts(first_row)) {
            first_row.fail(
                R"(the first column may hold times, as in a list of contacts: put the header "time source target" above )"
                R"(the rows, or set "header" to false if that column holds nodes)");
        }
        if (!knows_separator_ && columns_.empty() && may_have_commas_in_names(first_row))
            first_row.fail(R"(commas or spaces may separate these names: set "separator" to comma or space)");
        refuse_square_matrix();
        if (count_line_) add_counted_nodes();
        builder_.sort_numeric_names();
        GraphFile graph = builder_.finish();
        graph.columns = columns_;
        if (!count_line_) graph.ends = FilePart::of_table(first_row, columns_, {ends_[0], ends_[1]});
        // The row "0, 1" may be pandas' column numbers, or the first edge of a path.
        const bool starts_like_pandas = first_edge_[0] == "0" && first_edge_[1] == "1" && !table_.is_blank_separated();
        if (starts_like_pandas && !header_ && columns_.empty() && !meets_node_zero_)
            graph.remark = R"(the first row, 0 and 1, is node 0's only edge: set "header" if it is none)";
        return graph;
    }

private:
    bool find_first_edge() {
        bool has_row = table_.next();
        for (; has_row && table_.cells().size() == 1; has_row = table_.next()) {
            if (node_number(table_.cell(0))) count_line_ = table_;
        }
        for (; has_row && columns_.empty(); has_row = table_.next()) {
            TextTable ahead = table_;
            const bool has_next = ahead.next();
            const bool is_title = !table_.is_whole() && !table_.try_number(0) && !is_short_header(ahead);
            if (is_title || (!named_ends(table_.cells()) && has_next && named_ends(ahead.cells()))) continue;
            const bool is_above_in_comment =
                table_.comment_above().size() == table_.cells().size() && !is_header(ahead, has_next);
            if (header_ == true && is_above_in_comment) {
                columns_ = table_.comment_above();
                break;
            }
            if (!header_.value_or(is_header(ahead, has_next))) break;
            columns_ = table_.cells();
            if (is_short_header(ahead)) columns_.insert(columns_.begin(), "");
            std::size_t first = names_an_index(columns_[0]) ? 1 : 0;
            const std::vector<std::size_t> others =
                columns_named(columns_, {"t", "time", "timestamp", "date", "edge_id"});
            if (std::ranges::count(others, first) > 0 && first + 2 < columns_.size()) ++first;
            ends_ = named_ends(columns_).value_or(std::array{first, first + 1});
        }
        return has_row;
    }

    /// R leaves out the cell above the row names.
    [[nodiscard]] bool is_short_header(const TextTable& below) const {
        const bool is_quoted = table_.starts_with_quote() && below.starts_with_quote();
        const bool is_above_row_one = named_ends(table_.cells()) && below.cell(0) == "1" && below.is_blank_separated();
        return (is_quoted || is_above_row_one) && !table_.try_number(0) &&
               table_.cells().size() + 1 == below.cells().size();
    }

    // Nodes may have names, so other text is a header only if numbers follow.
    [[nodiscard]] bool is_header(const TextTable& below, bool has_next) const {
        const auto has_number = [](const TextTable& row) {
            for (std::size_t column = 0; column < row.cells().size(); ++column) {
                if (row.try_number(column)) return true;
            }
            return false;
        };
        return named_ends(table_.cells()) || names_an_index(table_.cell(0)) || is_short_header(below) ||
               (has_next && !has_number(table_) && has_number(below));
    }

    void add_edge() {
        const std::array<std::string, 2> names{std::string(table_.cell(ends_[0])), std::string(table_.cell(ends_[1]))};
        if (names[0].empty() || names[1].empty() || names[1].starts_with('{'))
            table_.fail("expected two nodes: correct or remove the line. Save an adjacency list as a list of edges");
        if (first_length_ == 0) first_length_ = table_.cells().size();
        const bool adds_a_weight = std::max(table_.cells().size(), first_length_) == 3 && !is_word(table_, 2);
        if (table_.cells().size() != first_length_ && table_.is_blank_separated() &&
            !(adds_a_weight && has_plain_third_))
            table_.fail("the rows differ in length: list one edge on each line, with no spaces in names");
        has_plain_third_ &= !is_word(table_, 2);
        has_only_bits_ &=
            std::ranges::all_of(table_.cells(), [](const std::string& cell) { return cell == "0" || cell == "1"; });
        const bool has_row_names = !columns_.empty() && names_an_index(columns_[0]);
        has_zero_diagonal_ &= table_.try_number(builder_.edges() + (has_row_names ? 1 : 0)) == 0;
        for (const std::string& name : names) {
            const bool is_new = builder_.add_node(name);
            meets_first_edge_ |= !is_new && std::ranges::count(first_edge_, name) > 0;
        }
        meets_node_zero_ |= builder_.edges() > 0 && std::ranges::count(names, "0") > 0;
        if (builder_.edges() == 0) first_edge_ = names;
        builder_.add_edge(names[0], names[1]);
        for (std::size_t column = 0; column < table_.cells().size(); ++column) {
            if (column == ends_[0] || column == ends_[1]) continue;
            const std::string name = column < columns_.size() ? columns_[column] : std::to_string(column);
            builder_.note(GraphBuilder::Owner::edge, name, table_.cell(column), table_.try_number(column));
        }
    }

    void refuse_ambiguous_first_row(const TextTable& first_row) const {
        if (!columns_.empty() || builder_.edges() < 4) return;
        const bool has_names = !first_row.try_number(0) || (first_edge_[0] == "0" && first_edge_[1] == "1");
        if (has_names && !meets_first_edge_ && (!table_.is_blank_separated() || first_row.starts_with_quote()))
            first_row.fail(
                fmt::format("this row may be a header, or an edge that shares no node with any other: {}", kSetHeader));

        const std::optional<std::size_t> nodes = node_number(first_edge_[0]);
        const bool counts_edges = node_number(first_edge_[1]) == builder_.edges() - 1;
        const bool counts_nodes = nodes <= builder_.nodes() && nodes >= builder_.nodes() - 2;
        if (counts_edges && counts_nodes)
            first_row.fail(
                fmt::format("this row may be an edge, or a header that counts the nodes and edges: {}", kSetHeader));
    }

    void refuse_square_matrix() const {
        const std::size_t side = table_.width() - (!columns_.empty() && names_an_index(columns_[0]) ? 1 : 0);
        if (side > 2 && builder_.edges() == side && (has_zero_diagonal_ || has_only_bits_ || side > 10)) {
            builder_.fail(
                "this looks like a square matrix: list the edges, one on each line; or, if it contains latencies, give "
                "it as network.latency_matrix");
        }
    }

    /// Nodes without an edge are known from the count alone.
    void add_counted_nodes() {
        const std::size_t count = node_number(count_line_->cell(0)).value();
        if (count == builder_.nodes()) return;
        const std::size_t first = builder_.has_node(std::to_string(count)) ? 1 : 0;
        const bool may_count_edges = count == builder_.edges();
        for (std::size_t node = first; node < first + count && count <= limits::kNodes; ++node)
            builder_.add_node(std::to_string(node));
        if (may_count_edges || builder_.nodes() != count)
            count_line_->fail("this number is not clearly the count of the nodes below: remove the line");
    }

    TextTable table_;
    GraphBuilder builder_;
    std::optional<bool> header_;
    bool knows_separator_;
    std::optional<TextTable> count_line_;
    Lines columns_;
    std::array<std::size_t, 2> ends_{0, 1};
    std::array<std::string, 2> first_edge_;
    bool meets_first_edge_ = false;
    bool has_zero_diagonal_ = true;
    bool has_only_bits_ = true;
    bool has_plain_third_ = true;  ///< no row has text in its third column
    bool meets_node_zero_ = false;
    std::size_t first_length_ = 0;
};

}  // namespace

std::optional<std::size_t> node_number(std::string_view text) {
    const double value = parse_decimal(text).value_or(-1);
    if (value < 0 || value != std::trunc(value) || value > limits::kLinks) return std::nullopt;
    return static_cast<std::size_t>(value);
}

GraphFile parse_edge_table(std::string_view text, const std::string& file, const TableFormat& format) {
    return EdgeTable(text, file, format).read();
}

}  // namespace hearsay
