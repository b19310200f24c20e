#include "tools/replay/event_text.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "sim/config/suggest.hpp"
#include "sim/config/units.hpp"
#include "sim/trace/format.hpp"
#include "tools/replay/payload_values.hpp"
#include "tools/scenario/text.hpp"

namespace hearsay {
namespace {

constexpr std::array<const char*, 5> kElementNames{"float32", "float64", "positions", "bytes", "control"};

std::string short_payload_hash(const EventRecord& event) {
    return fmt::format("{:08x}", event.digest & trace::kDigestMask);
}

const char* preposition_of_peer(EventKind kind) {
    if (kind == events::kFlowEnd) return "to";
    return kind == events::kActivation || kind == events::kNack || events::is_link_change(kind) ? "with" : "from";
}

}  // namespace

std::string describe_event(const EventRecord& event) {
    std::string what;
    if (event.peer != NodeId::none) what += fmt::format("{} {}, ", preposition_of_peer(event.kind), index(event.peer));
    if (carries_message(event.kind))
        what += fmt::format("{} bits, payload {}, ", event.bits.count, short_payload_hash(event));
    if (event.phase != 0) what += fmt::format("phase {}, ", event.phase);
    if (event.detail != 0) what += fmt::format("detail {}, ", event.detail);
    what += event.parent == 0 ? "from the start" : fmt::format("after #{}", event.parent);
    return fmt::format("{:>10} {:>15} {:>6}  {:<11} {:>5}  {}", fmt::format("#{}", event.number),
                       format_time(event.time), event.round, events::name(event.kind), index(event.node), what);
}

std::string describe_payload(const Payload& payload) {
    std::string text;
    for (const Part* part = payload.begin(); part != payload.end(); part = part->next()) {
        text += fmt::format("{}{} {}", text.empty() ? "" : "; ",
                            kElementNames.at(static_cast<std::size_t>(part->element)), measured_text(values_of(*part)));
    }
    return text;
}

Json event_to_json(const EventRecord& event) {
    Json json{{"event", event.number},     {"parent", event.parent},
              {"time_ns", event.time.ns},  {"kind", events::name(event.kind)},
              {"node", index(event.node)}, {"peer", event.peer == NodeId::none ? Json() : Json(index(event.peer))},
              {"round", event.round},      {"phase", event.phase},
              {"detail", event.detail}};
    if (carries_message(event.kind)) json.update({{"bits", event.bits.count}, {"digest", short_payload_hash(event)}});
    return json;
}

Json payload_to_json(const Payload& payload) {
    Json parts = Json::array();
    for (const Part* part = payload.begin(); part != payload.end(); part = part->next()) {
        parts.push_back({{"type", kElementNames.at(static_cast<std::size_t>(part->element))},
                         {"values", to_json(Value(values_of(*part)))}});
    }
    return parts;
}

Lines differing_fields(const EventRecord& a, const EventRecord& b, bool with_payloads) {
    Lines fields;
    const auto compare = [&](const char* field, bool is_equal) {
        if (!is_equal) fields.emplace_back(field);
    };
    compare("time", a.time == b.time);
    compare("kind", a.kind == b.kind);
    compare("node", a.node == b.node);
    compare("peer", a.peer == b.peer);
    compare("round", a.round == b.round);
    compare("phase", a.phase == b.phase);
    compare("detail", a.detail == b.detail);
    compare("bits", !with_payloads || a.bits == b.bits);
    compare("payload", !with_payloads || ((a.digest ^ b.digest) & trace::kDigestMask) == 0);
    return fields;
}

EventKind parse_event_kind(const std::string& text) {
    const auto* found = std::ranges::find(events::kNames, text);
    if (found == events::kNames.end())
        throw InputError(fmt::format("unknown kind of event \"{}\". {}", text,
                                     suggest(text, {events::kNames.begin(), events::kNames.end()})));
    return static_cast<EventKind>(found - events::kNames.begin());
}

}  // namespace hearsay
