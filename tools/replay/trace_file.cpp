#include "tools/replay/trace_file.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "sim/config/units.hpp"

namespace hearsay {

bool EventFilter::accepts(const EventRecord& event) const {
    const auto is_an_end = [&](std::uint32_t node) { return node == index(event.node) || node == index(event.peer); };
    const auto is_in = [](auto value, const auto& range) { return value >= range.first && value <= range.second; };
    if (!is_in(event.number, events) || !is_in(event.time, times) || !is_in(event.round, rounds)) return false;
    if (!nodes.empty() && std::ranges::none_of(nodes, is_an_end)) return false;
    if (!kinds.empty() && std::ranges::count(kinds, event.kind) == 0) return false;
    return !further_test || further_test(event);
}

bool EventFilter::may_accept(const trace::BlockInfo& block) const {
    const bool overlaps_events = block.mark.events >= events.first && block.first_event <= events.second;
    const bool overlaps_times = block.last_time >= times.first && block.first_time <= times.second;
    const bool overlaps_rounds = block.max_round >= rounds.first && block.min_round <= rounds.second;
    return overlaps_events && overlaps_times && overlaps_rounds;
}

TraceFile::TraceFile(const std::string& path)
    : reader_(path, events::kNames.size()),
      header_(parse_json(reader_.header(), path)),
      ending_(parse_json(reader_.footer().value_or("null"), path)) {
    for (const char* key : {"behaviour", "id", "scenario", "inputs", "source", "pins", "links"}) {
        if (!header_.contains(key))
            throw InputError(
                fmt::format("{}: the header has no {}: this is not a trace that hearsay wrote", path, key));
    }
}

EventRecord TraceFile::event(std::uint64_t number) {
    constexpr std::size_t kKeptBlocks = 48;
    if (number == 0 || number > reader_.events())
        throw InputError(
            fmt::format("{}: there is no event {}: expected 1 to {}", reader_.path(), number, reader_.events()));
    for (const std::vector<EventRecord>& block : kept_) {
        if (number >= block.front().number && number <= block.back().number)
            return block[number - block.front().number];
    }
    const auto& blocks = reader_.blocks();
    const auto holder =
        std::ranges::partition_point(blocks, [&](const trace::BlockInfo& block) { return block.mark.events < number; });
    if (kept_.size() == kKeptBlocks) kept_.pop_back();
    return kept_.emplace_front(reader_.block(holder - blocks.begin())).at(number - holder->first_event);
}

std::vector<EventRecord> TraceFile::causes(std::uint64_t number, std::size_t depth) {
    std::vector<EventRecord> chain{event(number)};
    while (chain.size() < depth && chain.back().parent != 0) chain.push_back(event(chain.back().parent));
    return chain;
}

EventRecord TraceFile::beginning_of(const EventRecord& ending) {
    if (!events::is_arrival(ending.kind) && ending.kind != events::kCompute) return ending;
    EventRecord cause = ending;
    do {
        cause = cause.parent == 0 ? EventRecord() : event(cause.parent);
    } while (cause.kind == events::kDownlink);
    return cause;
}

EventFilter TraceFile::overlapping(EventFilter filter) {
    const Time end = std::exchange(filter.times.second, Time::never());
    filter.further_test = [this, end](const EventRecord& event) { return event.time <= end || start_of(event) < end; };
    return filter;
}

Lines TraceFile::warnings_about(const EventFilter& filter) {
    const auto accepts_any = [&](EventFilter probe) {
        probe.limit = 0;
        return scan(probe, [](const EventRecord& /*event*/) {});
    };
    Lines warnings;
    for (const std::uint32_t node : filter.nodes) {
        if (!accepts_any({.nodes = {node}}))
            warnings.push_back(
                fmt::format("Node {} does not appear in any event of this trace. Nodes are numbered from 0.", node));
    }
    if (reader_.events() == 0 || accepts_any(filter)) return warnings;
    std::uint64_t rounds = 0;
    for (const trace::BlockInfo& block : reader_.blocks()) rounds = std::max<std::uint64_t>(rounds, block.max_round);
    warnings.push_back(
        fmt::format("No event matches. The trace has {} events, up to {} and round {}; a range runs from low to high.",
                    reader_.events(), format_time(reader_.blocks().back().last_time), rounds));
    return warnings;
}

bool TraceFile::scan(const EventFilter& filter, const std::function<void(const EventRecord&)>& visit) {
    std::uint64_t left = filter.limit;
    std::vector<EventRecord> block;  // a copy, since `visit` may look back
    for (std::size_t number = 0; number < reader_.blocks().size(); ++number) {
        if (!filter.may_accept(reader_.blocks()[number])) continue;
        block = reader_.block(number);
        for (const EventRecord& record : block) {
            if (!filter.accepts(record)) continue;
            if (left-- == 0) return true;
            visit(record);
        }
    }
    return false;
}

}  // namespace hearsay
