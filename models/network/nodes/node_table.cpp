#include <algorithm>
#include <map>

#include <fmt/format.h>

#include "models/network/nodes/node_column.hpp"
#include "models/network/nodes/profiles.hpp"
#include "sim/config/suggest.hpp"
#include "sim/config/units.hpp"
#include "sim/io/table_head.hpp"

namespace hearsay {
namespace {

/// The number of each column, by its name.
std::map<std::string, std::size_t> find_node_columns(const TableHead& head, const TextTable& table) {
    const Lines known{"node", "compute", "gradient_time", "sample_time", "uplink", "downlink"};
    std::map<std::string, std::size_t> columns;
    for (std::size_t at = head.has_index ? 1 : 0; at < head.names.size(); ++at) {
        const std::string name = plain_name(head.names[at]);
        if (std::ranges::count(known, name) == 0)
            table.fail(fmt::format("the header has the unknown column \"{:.40}\". {}", name, suggest(name, known)));
        if (!columns.emplace(name, at).second) table.fail(fmt::format("the header has \"{}\" twice: remove one", name));
    }
    if (!head.has_rows) table.fail("expected a header, and a row for each node below it");
    return columns;
}

/// A bare number is in `unit`.
std::string with_unit(const TextTable& table, std::size_t column, const char* unit) {
    const std::optional<double> number = table.try_number(column);
    return number ? fmt::format("{:.12f}{}", *number, unit) : std::string(table.cell(column));
}

void read_node_row(const TextTable& table, const std::map<std::string, std::size_t>& columns, NodeProfile& profile) {
    for (const auto& [name, column] : columns) {
        if (name == "node" || is_missing(table.cell(column))) continue;
        const auto refuse = [&, &name = name, column = column](std::string_view expected) {
            table.fail(fmt::format("{}: expected {}, found \"{:.40}\"", name, expected, table.cell(column)));
        };
        if (name == "uplink" || name == "downlink") {
            const std::optional<double> rate = parse_rate(with_unit(table, column, "bit/s"));
            if (!rate) refuse("a rate such as 10Mbit/s, or bits per second");
            (name == "uplink" ? profile.uplink : profile.downlink) = Capacity{*rate};
        } else {
            const std::optional<Time> time = parse_time(with_unit(table, column, "s"));
            if (!time) refuse("a time such as 5ms, or seconds");
            if (name == "compute") profile.compute = Duration{*time};
            if (name == "gradient_time") profile.gradient = Duration{*time};
            if (name == "sample_time") profile.sample = Duration{*time};
        }
    }
}

}  // namespace

void read_node_table(const Settings& settings, std::uint32_t nodes, RunContext& context,
                     ProfileTable<NodeProfile>& profiles) {
    profiles.chosen.resize(nodes);
    Inputs& inputs = context.inputs;
    const std::size_t rows = inputs.parse_text(settings["path"], [&](std::string_view text, const std::string& file) {
        TextTable table(text, file);
        const auto columns = find_node_columns(read_head(table, true, "add a header"), table);
        std::optional<NodeColumn> node_column;
        if (columns.contains("node")) node_column.emplace(table, columns.at("node"), nodes, settings, context);
        std::size_t count = 0;
        do {
            if (!table.is_whole())
                table.fail(fmt::format("expected {} cells: complete or remove the row", table.width()));
            const std::size_t node = node_column ? node_column->read(table) : count;
            if (node >= nodes) table.fail(fmt::format("expected a node from 0 to {}", nodes - 1));
            std::uint32_t& chosen = profiles.chosen[node];
            if (chosen != 0) table.fail(fmt::format("node {} is listed twice: remove one row", node));
            chosen = static_cast<std::uint32_t>(profiles.profiles.size());
            NodeProfile profile = profiles.profiles[0];
            read_node_row(table, columns, profile);
            profiles.profiles.push_back(std::move(profile));
            ++count;
        } while (table.next());
        table.check_decimal_marks();
        return count;
    });
    inputs.report(settings["path"].text(), fmt::format("{} of {}", rows, counted(nodes, "node")));
}

}  // namespace hearsay
