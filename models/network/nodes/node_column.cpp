#include "models/network/nodes/node_column.hpp"

#include <cmath>

#include <fmt/format.h>

#include "sim/config/units.hpp"
#include "sim/io/table_head.hpp"

namespace hearsay {
namespace {

/// Empty unless the name is that of exactly one node.
std::optional<std::uint32_t> only_node(const std::multimap<std::string, std::uint32_t>& names,
                                       const std::string& name) {
    const auto [first, end] = names.equal_range(name);
    if (first == end || first->second != std::prev(end)->second) return std::nullopt;
    return first->second;
}

}  // namespace

NodeColumn::NodeColumn(const TextTable& table, std::size_t column, std::size_t nodes, const Settings& settings,
                       const RunContext& context)
    : column_(column), nodes_(nodes) {
    for (const auto& names : context.node_names) {
        for (std::uint32_t node = 0; node < names->size(); ++node) {
            // A label that is a number does not compete with another node's id.
            const std::string& name = (*names)[node];
            if (parse_decimal(name) && exact_names_.contains(name)) continue;
            exact_names_.emplace(name, node);
            folded_names_.emplace(fold_case(name), node);
        }
    }
    const Settings given = settings["node_numbers"];
    numbers_are_names_ = given ? given.text() == "names" : decide_whether_numbers_are_names(table);
}

std::optional<std::uint32_t> NodeColumn::by_name(const TextTable& table) const {
    const std::string name(table.cell(column_));
    if (const auto node = only_node(exact_names_, name)) return node;
    const std::optional<double> number = table.try_number(column_);
    return only_node(folded_names_, number ? fmt::to_string(*number) : fold_case(name));  // 7.0 is 7
}

std::optional<std::uint32_t> NodeColumn::by_position(const TextTable& table) const {
    const double number = table.try_number(column_).value_or(-1);
    if (number < 0 || number >= static_cast<double>(nodes_) || number != std::trunc(number)) return std::nullopt;
    return static_cast<std::uint32_t>(number);
}

bool NodeColumn::decide_whether_numbers_are_names(TextTable table) const {
    if (exact_names_.empty()) return false;
    bool may_be_positions = true;
    std::optional<TextTable> differing_row;
    do {
        if (!table.try_number(column_)) continue;
        if (!by_name(table)) return false;
        may_be_positions &= by_position(table).has_value();
        if (!differing_row && by_name(table) != by_position(table)) differing_row = table;
    } while (table.next());
    if (may_be_positions && differing_row) {
        differing_row->fail(fmt::format(
            R"({} may be the node that the graph's file calls so, or a position from 0, which is another node: )"
            R"(set "node_numbers" to "names" or "positions")",
            differing_row->cell(column_)));
    }
    return true;
}

std::uint32_t NodeColumn::read(const TextTable& table) const {
    const bool is_name = numbers_are_names_ || (!exact_names_.empty() && is_word(table, column_));
    if (const auto node = is_name ? by_name(table) : by_position(table)) return *node;
    if (!is_name)
        table.fail(fmt::format("expected a node from 0 to {}, found \"{:.40}\"", nodes_ - 1, table.cell(column_)));
    table.fail(fmt::format("the graph has no unique node called \"{:.40}\": correct it, or give its number",
                           table.cell(column_)));
}

Parameter node_numbers_parameter() {
    return {"node_numbers", type::choice({"names", "positions"}),
            "Whether node numbers are names from the graph file, or positions from 0. Needed only if this is ambiguous",
            kOptional};
}

}  // namespace hearsay
