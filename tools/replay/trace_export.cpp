#include "tools/replay/trace_export.hpp"

#include <set>

#include <fmt/format.h>
#include <boost/algorithm/string/replace.hpp>

#include "tools/replay/event_text.hpp"
#include "tools/replay/replayer.hpp"
#include "tools/replay/timeline_html.hpp"
#include "tools/replay/timeline_js.hpp"
#include "tools/report/graph_drawing.hpp"

namespace hearsay {
namespace {

bool is_arrival(const EventRecord& event) { return event.kind <= EventKind::drop; }

double microseconds(Time time) { return static_cast<double>(time.ns) / 1e3; }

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

}  // namespace

void export_lines(TraceFile& trace, Lab& lab, const EventFilter& filter, bool with_payloads, const TextSink& write) {
    const auto write_event = [&](const EventRecord& event, const Payload* payload = nullptr) {
        Json line = event_to_json(event);
        if (payload != nullptr) line["payload"] = payload_to_json(*payload);
        write(dump_json(line) + "\n");
    };
    with_payloads ? scan_with_payloads(trace, lab, filter, write_event) : trace.scan(filter, write_event);
}

void export_perfetto(TraceFile& trace, const EventFilter& filter, const TextSink& write) {
    write(fmt::format(
        R"({{"displayTimeUnit": "ns", "traceEvents": [{{"ph":"M","pid":1,"name":"process_name","args":{{"name":{}}}}})",
        dump_json(trace.header()["id"])));
    std::set<NodeId> named;
    const auto add = [&](NodeId node, Time time, const std::string& fields) {
        const std::uint32_t track = index(node) + 1;  // Perfetto takes thread 0 for the idle task
        if (named.insert(node).second)
            write(fmt::format(
                ",\n{{\"ph\":\"M\",\"pid\":1,\"tid\":{},\"name\":\"thread_name\",\"args\":{{\"name\":\"node {}\"}}}}",
                track, index(node)));
        write(fmt::format(",\n{{\"pid\":1,\"tid\":{},\"ts\":{:.3f},\"cat\":\"event\",{}}}", track, microseconds(time),
                          fields));
    };
    trace.scan(filter, [&](const EventRecord& event) {
        const EventRecord cause =
            is_arrival(event) || event.kind == EventKind::compute ? trace.sending_of(event) : event;
        const Time start = event.kind == EventKind::compute ? cause.time : event.time;
        if (is_arrival(event)) {
            add(event.peer, cause.time, R"("ph":"X","name":"send","dur":0)");
            add(event.peer, cause.time, fmt::format(R"("ph":"s","name":"message","id":{})", event.number));
        }
        add(event.node, start,
            fmt::format(R"("ph":"X","name":"{}","dur":{:.3f},"args":{})", name(event.kind),
                        microseconds(event.time - start), dump_json(event_to_json(event))));
        if (is_arrival(event))
            add(event.node, event.time, fmt::format(R"("ph":"f","bp":"e","name":"message","id":{})", event.number));
    });
    write("\n]}\n");
}

void export_timeline(TraceFile& trace, Lab& lab, EventFilter filter, const TextSink& write) {
    if (filter.limit == EventFilter().limit) filter.limit = kTimelineEvents;
    Json events = Json::array();
    std::map<std::string, Json> levels;
    const auto add = [&](const EventRecord& event, const Payload* payload = nullptr) {
        const Time start =
            is_arrival(event) || event.kind == EventKind::compute ? trace.sending_of(event).time : event.time;
        events.push_back({event.number, event.parent, event.time.ns, start.ns, event.kind, index(event.node),
                          event.peer == NodeId::none ? -1 : std::int64_t{index(event.peer)}, event.round, event.phase,
                          event.detail, event.bits.count});
        if (payload != nullptr && event.round > 0)
            levels.try_emplace(std::to_string(event.round), level_users(*payload));
    };
    const bool has_channel = trace.header()["scenario"].contains(Json::json_pointer("/network/channel"));
    const bool is_cut = has_channel ? scan_with_payloads(trace, lab, filter, add) : trace.scan(filter, add);

    const Json data{{"id", trace.header()["id"]},
                    {"total", trace.reader().events()},
                    {"cut", is_cut},
                    {"loss", trace.reader().loss().value_or("")},
                    {"kinds", kEventKindNames},
                    {"links", trace.header()["links"]},
                    {"places", place_nodes(trace.header()["links"].get<Matrix>())},
                    {"levels", nlohmann::json(levels)},
                    {"events", events}};
    write(kTimelineHtml);
    write("<script>\nconst trace = " + boost::replace_all_copy(dump_json(data), "<", "\\u003c") + ";\n");
    write(kTimelineJs);
    write("</script></body></html>\n");
}

}  // namespace hearsay
