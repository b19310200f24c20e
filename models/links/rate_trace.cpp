#include "models/links/rate_trace.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "sim/config/table_head.hpp"
#include "sim/config/units.hpp"

namespace hearsay {
namespace {

constexpr double kLatestFirstSecond = 1e8;  // three years: a later start is a calendar's time stamp
constexpr double kLatestSecond = 9e9;
constexpr double kGreatestRate = 1e18;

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

RateTrace parse_throughput(std::string_view text, const std::string& file, double unit) {
    TextTable table(text, file);
    const TableHead head = read_head(table, std::nullopt, "put the header seconds,rate above the rows");
    if (!head.has_rows) table.fail("expected rows of a time in seconds and a rate");
    const std::size_t first_column = head.has_index ? 1 : 0;
    const auto names_time = [&](std::size_t column) {
        const std::string name = column < head.names.size() ? lower_case(trim(head.names[column])) : "";
        return name == "t" || name.starts_with("time") || name.starts_with("sec");
    };
    const bool is_rate_first = names_time(first_column + 1) && !names_time(first_column);

    RateTrace trace;
    double previous = -1;
    do {
        if (table.cells().size() != first_column + 2)
            table.fail(fmt::format("expected 2 cells, seconds and a rate, and found {}", table.cells().size()));
        const double seconds = table.number(first_column + (is_rate_first ? 1 : 0));
        const double rate = unit * table.number(first_column + (is_rate_first ? 0 : 1));
        if (seconds < 0 || seconds > (previous < 0 ? kLatestFirstSecond : kLatestSecond))
            table.fail("times are seconds from the run's start: subtract the first row's time from each");
        if (seconds <= previous) table.fail("the times must rise: sort the rows, and keep one for each time");
        if (rate < 0 || rate > kGreatestRate) table.fail("expected a rate from 0 to 1e18 bits a second");
        trace.add(Time::from_seconds(seconds), rate);
        previous = seconds;
    } while (table.next());
    table.check_decimal_marks();
    return trace;
}

}  // namespace hearsay
