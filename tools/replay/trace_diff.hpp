#pragma once

#include <optional>
#include <string>

#include "tools/replay/trace_file.hpp"

namespace hearsay {

/// Where two traces first part, with the events around it and how their scenarios differ. Empty if they do not.
std::optional<std::string> compare_traces(TraceFile& a, TraceFile& b, bool with_payloads, std::size_t context = 3);

}  // namespace hearsay
