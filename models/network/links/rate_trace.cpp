#include "models/network/links/rate_trace.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "sim/config/units.hpp"
#include "sim/io/table_head.hpp"

namespace hearsay {
namespace {

struct RateColumns {
    std::size_t time = 0;
    std::size_t rate = 1;
    double seconds_in_unit = 1;
};

std::vector<std::size_t> columns_containing(const Lines& header, const Lines& words) {
    std::vector<std::size_t> columns;
    for (std::size_t column = 0; column < header.size(); ++column) {
        const std::string name = plain_name(header[column]);
        const auto is_in_name = [&](const std::string& word) { return name.find(word) != std::string::npos; };
        if (std::ranges::any_of(words, is_in_name)) columns.push_back(column);
    }
    return columns;
}

std::size_t find_time_column(const TableHead& head) {
    for (std::size_t column = 0; column < head.names.size(); ++column) {
        const std::string name = plain_name(head.names[column]);
        if (name == "t" || name == "ms" || name.starts_with("time") || name.starts_with("sec")) return column;
    }
    return head.has_index ? 1 : 0;
}

std::size_t find_rate_column(const TableHead& head, const TextTable& table, std::size_t time,
                             const std::string& given) {
    constexpr std::size_t kWidestWithoutNames = 4;
    const std::size_t first = head.has_index ? 1 : 0;
    if (!given.empty()) {
        const std::vector<std::size_t> named = columns_named(head.names, {plain_name(given)});
        const double number = named.size() == 1 ? static_cast<double>(named[0]) : parse_decimal(given).value_or(-1);
        if (number < 0 || number >= static_cast<double>(table.width()))
            table.fail(fmt::format(R"(there is no one column "{:.40}": correct "column")", given));
        return static_cast<std::size_t>(number);
    }
    if (table.width() < first + 2) table.fail("expected a time in seconds and a rate in each row");
    if (table.width() == first + 2) return time == first ? first + 1 : first;
    if (head.names.empty() && table.width() <= kWidestWithoutNames) return 1;
    std::vector<std::size_t> named = columns_named(head.names, {"rate", "throughput", "bandwidth"});
    if (named.empty())
        named = columns_containing(head.names, {"throughput", "bandwidth", "bitrate", "bps", "bit/s", "b/s"});
    if (named.size() != 1) table.fail(R"(several columns may hold the rates: set "column" to one's name or number)");
    return named[0];
}

RateColumns find_rate_columns(const TableHead& head, const TextTable& table, const std::string& given) {
    const std::size_t time = find_time_column(head);
    const std::string name = head.names.empty() ? "" : plain_name(head.names[time]);
    const bool is_in_milliseconds =
        name == "ms" || name.ends_with("_ms") || name.ends_with("(ms)") || name.ends_with("[ms]");
    return {time, find_rate_column(head, table, time, given), is_in_milliseconds ? 1e-3 : 1};
}

/// Whether the times come from a clock that was running before the trace began.
bool starts_late(const Numbers& times) {
    constexpr double kSteps = 10;
    return times.size() > 1 && times[0] > kSteps * (times.back() - times[0]) / static_cast<double>(times.size() - 1);
}

}  // namespace

void RateTrace::add(Time start, double rate) {
    if (!rates.empty() && rates.back() == rate) return;
    starts.push_back(rates.empty() ? Time{} : start);
    rates.push_back(rate);
}

double RateTrace::rate_at(Time time) const {
    return rates[std::ranges::upper_bound(starts, Time{time.ns % period.ns}) - starts.begin() - 1];
}

Time RateTrace::next_change(Time time) const {
    const Time into_lap{time.ns % period.ns};
    const auto next = std::ranges::upper_bound(starts, into_lap);
    if (next != starts.end()) return time + (*next - into_lap);
    return period == Time::never() || rates.size() == 1 ? Time::never() : time + (period - into_lap);
}

double RateTrace::bits_until(Time time) const {
    const auto from_lap_start = [&](Time end) {
        double bits = 0;
        for (std::size_t step = 0; step < starts.size() && starts[step] < end; ++step) {
            const Time step_end = step + 1 < starts.size() ? std::min(starts[step + 1], end) : end;
            bits += rates[step] * (step_end - starts[step]).seconds();
        }
        return bits;
    };
    const std::int64_t laps = time.ns / period.ns;
    return static_cast<double>(laps) * from_lap_start(period) + from_lap_start(Time{time.ns % period.ns});
}

ThroughputTable parse_throughput(std::string_view text, const std::string& file, const ThroughputOptions& options) {
    constexpr double kLatestSecond = 9e9;
    constexpr double kMaxRate = 1e18;
    TextTable table(text, file);
    const TableHead head = read_head(table, std::nullopt, "put the header seconds,rate above the rows");
    if (!head.has_rows) table.fail("expected rows of a time in seconds and a rate");
    const RateColumns columns = find_rate_columns(head, table, options.column);
    ThroughputTable result{.used_part = FilePart::of_table(table, head.names, {columns.time, columns.rate})};
    if (table.width() > (head.has_index ? 3 : 2))
        result.remark = fmt::format("; the rates are in column {} (from 0)", columns.rate);
    Numbers times;
    Numbers rates;
    do {
        if (table.cells().size() > table.width())
            table.fail(
                fmt::format("expected {} cells, and found {}: correct the row", table.width(), table.cells().size()));
        const double time = table.number(columns.time);
        const double rate = options.unit * table.number(columns.rate);
        if (time < 0 || time * columns.seconds_in_unit > kLatestSecond)
            table.fail("expected a time from 0 to 9e9 seconds: for milliseconds, call the column time_ms");
        if (!times.empty() && time <= times.back())
            table.fail("the times must increase: sort the rows, and keep one for each time");
        if (rate < 0 || rate > kMaxRate) table.fail("expected a rate from 0 to 1e18 bits per second");
        times.push_back(time);
        rates.push_back(rate);
    } while (table.next());
    table.check_decimal_marks();
    const double origin = options.origin.value_or(starts_late(times) ? times[0] : 0);
    if (origin > 0) result.remark += fmt::format("; times count from {}", origin);
    for (std::size_t row = 0; row < times.size(); ++row) {
        const bool is_over_at_start = row + 1 < times.size() && times[row + 1] <= origin;
        if (is_over_at_start) continue;
        result.trace.add(Time::from_seconds(std::max(times[row] - origin, 0.0) * columns.seconds_in_unit), rates[row]);
    }
    return result;
}

}  // namespace hearsay
