#include "tools/replay/time_use.hpp"

#include <algorithm>
#include <unordered_map>

namespace hearsay {
namespace {

/// A union of spans of time, which are added in the order of their ends.
class Spans {
public:
    void add(Time start, Time end) {
        if (start >= end) return;
        for (; !spans_.empty() && spans_.back().second >= start; spans_.pop_back())
            start = std::min(start, spans_.back().first);
        spans_.emplace_back(start, end);
    }

    template <class Measure>
    [[nodiscard]] Time sum(Measure measure) const {
        Time total;
        for (const auto& [start, end] : spans_) total = total + measure(start, end);
        return total;
    }

private:
    std::vector<std::pair<Time, Time>> spans_;
};

struct NodeSpans {
    Spans computing;
    Spans computing_or_sending;
    Time last_seen;
};

}  // namespace

TimeUses account_for_time(TraceFile& trace, DropCauses& drop_causes, std::pair<Time, Time> window,
                          const std::vector<std::uint32_t>& nodes) {
    TimeUses uses;
    std::unordered_map<std::uint32_t, NodeSpans> of_nodes;
    std::map<Link, Spans> of_links;
    trace.scan({.times = {window.first, Time::never()}, .nodes = nodes}, [&](const EventRecord& event) {
        const Time start = std::max(trace.start_of(event), window.first);
        const Time end = std::min(event.time, window.second);
        NodeSpans& node = of_nodes[index(events::is_arrival(event.kind) ? event.peer : event.node)];
        node.last_seen = end;
        node.computing_or_sending.add(start, end);
        if (event.kind == events::kCompute) node.computing.add(start, end);
        if (!events::is_arrival(event.kind) || start > end) return;
        const Link ends{index(event.peer), index(event.node)};
        of_links[ends].add(start, end);
        ++uses.by_link[ends].messages;
        uses.by_link[ends].lost += event.kind == events::kDelivery ? 0 : 1;
        of_nodes[ends.second].last_seen = end;
    });
    for (const auto& [ends, spans] : of_links)
        uses.by_link[ends].busy = spans.sum([](Time start, Time end) { return end - start; });
    for (const auto& [number, spans] : of_nodes) {
        const std::uint32_t node = number;
        if (!nodes.empty() && std::ranges::count(nodes, node) == 0) continue;
        const auto time_present = [&](Time start, Time end) {
            return end - start - drop_causes.time_away(node, start, end);
        };
        const Time computing = spans.computing.sum(time_present);
        const Time busy = spans.computing_or_sending.sum(time_present);
        uses.by_node[node] = {computing, busy - computing, time_present(window.first, spans.last_seen) - busy,
                              drop_causes.time_away(node, window.first, spans.last_seen)};
    }
    return uses;
}

}  // namespace hearsay
