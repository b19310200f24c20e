#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "models/network/formats/graph_files.hpp"
#include "sim/base/error.hpp"
#include "sim/config/units.hpp"

namespace hearsay {

void GraphBuilder::fail(std::string_view message) const { throw InputError(fmt::format("{}: {}", file_, message)); }

void GraphBuilder::note(Owner owner, std::string_view name, std::string_view text, std::optional<double> value) {
    constexpr std::size_t kMaxAttributes = 256;
    GraphFile::Attributes& attributes = owner == Owner::edge ? graph_.of_edges : graph_.of_nodes;
    const std::string key = lower_case(name);
    if (owner == Owner::node && key == "label") {
        graph_.labels.resize(nodes());
        graph_.labels.back() = text;
    }
    if (is_missing(text) || text == "None") return;
    if (attributes.size() == kMaxAttributes && !attributes.contains(key)) return;
    GraphFile::Attribute& attribute = attributes[key];
    if (!value) {
        if (attribute.unreadable.empty()) attribute.unreadable = text;
        return;
    }
    attribute.values.resize(owner == Owner::edge ? edges() : nodes(), NAN);
    attribute.values.back() = *value;
}

void GraphBuilder::note(Owner owner, std::string_view name, std::string_view text) {
    note(owner, name, trim(text), parse_decimal(text));
}

void GraphBuilder::sort_numeric_names() {
    std::vector<std::pair<double, std::string>> names;
    for (const auto& [name, number] : numbers_) {
        const auto value = parse_decimal(name);
        if (!value) return;
        names.emplace_back(*value, name);
    }
    std::sort(names.begin(), names.end());
    // pandas writes a column with missing values as floats, so 7 and 7.0 are one node.
    std::uint32_t rank = 0;
    for (std::size_t at = 0; at < names.size(); ++at) {
        const bool is_exact = std::abs(names[at].first) < 0x1p53;
        const bool repeats = at > 0 && is_exact && names[at].first == names[at - 1].first &&
                             names[at].second == names[at - 1].second + ".0";
        numbers_[names[at].second] = repeats ? rank - 1 : rank++;
    }
    graph_.nodes = rank;
}

GraphFile GraphBuilder::finish() {
    if (nodes() == 0) fail("no nodes found: check the file, or name its format");
    if (graph_.nodes == 0) graph_.nodes = nodes();
    graph_.names.resize(graph_.nodes);
    for (const auto& [name, number] : numbers_) graph_.names[number] = std::max(graph_.names[number], name);
    for (const auto& [from, to] : ends_) graph_.edges.push_back({number(from), number(to)});
    return std::move(graph_);
}

std::uint32_t GraphBuilder::number(const std::string& name) const {
    const auto found = numbers_.find(name);
    if (found == numbers_.end())
        fail(fmt::format("an edge names the node \"{:.40}\", which is not declared: add it", name));
    return found->second;
}

}  // namespace hearsay
