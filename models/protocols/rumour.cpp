#include <boost/graph/breadth_first_search.hpp>

#include "models/network/graph/boost_graph.hpp"
#include "models/protocols/spreading.hpp"

namespace hearsay {
namespace {

using Colours = std::vector<boost::default_color_type>;

/// The nodes that no path from the source reaches stay white.
Colours search_from(std::uint32_t start, const Graph& graph) {
    if (graph.is_implicit()) return Colours(graph.nodes(), boost::black_color);
    Colours colours(graph.nodes(), boost::white_color);
    boost::queue<std::uint32_t> queue;
    boost::breadth_first_visit(graph, start, queue, boost::default_bfs_visitor(), colours.data());
    return colours;
}

/// A call that would change nothing is not made: that of an uninformed node in push, or of an informed one in pull.
struct Rumour final : Protocol {
    static constexpr std::uint32_t kRumour = 0;
    static constexpr std::uint32_t kRequest = 1;

    Rumour(const Settings& settings, ProtocolSetup& setup)
        : source(declare_spreading(settings, setup)),
          reached(std::make_shared<Colours>(search_from(source, setup.graph))),
          interval(settings["interval"].time().seconds()),
          pushes(settings["mode"].text() != "pull"),
          pulls(settings["mode"].text() != "push") {
        setup.needs_replies = pulls;
    }

    void on_start(Node& view) override {
        if ((*reached)[view.node] == boost::white_color) view.mark_done();
        if (pulls) wait_for_tick(view);
        if (view.node == source) learn(view);
    }

    void on_timer(Node& view, std::uint32_t /*tag*/) override {
        is_ticking = false;
        const std::span<const std::uint32_t> neighbours = view.neighbours();
        if (!makes_calls() || neighbours.empty()) return;
        view.send_bits(1);
        view.post(neighbours[view.random().below(neighbours.size())], is_informed ? kRumour : kRequest);
        wait_for_tick(view);
    }

    void on_message(Node& view, std::uint32_t sender, std::uint32_t kind) override {
        if (kind == kRumour && !is_informed) learn(view);
        if (kind == kRequest && is_informed) {
            view.send_bits(1);
            view.post(sender, kRumour);
        }
    }

    // A Poisson clock has no memory, so it may stop while the node is alone.
    void on_link_up(Node& view, std::uint32_t /*neighbour*/) override {
        if (makes_calls()) wait_for_tick(view);
    }

    [[nodiscard]] bool makes_calls() const { return is_informed ? pushes : pulls; }
    void learn(Node& view) {
        is_informed = true;
        view.log("informed", 1);
        view.mark_done();
        if (!pulls) wait_for_tick(view);
    }

    void wait_for_tick(Node& view) {
        if (view.neighbours().empty() || std::exchange(is_ticking, true)) return;
        view.set_timer(Time::from_seconds(interval * view.random().exponential()));
    }
    void visit(StateVisit& state) override {
        state("is_informed", is_informed);
        state.keep("is_ticking", is_ticking);
    }

    std::uint32_t source;
    std::shared_ptr<const Colours> reached;
    double interval;
    bool pushes;
    bool pulls;
    bool is_informed = false;
    bool is_ticking = false;
};

}  // namespace

void add_rumour(Registry& registry) {
    add_protocol<Rumour>(registry, "rumour",
                         "At each tick of its Poisson clock a node calls a random neighbour. The run ends when all "
                         "reachable nodes are informed",
                         {source_parameter(),
                          {"interval", type::positive_time(), "Mean time between the ticks of a node's Poisson clock"},
                          {"mode", type::choice({"push", "pull", "push_pull"}),
                           "Whether the caller sends the rumour, requests it, or both", R"("push")"}});
}

}  // namespace hearsay
