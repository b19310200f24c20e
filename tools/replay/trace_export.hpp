#pragma once

#include <functional>
#include <string_view>

#include "tools/replay/trace_file.hpp"
#include "tools/scenario/catalog.hpp"

namespace hearsay {

using TextSink = std::function<void(std::string_view)>;

struct ExportOptions {
    bool with_payloads = false;
    bool with_delays = false;  ///< each message's MessageFate
};

/// JSON Lines: an object for each event.
void export_lines(TraceFile& trace, Lab& lab, const EventFilter& filter, ExportOptions options, const TextSink& write);

/// The Trace Event format that Perfetto opens: a track for each node, and an arrow for each message.
void export_perfetto(TraceFile& trace, Lab& lab, const EventFilter& filter, ExportOptions options,
                     const TextSink& write);

/// A self-contained page, with all that overlaps the filter's times. Returns the warnings, which the page shows too.
Lines export_timeline(TraceFile& trace, Lab& lab, const EventFilter& filter, ExportOptions options,
                      const TextSink& write);

}  // namespace hearsay
