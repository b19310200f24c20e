#include "tools/replay/trace_diff.hpp"

#include <algorithm>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "tools/replay/event_text.hpp"
#include "tools/replay/payload_values.hpp"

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

/// The values in a run's messages and final states. Events must be asked for in order.
class RunValues {
public:
    /// Each run has a lab of its own, since two traces may embed different arrays under one name.
    RunValues(TraceFile& trace, const Lab& lab)
        : trace_(trace), lab_{.registry = lab.registry, .program_hash = lab.program_hash} {
        lab_.store.other_folder = lab.store.other_folder;
    }

    /// A row for each part of the event's message.
    Matrix of_message(const EventRecord& event) {
        if (Payload stored; trace_.has_payloads() && trace_.reader().payload(event, stored)) return values_in(stored);
        Matrix values;
        replayer().listener = [&](const EventRecord& record, const Payload* payload) {
            if (record.number == event.number) values = values_in(*payload);
        };
        replayer().run_to(event.number);
        replayer().listener = nullptr;
        return values;
    }

    /// Each node's named vectors, once the run has ended.
    std::vector<NamedValues> final_states() {
        replayer().run_to(~std::uint64_t{0});
        replayer().verify_ending();
        std::vector<NamedValues> states;
        for (const Agent* agent : replayer().world().simulator().agents()) states.push_back(agent->state());
        return states;
    }

private:
    static Matrix values_in(const Payload& payload) {
        Matrix parts;
        for (const Part* part = payload.begin(); part != payload.end(); part = part->next())
            parts.push_back(values_of(*part));
        return parts;
    }

    Replayer& replayer() { return replayer_ ? *replayer_ : replayer_.emplace(trace_, lab_); }

    TraceFile& trace_;
    Lab lab_;
    std::optional<Replayer> replayer_;
};

/// Compares the values of two runs within a tolerance.
class ValueComparison {
public:
    ValueComparison(TraceFile& a, TraceFile& b, const Lab& lab, double tolerance)
        : a_(a, lab), b_(b, lab), tolerance_(tolerance) {}

    /// Each returns a sentence on the first values that differ; empty if none do.
    std::string compare_messages(const EventRecord& in_a, const EventRecord& in_b) {
        const Matrix a = a_.of_message(in_a);
        const Matrix b = b_.of_message(in_b);
        if (a.size() != b.size())
            return fmt::format("The message has {} parts in a, and {} in b.\n", a.size(), b.size());
        std::string text;
        for (std::size_t part = 0; part < a.size() && text.empty(); ++part)
            text = compare(a[part], b[part], fmt::format("Part {} of the message", part));
        return text;
    }

    std::string compare_final_states() {
        const std::vector<NamedValues> a = a_.final_states();
        const std::vector<NamedValues> b = b_.final_states();
        for (std::size_t node = 0; node < std::min(a.size(), b.size()); ++node) {
            for (const auto& [name, value] : a[node]) {
                const Value* other = b[node].find(name);
                if (other == nullptr) continue;  // two programs of one method may keep different vectors
                std::string text =
                    compare(numbers_in(value), numbers_in(*other), fmt::format("{} of node {}", name, node));
                if (!text.empty()) return text;
            }
        }
        return "";
    }

    double largest_deviation = 0;

private:
    static Numbers numbers_in(const Value& value) {
        if (const auto* number = std::get_if<double>(&value)) return {*number};
        const auto* numbers = std::get_if<Numbers>(&value);
        return numbers != nullptr ? *numbers : Numbers();
    }

    std::string compare(const Numbers& a, const Numbers& b, const std::string& place) {
        if (a.size() != b.size())
            return fmt::format("{} has {} values in a, and {} in b.\n", place, a.size(), b.size());
        for (std::size_t at = 0; at < a.size(); ++at) {
            if (a[at] == b[at] || (std::isnan(a[at]) && std::isnan(b[at]))) continue;
            const double deviation = std::abs(a[at] - b[at]) / std::max({1.0, std::abs(a[at]), std::abs(b[at])});
            if (!(deviation <= tolerance_)) {
                return fmt::format("{} has {:.17g} in a and {:.17g} in b at index {}: a deviation of {:.3g}.\n", place,
                                   a[at], b[at], at, deviation);
            }
            largest_deviation = std::max(largest_deviation, deviation);
        }
        return "";
    }

    RunValues a_;
    RunValues b_;
    double tolerance_;
};

std::string describe_surroundings(TraceFile& a, TraceFile& b, std::uint64_t number, std::size_t context) {
    return fmt::format(" {}\n", kEventHeader) +
           list_events(a, " ", number > context ? number - context : 1, number - 1) +
           list_events(a, "a", number, number + context) + list_events(b, "b", number, number + context);
}

/// `values` is null if they must be equal, or are ignored.
std::optional<std::string> find_difference(TraceFile& a, TraceFile& b, const DiffOptions& options,
                                           ValueComparison* values) {
    const std::uint64_t common = std::min(a.reader().events(), b.reader().events());
    const std::uint64_t first = known_equal(a.reader().blocks(), b.reader().blocks(), options.with_payloads) + 1;
    for (std::uint64_t number = first; number <= common; ++number) {
        const Lines fields = differing_fields(a.event(number), b.event(number), options.with_payloads);
        if (fields.empty()) continue;
        const bool has_tolerance = values != nullptr && fields == Lines{"payload"};
        const std::string details = has_tolerance ? values->compare_messages(a.event(number), b.event(number)) : "";
        if (has_tolerance && details.empty()) continue;
        return fmt::format("The traces first differ at event {}, in {}.\n", number, fmt::join(fields, ", ")) + details +
               describe_surroundings(a, b, number, options.context);
    }
    if (a.reader().events() != b.reader().events()) {
        return fmt::format("The traces first differ at event {}, which only {} has.\n", common + 1,
                           a.reader().events() > common ? "a" : "b") +
               describe_surroundings(a, b, common + 1, options.context);
    }
    const bool have_ended = !a.ending().is_null() && !b.ending().is_null();
    if (!options.with_payloads || !have_ended ||
        a.ending().value("fingerprint", "") == b.ending().value("fingerprint", ""))
        return std::nullopt;
    const std::string details = values != nullptr ? values->compare_final_states() : "";
    if (values != nullptr && details.empty()) return std::nullopt;
    return "Every event matches, but the agents' final states differ.\n" + details;
}

}  // namespace

TraceDiff compare_traces(TraceFile& a, TraceFile& b, const Lab& lab, const DiffOptions& options) {
    std::optional<ValueComparison> values;
    if (options.tolerance) values.emplace(a, b, lab, *options.tolerance);
    TraceDiff diff{find_difference(a, b, options, values ? &*values : nullptr)};
    if (diff.difference) *diff.difference += describe_origins(a, b);
    if (values) diff.largest_deviation = values->largest_deviation;
    return diff;
}

}  // namespace hearsay
