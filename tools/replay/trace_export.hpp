#pragma once

#include <functional>
#include <string_view>

#include "tools/replay/trace_file.hpp"
#include "tools/scenario/catalog.hpp"

namespace hearsay {

using TextSink = std::function<void(std::string_view)>;

/// JSON Lines: an object for each event.
void export_lines(TraceFile& trace, Lab& lab, const EventFilter& filter, bool with_payloads, const TextSink& write);

/// The Trace Event format that Perfetto opens: a track for each node, and an arrow for each message.
void export_perfetto(TraceFile& trace, Lab& lab, const EventFilter& filter, bool with_payloads, const TextSink& write);

/// A self-contained page, with all that overlaps the filter's times. Returns the warnings, which the page shows too.
Lines export_timeline(TraceFile& trace, Lab& lab, const EventFilter& filter, bool with_payloads, const TextSink& write);

}  // namespace hearsay
