#include "tools/replay/trace_export.hpp"

#include <set>

#include <fmt/format.h>

#include "tools/replay/event_text.hpp"
#include "tools/replay/message_fates.hpp"

namespace hearsay {
namespace {

constexpr const char* kPerfettoHead =
    R"({{"displayTimeUnit": "ns", "traceEvents": [{{"ph":"M","pid":1,"name":"process_name","args":{{"name":{}}}}})";
constexpr const char* kTrackName = R"({{"ph":"M","pid":1,"tid":{},"name":"thread_name","args":{{"name":"node {}"}}}})";
constexpr const char* kTrackEvent = R"({{"pid":1,"tid":{},"ts":{:.3f},"cat":"event",{}}})";

double microseconds(Time time) { return static_cast<double>(time.ns) / 1e3; }

Json fields_of(const EventRecord& event, const std::optional<MessageFates>& fates) {
    Json fields = event_to_json(event);
    if (const MessageFate* fate = fates ? fates->find(event.number) : nullptr) fields.update(fate->to_json());
    return fields;
}

}  // namespace

void export_lines(TraceFile& trace, Lab& lab, const EventFilter& filter, ExportOptions options, const TextSink& write) {
    std::optional<MessageFates> fates;
    if (options.with_delays) fates.emplace(trace, lab, filter);
    const auto write_event = [&](const EventRecord& event, const Payload* payload) {
        Json line = fields_of(event, fates);
        if (payload != nullptr) line["payload"] = payload_to_json(*payload);
        write(dump_json(line) + "\n");
    };
    scan_events(trace, lab, filter, options.with_payloads, write_event);
}

void export_perfetto(TraceFile& trace, Lab& lab, const EventFilter& filter, ExportOptions options,
                     const TextSink& write) {
    std::optional<MessageFates> fates;
    if (options.with_delays) fates.emplace(trace, lab, filter);
    write(fmt::format(kPerfettoHead, dump_json(trace.header()["id"])));
    std::set<NodeId> named;
    const auto add = [&](NodeId node, Time time, const std::string& fields) {
        const std::uint32_t track = index(node) + 1;  // Perfetto takes thread 0 for the idle task
        if (named.insert(node).second) write(",\n" + fmt::format(kTrackName, track, index(node)));
        write(",\n" + fmt::format(kTrackEvent, track, microseconds(time), fields));
    };
    const auto add_event = [&](const EventRecord& event, const Payload* payload) {
        const Time start = trace.start_of(event);
        if (events::is_arrival(event.kind)) {
            add(event.peer, start, R"("ph":"X","name":"send","dur":0)");
            add(event.peer, start, fmt::format(R"("ph":"s","name":"message","id":{})", event.number));
        }
        Json fields = fields_of(event, fates);
        if (payload != nullptr) fields["payload"] = describe_payload(*payload);
        const Time bar_start = event.kind == events::kCompute ? start : event.time;
        add(event.node, bar_start,
            fmt::format(R"("ph":"X","name":"{}","dur":{:.3f},"args":{})", events::name(event.kind),
                        microseconds(event.time - bar_start), dump_json(fields)));
        if (events::is_arrival(event.kind))
            add(event.node, event.time, fmt::format(R"("ph":"f","bp":"e","name":"message","id":{})", event.number));
    };
    scan_events(trace, lab, filter, options.with_payloads, add_event);
    write("\n]}\n");
}

}  // namespace hearsay
