#include <algorithm>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "tools/replay/event_text.hpp"
#include "tools/replay/trace_file.hpp"

namespace hearsay {
namespace {

/// The number of leading events over which the fingerprint marks agree. Their blocks need not be read.
std::uint64_t known_equal(const std::vector<trace::BlockInfo>& a, const std::vector<trace::BlockInfo>& b,
                          bool with_payloads) {
    std::uint64_t equal = 0;
    auto other = b.begin();
    for (const trace::BlockInfo& block : a) {
        other = std::find_if(other, b.end(),
                             [&](const trace::BlockInfo& next) { return next.mark.events >= block.mark.events; });
        if (other == b.end() || other->mark.events != block.mark.events) continue;
        if (with_payloads ? other->mark != block.mark : other->mark.timing != block.mark.timing) break;
        equal = block.mark.events;
    }
    return equal;
}

void list_differences(const Json& a, const Json& b, const std::string& path, Lines& lines) {
    if (a.is_object() && b.is_object()) {
        Json keys = a;
        keys.update(b);
        for (const auto& [key, value] : keys.items())
            list_differences(a.value(key, Json()), b.value(key, Json()),
                             path.empty() ? key : fmt::format("{}.{}", path, key), lines);
    } else if (a != b && path != "record.trace") {
        lines.push_back(fmt::format("  {}: {:.100} in a, {:.100} in b\n", path, dump_json(a), dump_json(b)));
    }
}

std::string describe_origins(const TraceFile& a, const TraceFile& b) {
    Lines lines;
    list_differences(a.header()["scenario"], b.header()["scenario"], "", lines);
    for (const char* key : {"inputs", "source", "behaviour", "pins"})
        list_differences(a.header()[key], b.header()[key], fmt::format("({})", key), lines);
    return lines.empty() ? "The scenarios and their data are the same.\n"
                         : fmt::format("The scenarios differ:\n{}", fmt::join(lines, ""));
}

std::string list_events(TraceFile& trace, const char* mark, std::uint64_t first, std::uint64_t last) {
    std::string text;
    for (std::uint64_t number = first; number <= std::min(last, trace.reader().events()); ++number)
        text += mark + describe_event(trace.event(number)) + "\n";
    return text;
}

}  // namespace

std::optional<std::string> compare_traces(TraceFile& a, TraceFile& b, bool with_payloads, std::size_t context) {
    const std::uint64_t common = std::min(a.reader().events(), b.reader().events());
    std::uint64_t number = known_equal(a.reader().blocks(), b.reader().blocks(), with_payloads) + 1;
    while (number <= common && differing_fields(a.event(number), b.event(number), with_payloads).empty()) ++number;

    std::string text;
    if (number <= common) {
        text = fmt::format("The traces first differ at event {}, in {}.\n", number,
                           fmt::join(differing_fields(a.event(number), b.event(number), with_payloads), ", "));
    } else if (a.reader().events() != b.reader().events()) {
        text = fmt::format("The traces first differ at event {}, which only {} has.\n", number,
                           a.reader().events() > common ? "a" : "b");
    } else if (with_payloads && !a.ending().is_null() && !b.ending().is_null() &&
               a.ending().value("fingerprint", "") != b.ending().value("fingerprint", "")) {
        return "Every event matches, but the agents' final states differ.\n" + describe_origins(a, b);
    } else {
        return std::nullopt;
    }
    text +=
        fmt::format(" {}\n", kEventHeader) + list_events(a, " ", number > context ? number - context : 1, number - 1);
    text += list_events(a, "a", number, number + context) + list_events(b, "b", number, number + context);
    return text + describe_origins(a, b);
}

}  // namespace hearsay
