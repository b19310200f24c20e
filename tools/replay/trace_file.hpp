#pragma once

#include <deque>
#include <functional>
#include <optional>

#include "models/network/transport/events.hpp"
#include "sim/config/json.hpp"
#include "sim/trace/reader.hpp"

namespace hearsay {

/// Ranges include both ends.
struct EventFilter {
    [[nodiscard]] bool accepts(const EventRecord& event) const;
    [[nodiscard]] bool may_accept(const trace::BlockInfo& block) const;

    std::pair<std::uint64_t, std::uint64_t> events{1, ~std::uint64_t{0}};
    std::pair<Time, Time> times{Time{}, Time::never()};
    std::pair<std::uint64_t, std::uint64_t> rounds{0, ~std::uint64_t{0}};
    std::vector<std::uint32_t> nodes{};  ///< at either end of the event
    std::vector<EventKind> kinds{};
    std::uint64_t limit = ~std::uint64_t{0};
    std::function<bool(const EventRecord&)> further_test{};
};

/// A trace with a parsed header and a cache of recently read blocks.
class TraceFile {
public:
    explicit TraceFile(const std::string& path);

    [[nodiscard]] const Json& header() const { return header_; }
    /// How the run ended; null if the trace is cut off.
    [[nodiscard]] const Json& ending() const { return ending_; }
    /// Whether it stores the values in messages.
    [[nodiscard]] bool has_payloads() const {
        return header_["scenario"].value(Json::json_pointer("/record/trace"), Json()) == "payloads";
    }
    trace::Reader& reader() { return reader_; }

    /// Fails if the trace has no such event.
    EventRecord event(std::uint64_t number);
    /// The event and its causes, back to the start or to `depth` events.
    std::vector<EventRecord> causes(std::uint64_t number, std::size_t depth);
    /// The event in which a message was sent, or a computation began. Any other event takes no time, and is its own.
    EventRecord beginning_of(const EventRecord& event);
    Time start_of(const EventRecord& event) { return beginning_of(event).time; }
    /// Extends the filter to everything in progress during its time range, even if it ends later.
    EventFilter overlapping(EventFilter filter);
    /// Warns of requested nodes that have no events, and of a filter that matches nothing.
    Lines warnings_about(const EventFilter& filter);

    /// Visits the accepted events in order. Returns whether the filter's limit cut them short.
    bool scan(const EventFilter& filter, const std::function<void(const EventRecord&)>& visit);

private:
    trace::Reader reader_;
    Json header_;
    Json ending_;
    std::deque<std::vector<EventRecord>> kept_;
};

}  // namespace hearsay
