#pragma once

#include <optional>
#include <string>

#include "tools/replay/trace_file.hpp"

namespace hearsay {

/// Describes the first difference, the events around it and how the scenarios differ. Empty if the traces match.
std::optional<std::string> compare_traces(TraceFile& a, TraceFile& b, bool with_payloads, std::size_t context = 3);

}  // namespace hearsay
