#pragma once

#include <string>

#include "models/network/transport/events.hpp"
#include "sim/config/json.hpp"
#include "sim/core/event.hpp"

namespace hearsay {

/// One line, in the columns of `kEventHeader`.
std::string describe_event(const EventRecord& event);
constexpr const char* kEventHeader = "     event            time  round  kind         node  what";

/// Each part's values, on one line; long parts are cut.
std::string describe_payload(const Payload& payload);

Json event_to_json(const EventRecord& event);
/// A list of {"type", "values"}.
Json payload_to_json(const Payload& payload);

/// The names of the fields that differ. Parents are left out, as in fingerprints.
Lines differing_fields(const EventRecord& a, const EventRecord& b, bool with_payloads);

/// Fails, suggesting the nearest name, if there is no such kind.
EventKind parse_event_kind(const std::string& text);

}  // namespace hearsay
