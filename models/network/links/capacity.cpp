#include "models/network/links/capacity.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "sim/config/units.hpp"
#include "sim/io/text_table.hpp"

namespace hearsay {

namespace {

constexpr double kPacketBits = 12'000;

/// Spreads each instant's packets over the time since the instant before. Those at 0 belong to the period's end.
RateTrace spread_packets(const std::vector<Time>& packets) {
    RateTrace trace{{}, {}, packets.back()};
    const auto first_later = std::ranges::upper_bound(packets, Time{});
    Time before;
    for (auto first = first_later; first != packets.end();) {
        const auto end = std::upper_bound(first, packets.end(), *first);
        const auto count = (end - first) + (end == packets.end() ? first_later - packets.begin() : 0);
        trace.add(before, static_cast<double>(count) * kPacketBits / (*first - before).seconds());
        before = *first;
        first = end;
    }
    return trace;
}

Capacity read_mahimahi(const Settings& settings, Inputs& inputs) {
    const std::string path = settings["path"].text();
    Capacity capacity;
    capacity.packets = inputs.shared<std::vector<Time>>(
        "mahimahi " + path, [&] { return inputs.parse_text(settings["path"], parse_mahimahi); });
    capacity.trace =
        inputs.shared<RateTrace>("mahimahi rates " + path, [&] { return spread_packets(*capacity.packets); });
    inputs.report(path, counted(capacity.packets->size(), "packet") + " in " + format_time(capacity.packets->back()));
    return capacity;
}

Capacity read_throughput(const Settings& settings, Inputs& inputs) {
    const std::string unit = settings["unit"].text();
    ThroughputOptions options{.unit = parse_rate(unit).value_or(parse_rate("1" + unit).value_or(1))};
    if (const Settings column = settings["column"]) options.column = column.is_text() ? column.text() : column.dump();
    if (settings["origin"]) options.origin = settings["origin"].number();
    const auto load = [&] {
        ThroughputTable table = inputs.parse_text(
            settings["path"],
            [&](std::string_view text, const std::string& file) { return parse_throughput(text, file, options); });
        inputs.narrow_to(table.used_part);
        const auto [min_rate, max_rate] = std::ranges::minmax(table.trace.rates);
        inputs.report(settings["path"].text(),
                      fmt::format("{} from {:.4g} to {:.4g} Mbit/s; the last applies from {} on{}",
                                  counted(table.trace.rates.size(), "rate"), min_rate / 1e6, max_rate / 1e6,
                                  format_time(table.trace.starts.back()), table.remark));
        return std::move(table.trace);
    };
    return {0, inputs.shared<RateTrace>("throughput " + settings.dump(), load)};
}

}  // namespace

bool Capacity::carry_by_trace(Passage& passage, Bits bits, Instant& queue) const {
    passage.first = std::max(passage.first, queue);
    Instant at = passage.first;
    for (auto left = static_cast<double>(bits.count); left > 0;) {
        const double current = trace->rate_at(at.whole);
        const Time change = trace->next_change(at.whole);
        if (current == 0 && change == Time::never()) return false;
        const double room = current * (static_cast<double>((change - at.whole).ns) - at.remainder) / 1e9;
        if (change != Time::never() && left > room * (1 + 1e-12)) {
            left -= room;
            at = {change};
            continue;
        }
        const double ticks = at.remainder + std::exchange(left, 0) * 1e9 / current;
        if (ticks > 9e18) fail_time_overflow();
        at = {at.whole + Time{static_cast<std::int64_t>(ticks)}, ticks - std::floor(ticks)};
    }
    queue = at;
    passage.last = std::max(passage.last, at);
    return true;
}

bool Capacity::carry_in_packets(Passage& passage, Bits bits, Instant& queue) const {
    const auto count = static_cast<std::int64_t>(packets->size());
    const std::int64_t period = packets->back().ns;
    const Time now = passage.first.rounded_up();
    const std::int64_t laps = std::max<std::int64_t>(now.ns - 1, 0) / period;
    const std::int64_t missed =
        laps * count + (std::ranges::lower_bound(*packets, Time{now.ns - laps * period}) - packets->begin());
    const double used = std::max(queue.remainder, static_cast<double>(missed) * kPacketBits) +
                        static_cast<double>(std::max<std::uint64_t>(bits.count, 1));
    const auto packet = static_cast<std::int64_t>(std::ceil(used / kPacketBits)) - 1;
    Time lap_start;
    if (__builtin_mul_overflow(packet / count, period, &lap_start.ns)) fail_time_overflow();
    passage.first = std::max(passage.first, Instant{queue.whole});
    queue = {lap_start + (*packets)[static_cast<std::size_t>(packet % count)], used};
    passage.last = std::max(passage.last, Instant{queue.whole});
    return true;
}

Type capacity_type() { return type::either({type::rate(), type::component("bandwidth")}, "a rate or a trace"); }

Capacity read_capacity(const Settings& settings, Inputs& inputs) {
    return settings.is_text() ? Capacity{settings.rate()} : settings.make(kBandwidthTrace, inputs);
}

std::vector<Time> parse_mahimahi(std::string_view text, const std::string& file) {
    TextTable table(text, file);
    std::vector<Time> times;
    while (table.next()) {
        if (times.empty() && !table.try_number(0)) continue;
        const double milliseconds = table.number(0);
        if (table.cells().size() > 1 || milliseconds < 0 || milliseconds > 1e12)
            table.fail("expected one time in milliseconds per line");
        times.push_back(Time::from_seconds(milliseconds / 1e3));
        if (times.size() > 1 && times.back() < times[times.size() - 2])
            table.fail("the times must not decrease: sort them");
    }
    table.check_decimal_marks();
    if (times.empty() || times.back() < Time{1'000'000}) table.fail("the trace must last at least a millisecond");
    return times;
}

void add_bandwidth_traces(Registry& registry) {
    registry.add(kBandwidthTrace, "mahimahi",
                 "A Mahimahi trace: each line is a millisecond at which 1500 bytes can pass. It loops",
                 {{"path", type::path(), "Path of the trace file"}}, read_mahimahi);
    registry.add(
        kBandwidthTrace, "throughput",
        "A table of seconds and rates. Each rate applies until the next row; the first from 0, the last indefinitely",
        {{"path", type::path(), "Path of the table"},
         {"unit",
          type::either({type::rate(), type::choice({"bit/s", "kbit/s", "Mbit/s", "Gbit/s", "B/s", "kB/s", "MB/s"})}),
          "Unit of the rates in the table", R"("1bit/s")"},
         {"column", type::either({type::integer(0), type::text()}),
          "Name or number of the rate column; needed only if it is ambiguous", kOptional},
         {"origin", type::between(0, 1e13),
          "Table time at which the run starts. By default 0, or the first row's time if that is late", kOptional}},
        read_throughput);
}

}  // namespace hearsay
