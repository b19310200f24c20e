#pragma once

#include "models/network/graph/graph.hpp"
#include "sim/config/settings.hpp"

namespace hearsay {

Type node_list_type();
/// The listed nodes, sorted and without duplicates. Fails if one does not exist.
std::vector<std::uint32_t> read_node_set(const Settings& list, std::size_t nodes);

/// The keys `nodes`, `between` and `links`, one of which chooses links.
Parameters link_choice_parameters();

/// The links that those keys select. Its memory use depends on the lists, not on the graph.
class LinkChoice {
public:
    LinkChoice(const Settings& settings, const Graph& graph);

    [[nodiscard]] bool contains(std::uint32_t from, std::uint32_t to) const;
    /// The explicitly listed links, ascending.
    [[nodiscard]] const std::vector<Edge>& listed_links() const { return listed_; }
    /// Every other chosen link has an end among these.
    [[nodiscard]] const std::vector<std::uint32_t>& nodes() const { return first_; }
    /// The graph's numbers of all chosen links, ascending.
    [[nodiscard]] std::vector<std::uint32_t> numbers_in(const Graph& graph) const;

private:
    std::vector<Edge> listed_;
    std::vector<std::uint32_t> first_;
    std::optional<std::vector<std::uint32_t>> second_;  ///< all nodes, if there is none
    bool is_two_way_;
};

}  // namespace hearsay
