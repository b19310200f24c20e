#include "models/network/transport/faults.hpp"

#include <map>

#include <fmt/format.h>

namespace hearsay {
namespace {

std::uint64_t key_of_link(std::uint32_t from, std::uint32_t to) { return std::uint64_t{from} << 32U | to; }

// No link leads from a node to itself.
std::uint64_t key_of_node(std::uint32_t node) { return key_of_link(node, node); }

Fault on_chosen_links(const Settings& settings, const Graph& graph) {
    const LinkChoice choice(settings, graph);
    return {std::bind_front(&LinkChoice::contains, choice), choice.listed_links(), choice.nodes()};
}

Fault for_a_while(const Settings& settings, Fault fault) {
    fault.start = settings["start"].time();
    if (settings["end"]) fault.end = settings["end"].time();
    if (fault.end <= fault.start) settings["end"].fail("must be after start");
    return fault;
}

Fault outage(const Settings& settings, const Graph& graph) {
    return for_a_while(settings, on_chosen_links(settings, graph));
}

Fault partition(const Settings& settings, const Graph& graph) {
    std::map<std::uint32_t, std::uint32_t> sides;
    std::uint32_t side = 0;
    Fault fault;
    for (const Settings& group : settings["groups"].items()) {
        ++side;
        for (const std::uint32_t node : read_node_set(group, graph.nodes())) {
            if (!sides.emplace(node, side).second) group.fail(fmt::format("node {} is listed twice: keep one", node));
            fault.nodes.push_back(node);
        }
    }
    fault.cuts = [sides](std::uint32_t from, std::uint32_t to) {
        const auto side_of = [&](std::uint32_t node) { return sides.contains(node) ? sides.at(node) : 0; };
        return side_of(from) != side_of(to);
    };
    return for_a_while(settings, fault);
}

Fault scripted_drop(const Settings& settings, const Graph& graph) {
    Fault fault = on_chosen_links(settings, graph);
    const Numbers rounds = settings["rounds"].numbers();
    fault.rounds.assign(rounds.begin(), rounds.end());
    return fault;
}

}  // namespace

FaultSchedule::FaultSchedule(const Settings& list, const Graph& graph) {
    std::vector<IntervalIndex::Entry> spans_of_time;
    std::vector<IntervalIndex::Entry> spans_of_rounds;
    for (const Settings& item : list.items()) {
        const std::size_t number = faults_.size();
        Fault& fault = faults_.emplace_back(item.make(kFault, graph));
        std::ranges::sort(fault.rounds);
        const auto file_under = [&](std::uint64_t key) {
            if (fault.rounds.empty()) {
                spans_of_time.push_back({key, fault.start.ns, fault.end.ns, number});
            } else {
                spans_of_rounds.push_back({key, fault.rounds.front(), fault.rounds.back() + 1, number});
            }
        };
        for (const Edge& link : fault.links) file_under(key_of_link(link.from, link.to));
        for (const std::uint32_t node : fault.nodes) file_under(key_of_node(node));
    }
    by_time_ = IntervalIndex(std::move(spans_of_time));
    by_round_ = IntervalIndex(std::move(spans_of_rounds));
}

std::optional<FaultSchedule::Block> FaultSchedule::blocks(const DrawKey& message, Time sent) const {
    std::optional<Block> block;
    if (faults_.empty()) return block;
    const auto test = [&](std::size_t number) {
        const Fault& fault = faults_[number];
        const bool is_by_round = !fault.rounds.empty();
        if (is_by_round && !std::ranges::binary_search(fault.rounds, message.round)) return;
        if (!fault.cuts(message.sender, message.receiver)) return;
        const Time until = is_by_round ? sent : fault.end;
        block = block ? Block{std::max(block->until, until), std::min(block->fault, number)} : Block{until, number};
    };
    for (const std::uint64_t key :
         {key_of_link(message.sender, message.receiver), key_of_node(message.sender), key_of_node(message.receiver)}) {
        by_time_.for_each_at(key, sent.ns, test);
        if (message.attempt == 0) by_round_.for_each_at(key, message.round, test);
    }
    return block;
}

void add_faults(Registry& registry) {
    const Parameters window{{"start", type::time(), "Messages sent from this time on are dropped", R"("0s")"},
                            {"end", type::time(), "Time at which the fault ends; never by default", kOptional}};
    registry.add(kFault, "drop",
                 "Drops the messages of exactly these rounds on the selected links; retransmissions are delivered",
                 link_choice_parameters() + Parameters{{"rounds", type::list(type::integer(1), 1),
                                                        "The round whose message is dropped, counted from 1"}},
                 scripted_drop);
    registry.add(kFault, "outage", "The selected links are down for a period of time",
                 link_choice_parameters() + window, outage);
    const Parameter groups{"groups", type::list(node_list_type(), 1), "Nodes that are not listed form one more group"};
    registry.add(kFault, "partition", "No messages pass between the groups for a period of time",
                 Parameters{groups} + window, partition);
}

}  // namespace hearsay
