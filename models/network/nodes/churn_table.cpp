#include <algorithm>

#include <fmt/format.h>

#include "models/network/nodes/churn.hpp"
#include "models/network/nodes/node_column.hpp"
#include "sim/config/units.hpp"
#include "sim/io/table_head.hpp"

namespace hearsay {
namespace {

/// A row is an interval in which its node is offline or, in a table of sessions, online.
struct SpanColumns {
    std::size_t node;
    std::size_t start;
    std::size_t end;  ///< it may lie past the row's cells
    bool are_sessions = false;
};

struct Span {
    Time start;
    Time end;
};

SpanColumns find_span_columns(const TableHead& head, const TextTable& table, const Settings& meaning) {
    const bool are_sessions = meaning && meaning.text() == "sessions";
    if (head.names.empty()) return {0, 1, 2, are_sessions};
    const auto find = [&](const std::set<std::string>& names) {
        const std::vector<std::size_t> columns = columns_named(head.names, names);
        return columns.size() == 1 ? std::optional(columns[0]) : std::nullopt;
    };
    const std::size_t node =
        find({"node", "client", "device", "node_id", "client_id"}).value_or(head.has_index ? 1 : 0);
    const auto leaves = find({"leaves", "leave", "left", "departs", "departure"});
    const auto returns = find({"returns", "return", "returned", "rejoins", "back"});
    const auto joins = find({"joins", "join", "joined", "arrives", "arrival"});
    const std::size_t none = head.names.size();
    const bool has_one_time = head.names.size() == (head.has_index ? 3 : 2);
    const bool names_absences = leaves && !joins && (returns || has_one_time);
    const bool names_sessions = joins && !returns && (leaves || has_one_time);
    if (names_absences && !are_sessions) return {node, *leaves, returns.value_or(none)};
    if (names_sessions && (are_sessions || !meaning)) return {node, *joins, leaves.value_or(none), true};
    if (!meaning) table.fail(R"(the header does not say when a node is away: set "rows" to "absences" or "sessions")");
    const std::size_t first = head.has_index ? 1 : 0;
    return {first, first + 1, first + 2, are_sessions};
}

Span read_span(const TextTable& table, const SpanColumns& columns, std::size_t width) {
    constexpr double kLatestSecond = 9e9;
    const double start = table.number(columns.start);
    const bool has_end = !is_missing(table.cell(columns.end));
    const double end = has_end ? table.number(columns.end) : kLatestSecond;
    if (start < 0 || end <= start || end > kLatestSecond || table.cells().size() > width) {
        table.fail(fmt::format("expected a node, and the seconds at which it {} and then, if it does, {}",
                               columns.are_sessions ? "joins" : "leaves", columns.are_sessions ? "leaves" : "returns"));
    }
    return {Time::from_seconds(start), has_end ? Time::from_seconds(end) : Time::never()};
}

/// A node without a session is not described by the table, and is always online.
std::vector<Absence> absences_of(std::vector<Span> spans, bool are_sessions) {
    std::ranges::stable_sort(spans, {}, &Span::start);
    std::vector<Absence> absences;
    Time online_until;
    for (const Span& span : spans) {
        if (!are_sessions) {
            absences.push_back({span.start, span.end});
        } else if (span.start > online_until) {
            absences.push_back({online_until, span.start});
        }
        online_until = std::max(online_until, span.end);
    }
    if (are_sessions && !spans.empty() && online_until != Time::never())
        absences.push_back({online_until, Time::never()});
    return absences;
}

}  // namespace

std::vector<std::vector<Absence>> read_churn_table(const Settings& settings, std::size_t nodes, RunContext& context) {
    return context.inputs.parse_text(settings["path"], [&](std::string_view text, const std::string& file) {
        TextTable table(text, file);
        const TableHead head = read_head(table, {}, "remove any header");
        const SpanColumns columns = find_span_columns(head, table, settings["rows"]);
        if (!head.names.empty())
            context.inputs.narrow_to(FilePart::of_table(table, head.names, {columns.node, columns.start, columns.end}));
        const NodeColumn node_column(table, columns.node, nodes, settings, context);
        std::vector<std::vector<Span>> spans(nodes);
        std::size_t rows = 0;
        const std::size_t width = head.names.empty() ? 3 : head.names.size();
        for (bool has_row = head.has_rows; has_row; has_row = table.next(), ++rows)
            spans[node_column.read(table)].push_back(read_span(table, columns, width));
        table.check_decimal_marks();
        context.inputs.report(file, counted(rows, columns.are_sessions ? "session" : "absence"));
        std::vector<std::vector<Absence>> absences;
        absences.reserve(nodes);
        for (std::vector<Span>& of_node : spans)
            absences.push_back(absences_of(std::move(of_node), columns.are_sessions));
        return absences;
    });
}

}  // namespace hearsay
