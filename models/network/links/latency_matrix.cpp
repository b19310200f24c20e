#include "models/network/links/latency_matrix.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "sim/io/table_head.hpp"

namespace hearsay {

namespace {

/// The table's row for each node, if the table has all the graph's names or labels.
std::optional<std::vector<std::size_t>> rows_by_name(const Settings& key, const Lines& labels,
                                                     const Topology& topology) {
    for (const auto& names : {topology.names, topology.labels}) {
        if (auto rows = names ? find_nodes_among(labels, *names, key) : std::nullopt) return rows;
    }
    return std::nullopt;
}

}  // namespace

SquareTable parse_square_table(std::string_view text, const std::string& file) {
    TextTable table(text, file);
    const TableHead head = read_head(table, {}, "remove the labels");
    const bool has_labels = head.has_index || is_word(table, 0);
    const std::size_t first = has_labels ? 1 : 0;
    Matrix matrix;
    Lines labels = has_labels ? Lines() : head.names;
    for (bool has_row = head.has_rows; has_row; has_row = table.next()) {
        if (!table.is_whole()) table.fail("the rows must be equally long");
        const std::size_t own_column = first + matrix.size();
        const auto label_above = std::ranges::find(head.names, table.cell(0));
        if (has_labels && label_above != head.names.end() && own_column < head.names.size() &&
            *label_above != head.names[own_column]) {
            table.fail("the rows are in a different order from the columns: use the same order for both");
        }
        if (has_labels) labels.emplace_back(table.cell(0));
        Numbers& row = matrix.emplace_back();
        for (std::size_t column = first; column < table.width(); ++column)
            row.push_back(is_missing(table.cell(column)) ? NAN : table.number(column));
    }
    table.check_decimal_marks();

    // pandas numbers the columns unless it is told not to.
    const auto counts_from_zero = [](const Numbers& row) {
        return std::ranges::all_of(row,
                                   [&](const double& cell) { return cell == static_cast<double>(&cell - row.data()); });
    };
    if (!matrix.empty() && matrix.size() == matrix[0].size() + 1 && counts_from_zero(matrix[0]))
        matrix.erase(matrix.begin());
    return {matrix, labels};
}

void read_latency_matrix(const Settings& settings, Topology& topology, Inputs& inputs) {
    const std::string path = settings["path"].text();
    const auto table = inputs.shared<SquareTable>(
        "matrix " + path, [&] { return inputs.parse_text(settings["path"], parse_square_table); });
    const Matrix& rows = table->rows;
    inputs.report(path, fmt::format("latencies among {} nodes", rows.size()));
    const Graph& graph = topology.graph;
    if (rows.size() < graph.nodes() || rows[0].size() != rows.size()) {
        settings["path"].fail(
            fmt::format("expected a square matrix with at least {} rows, one for each node; found {} rows of {}",
                        graph.nodes(), rows.size(), rows.empty() ? 0 : rows[0].size()));
    }
    const double unit = settings["unit"].time().seconds() / (settings["round_trip"].flag() ? 2 : 1);
    topology.latency.resize(graph.link_count(), NAN);
    std::size_t unmeasured = 0;
    const auto by_name = rows_by_name(settings["path"], table->labels, topology);
    if (!by_name && topology.names && !table->labels.empty())
        topology.notes.emplace_back(
            "The latency matrix does not have the graph's node names, so its rows are taken in order.");
    graph.for_each_link([&](std::uint32_t link, std::uint32_t sender, std::uint32_t receiver) {
        const std::size_t from = by_name ? (*by_name)[sender] : sender;
        const std::size_t to = by_name ? (*by_name)[receiver] : receiver;
        const double value = rows[from][to] > 0 ? rows[from][to] : rows[to][from];
        if (value > 0) topology.latency[link] = value * unit;
        unmeasured += rows[from][to] > 0 ? 0 : 1;
    });
    if (unmeasured > 0) {
        topology.notes.push_back(
            fmt::format("The latency matrix has no positive entry for {} link directions; they use the opposite "
                        "direction's, or else network.link.latency.",
                        unmeasured));
    }
}

}  // namespace hearsay
