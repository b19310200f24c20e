#include <algorithm>
#include <set>
#include <unordered_map>

#include <fmt/format.h>
#include <zlib.h>

#include "sim/config/units.hpp"
#include "tools/chart/picture.hpp"
#include "tools/replay/critical_path.hpp"
#include "tools/replay/event_text.hpp"
#include "tools/replay/message_fates.hpp"
#include "tools/replay/trace_export.hpp"
#include "tools/scenario/embedded.hpp"
#include "tools/scenario/text.hpp"

namespace hearsay {
namespace {

constexpr std::uint64_t kTimelineEvents = 1'000'000;
constexpr std::uint64_t kTimelineEventsWithPayloads = 100'000;
constexpr std::size_t kMaxRowsInTable = 500;

/// For each level of a channel use, the users of the message on it.
Json level_users(const Payload& payload) {
    Json levels = Json::array();
    if (payload.begin()->element != Element::byte) return levels;
    const std::span<const double> labels = payload.begin()->next()->values<double>();
    for (std::size_t at = 0; at + 3 < labels.size(); at += 4) {
        Json& users = levels.emplace_back(Json::array());
        for (unsigned user = 0; user < 64 && labels[at] >= 0; ++user) {
            if ((static_cast<std::uint64_t>(labels[at + (user < 32 ? 3 : 2)]) >> (user % 32) & 1U) != 0)
                users.push_back(user);
        }
    }
    return levels;
}

/// The page's events, field by field. Each field is 64-bit integers, deflated, in base 64.
class EventColumns {
public:
    void add(const EventRecord& event, Time start, const std::string& reason, const std::string& payload,
             const std::string& levels, const MessageFate& fate) {
        const auto part = [&](std::size_t at) { return fate.parts ? fate.parts->at(at).ns : -1; };
        const std::int64_t peer = event.peer == NodeId::none ? -1 : std::int64_t{index(event.peer)};
        const auto number = static_cast<std::int64_t>(event.number);
        const std::array<std::int64_t, kNames.size()> row{number - static_cast<std::int64_t>(last.number),
                                                          number - static_cast<std::int64_t>(event.parent),
                                                          (event.time - last.time).ns,
                                                          (event.time - start).ns,
                                                          static_cast<std::int64_t>(event.kind),
                                                          index(event.node),
                                                          peer,
                                                          event.round,
                                                          event.phase,
                                                          event.detail,
                                                          static_cast<std::int64_t>(event.bits.count),
                                                          number_of(reason),
                                                          number_of(payload),
                                                          number_of(levels),
                                                          part(0),
                                                          part(1),
                                                          part(2),
                                                          part(3),
                                                          part(4),
                                                          number_of(fate.bottleneck),
                                                          number_of(fate.disuse ? name_of(*fate.disuse) : "")};
        for (std::size_t field = 0; field < row.size(); ++field) columns_.at(field).push_back(row.at(field));
        if (count++ == 0) first = event;
        last = event;
        earliest_start = std::min(earliest_start, start);
        nodes.insert(index(event.node));
        if (peer >= 0) nodes.insert(index(event.peer));
    }

    static std::string pack(const std::vector<std::int64_t>& column) {
        const uLong length = column.size() * sizeof(std::int64_t);
        uLongf size = compressBound(length);
        std::string packed(size, '\0');
        compress2(reinterpret_cast<Bytef*>(packed.data()), &size, reinterpret_cast<const Bytef*>(column.data()), length,
                  2);
        return to_base64({packed.data(), size});
    }

    void write_to(Json& page) const {
        for (std::size_t field = 0; field < kNames.size(); ++field)
            page["columns"][kNames.at(field)] = pack(columns_.at(field));
        page["texts"] = texts_;
    }

    std::uint64_t count = 0;
    EventRecord first;
    EventRecord last;
    Time earliest_start = Time::never();
    std::set<std::uint32_t> nodes;

private:
    static constexpr std::array<const char*, 21> kNames{
        "numberStep", "parentGap", "timeStep",     "duration",    "kind",      "node",       "peer",
        "round",      "phase",     "detail",       "bits",        "reason",    "payload",    "levels",
        "queueing",   "slotWait",  "transmission", "propagation", "resending", "bottleneck", "disuse"};

    std::int64_t number_of(const std::string& text) {
        if (text.empty()) return 0;
        const auto [entry, is_new] = text_numbers_.try_emplace(text, texts_.size());
        if (is_new) texts_.push_back(text);
        return entry->second;
    }

    std::array<std::vector<std::int64_t>, kNames.size()> columns_;
    Lines texts_{""};
    std::unordered_map<std::string, std::int64_t> text_numbers_;
};

/// The links that come first in any of the orders in which the page can sort them.
std::set<Link> links_to_list(const std::map<Link, LinkUse>& by_link) {
    using Entry = std::pair<Link, LinkUse>;
    using Rank = std::int64_t (*)(const Entry&);
    constexpr std::array<Rank, 4> kRanks{
        [](const Entry& link) { return std::int64_t{link.first.first}; },
        [](const Entry& link) { return -link.second.busy.ns; },
        [](const Entry& link) { return -static_cast<std::int64_t>(link.second.messages); },
        [](const Entry& link) { return -static_cast<std::int64_t>(link.second.lost); }};
    std::set<Link> listed;
    for (const Rank rank : kRanks) {
        std::vector<Entry> sorted(by_link.begin(), by_link.end());
        std::ranges::stable_sort(sorted, {}, rank);
        sorted.resize(std::min(sorted.size(), kMaxRowsInTable));
        for (const auto& [ends, use] : sorted) listed.insert(ends);
    }
    return listed;
}

/// Rows of the node, then its nanoseconds of computing, sending, waiting and absence; and rows of links.
Json uses_json(const TimeUses& uses) {
    Json nodes = Json::array();
    for (const auto& [node, use] : uses.by_node)
        nodes.push_back({node, use.computing.ns, use.sending.ns, use.waiting.ns, use.away.ns});
    Json links = Json::array();
    for (const Link& ends : links_to_list(uses.by_link)) {
        const LinkUse& use = uses.by_link.at(ends);
        links.push_back({ends.first, ends.second, use.busy.ns, use.messages, use.lost});
    }
    return {{"nodes", nodes}, {"links", links}, {"linkCount", uses.by_link.size()}};
}

/// Each row of a node or a link ends in its nanoseconds in ties.
Json path_json(CriticalPath path) {
    Json json = uses_json(path.uses);
    for (Json& row : json["nodes"]) {
        const TimeUse& tied = path.tied_uses.by_node[row[0]];
        row.push_back((tied.computing + tied.sending + tied.waiting + tied.away).ns);
    }
    for (Json& row : json["links"]) row = {row[0], row[1], row[2], path.tied_uses.by_link[{row[0], row[1]}].busy.ns};
    json.update({{"length", path.length.ns},
                 {"endOfRun", path.end_of_run.ns},
                 {"isStoppedByTime", path.is_stopped_by_time},
                 {"nodeWithoutRounds", path.node_without_rounds ? Json(*path.node_without_rounds) : Json()},
                 {"tied", path.tied.ns},
                 {"events", path.events}});
    return json;
}

/// The page is of use without them, so an obstacle is only a warning.
std::optional<std::string> find_fates(TraceFile& trace, Lab& lab, const EventFilter& filter,
                                      std::optional<MessageFates>& fates) {
    constexpr const char* kLoss =
        "Delays are not broken down and late messages are not marked, because the run cannot be executed again";
    try {
        fates.emplace(trace, lab, filter);
    } catch (const InputError& error) {
        return fmt::format("{}: {}", kLoss, error.what());
    } catch (const Mismatch&) {
        return fmt::format("{} as it was recorded: `hearsay replay` shows where it differs.", kLoss);
    }
    return std::nullopt;
}

/// Node, start and end of each absence, one after the other, cut to the times that are drawn.
std::vector<std::int64_t> absences_among(const EventColumns& events, DropCauses& drop_causes) {
    std::vector<std::int64_t> numbers;
    for (const std::uint32_t node : events.nodes) {
        for (const Absence& absence : drop_causes.absences(node)) {
            const Time leaves = std::max(absence.leaves, events.earliest_start);
            const Time returns = std::min(absence.returns, events.last.time);
            if (leaves < returns) numbers.insert(numbers.end(), {node, leaves.ns, returns.ns});
        }
    }
    return numbers;
}

/// The server or the transmitter, which is the last node; -1 in a peer-to-peer network.
std::int64_t hub_of(const Json& header) {
    const Json& network = header["scenario"]["network"];
    if (network.contains("channel")) return std::ssize(header["links"]);
    return network.value(Json::json_pointer("/topology/clients"), std::int64_t{-1});
}

}  // namespace

Lines export_timeline(TraceFile& trace, Lab& lab, const EventFilter& asked, ExportOptions options,
                      const TextSink& write) {
    const bool with_payloads = options.with_payloads;
    EventFilter filter = trace.overlapping(asked);
    if (filter.limit == EventFilter().limit)
        filter.limit = with_payloads ? kTimelineEventsWithPayloads : kTimelineEvents;
    const Json& header = trace.header();
    const bool is_caching = header["scenario"].contains(Json::json_pointer("/network/channel"));
    DropCauses drop_causes(trace, lab);
    std::optional<MessageFates> fates;
    const auto obstacle = options.with_delays ? find_fates(trace, lab, filter, fates) : std::nullopt;
    EventColumns events;
    const auto add = [&](const EventRecord& event, const Payload* payload) {
        const Time start = trace.start_of(event);
        const bool has_levels = is_caching && payload != nullptr && event.round > 0;
        const MessageFate* fate = fates ? fates->find(event.number) : nullptr;
        events.add(event, start, event.kind == events::kDrop ? drop_causes.reason_for(event, start) : "",
                   with_payloads && payload != nullptr ? describe_payload(*payload) : "",
                   has_levels ? dump_json(level_users(*payload)) : "", fate != nullptr ? *fate : MessageFate());
    };
    const bool is_cut = scan_events(trace, lab, filter, is_caching || with_payloads, add);

    Lines warnings = trace.warnings_about(filter);
    if (is_cut) {
        warnings.push_back(
            fmt::format("The page is cut off after {} events, at {}, and omits the activity in progress at that time. "
                        "Choose a window with --time, --round or --event, or raise --limit.",
                        events.count, format_time(events.last.time)));
    }
    if (!drop_causes.obstacle().empty()) warnings.push_back(drop_causes.obstacle());
    if (obstacle) warnings.push_back(*obstacle);
    const Time start = std::max(asked.times.first, events.count > 0 ? events.earliest_start : Time{});
    const Time end = std::max(start, std::min(asked.times.second, events.last.time));

    Json page{{"id", header["id"]},
              {"total", trace.reader().events()},
              {"warnings", warnings},
              {"kinds", events::kNames},
              {"window", {start.ns, end.ns}},
              {"isCaching", is_caching},
              {"maxRows", kMaxRowsInTable},
              {"hub", hub_of(header)},
              {"askedNodes", asked.nodes},
              {"nodes", events.nodes},
              {"links", header["links"]},
              {"places", place_nodes(header["links"].get<Matrix>())},
              {"absences", EventColumns::pack(absences_among(events, drop_causes))}};
    if (const auto loss = trace.reader().loss()) page["warnings"].push_back(*loss);
    events.write_to(page);
    if (drop_causes.knows_absences()) {
        page["path"] =
            path_json(find_critical_path(trace, drop_causes, lab.registry, {events.first.number, events.last.number}));
        page["uses"] = uses_json(account_for_time(trace, drop_causes, {start, end}, asked.nodes));
    }

    write(embedded_file("tools/pages/timeline.html"));
    write(fmt::format("<script type=\"application/json\" id=\"trace\">{}</script>\n<script>\n", script_text(page)));
    for (const char* part : {"_events", "_lanes", "_panels", "_details", "_tables", ""})
        write(embedded_file(fmt::format("tools/pages/timeline{}.js", part)));
    write("</script></body></html>\n");
    return warnings;
}

}  // namespace hearsay
