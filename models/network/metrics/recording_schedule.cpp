#include "models/network/metrics/recording_schedule.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "sim/config/limits.hpp"
#include "sim/run/metric.hpp"

namespace hearsay {
namespace {

constexpr std::int64_t kDefaultPoints = 100;

Interval read_interval(const Settings& every) {
    return every.is_number() ? Interval{static_cast<std::int64_t>(every.count())} : Interval{every.time().ns, true};
}

}  // namespace

std::int64_t Interval::from(std::int64_t value) const {
    constexpr std::array<std::int64_t, 21> kDecade{10, 11, 12, 14, 16, 18, 20, 22, 25, 28, 32,
                                                   36, 40, 45, 50, 56, 63, 70, 80, 90, 100};
    std::int64_t steps = value / step + (value % step != 0 ? 1 : 0);
    if (logarithmic && steps > 10 && steps < Time::never().ns / 10) {
        std::int64_t unit = 1;
        while (steps > 100 * unit) unit *= 10;
        steps = unit * *std::ranges::lower_bound(kDecade, (steps + unit - 1) / unit);
    }
    return steps > Time::never().ns / step ? Time::never().ns : steps * step;
}

std::uint32_t Interval::round_from(std::uint32_t round) const {
    return step == 0 || by_time ? kNoRound : static_cast<std::uint32_t>(std::min<std::int64_t>(from(round), kNoRound));
}

Time Interval::time_after(Time time) const { return by_time ? Time{from(time.ns + 1)} : Time::never(); }

Agenda::Agenda(const RunContext& context) : wanted_rounds(context.wanted_rounds.begin(), context.wanted_rounds.end()) {
    const Settings stop = context.scenario["stop"];
    const Settings record = context.scenario["record"];
    if (stop["channel_uses"])
        stop["channel_uses"].fail(
            R"(applies to caching alone: on a wireless medium use "metric": "channel_uses" and "above")");
    if (record["files"].flag()) record["files"].fail("applies to caching alone: remove it, or use states");
    if (!stop["rounds"] && !stop["time"] && !stop["events"] && !stop["metric"])
        stop.fail("missing: add rounds, time, events or metric");
    if (stop["rounds"]) rounds = static_cast<std::uint32_t>(stop["rounds"].count());
    if (stop["time"]) time = stop["time"].time();
    if (stop["events"]) events = stop["events"].count();
    if (stop["metric"]) {
        metric = stop["metric"].text();
        const std::string side = stop.one_of({"below", "above"});
        (side == "below" ? below : above) = stop[side].number();
        stops_on_cost = traits_of(stop.registry(), metric).is_cost;
        checks = stop["every"] ? read_interval(stop["every"]) : Interval{stops_on_cost ? 1 : 10};
    } else if (stop["below"] || stop["above"] || stop["every"]) {
        stop["metric"].fail("missing: below, above and every need a metric");
    }

    Interval& records = spacing.records;
    const bool logarithmic = record["spacing"].text() == "log";
    if (record["every"]) {
        records = read_interval(record["every"]);
    } else if (stop["time"] && (!stop["rounds"] || rounds > 100'000'000)) {
        records = {std::max<std::int64_t>(time.ns / (logarithmic ? 10'000 : kDefaultPoints), 1), true};
    } else {
        records = {stop["rounds"] && !logarithmic ? (rounds + kDefaultPoints - 1) / kDefaultPoints : 1};
    }
    records.logarithmic = logarithmic || (!record["every"] && !stop["rounds"] && !stop["time"]);
    has_default_records = !record["every"] && !records.logarithmic;
    const bool has_end = bool(stop[records.by_time ? "time" : "rounds"]);
    if (has_end && !records.logarithmic &&
        (records.by_time ? time.ns : rounds) / records.step > std::int64_t{limits::kRows}) {
        record["every"].fail(fmt::format("gives more than {} rows: raise it", limits::kRows));
    }
}

void Agenda::spread_records(double affordable_points, bool prefers_time) {
    if (!has_default_records) return;
    Interval& records = spacing.records;
    records.by_time |= prefers_time && time != Time::never();
    std::int64_t points = 1;
    for (const std::int64_t round_number : {2, 4, 5, 10, 20, 25, 40, 50, 100}) {
        if (static_cast<double>(round_number) <= affordable_points) points = round_number;
    }
    const std::int64_t length = records.by_time ? time.ns : rounds;
    records.step = std::max<std::int64_t>(records.by_time ? length / points : (length + points - 1) / points, 1);
    thins_records = points < std::min<std::int64_t>(length, 10);
}

void Agenda::record_at_least(std::size_t points) {
    if (points == 0 || expected_points() == 0) return;
    const std::int64_t length = spacing.records.by_time ? time.ns : rounds;
    const std::int64_t widest = std::max<std::int64_t>(length / static_cast<std::int64_t>(points), 1);
    spacing.records.step = std::min(spacing.records.step, widest);
}

void Agenda::follow_on(const Spacing& saved, std::uint32_t round) {
    const Interval wanted = spacing.records;
    spacing = saved;
    if (wanted == saved.records) return;
    spacing = {wanted, saved.records, saved.records.by_time ? 0 : saved.round_from(round),
               saved.is_uneven || wanted.step % saved.records.step != 0};
}

void Agenda::thin_earlier_points(CurveTable& points) const {
    const Interval& records = spacing.records;
    if (spacing.earlier.step == 0 || spacing.is_uneven) return;
    points.keep_only([&](std::size_t row) {
        const auto round = static_cast<std::uint32_t>(points.rounds(row));
        const std::int64_t moment = records.by_time ? Time::from_seconds(points.seconds(row)).ns : round;
        return moment % records.step == 0 || wanted_rounds.contains(round);
    });
}

double Agenda::expected_points() const {
    const Interval& records = spacing.records;
    const bool has_end = records.by_time ? time != Time::never() : rounds != kNoRound;
    if (!has_end || records.logarithmic) return 0;
    return static_cast<double>(records.by_time ? time.ns : rounds) / static_cast<double>(records.step);
}

std::uint32_t Agenda::gathered_from(std::uint32_t round) const {
    if (round <= watched_until) return round;
    const auto wanted = wanted_rounds.lower_bound(round);
    return std::min(spacing.round_from(round), wanted != wanted_rounds.end() ? *wanted : kNoRound);
}

bool Agenda::is_reached(const NamedValues& row) const {
    return row.number(metric) < below || row.number(metric) > above;
}

Parameter stop_parameter() {
    return {"stop",
            type::object({{"rounds", type::integer(1, 2e9), "Each node halts after this many updates", kOptional},
                          {"time", type::positive_time(), "Simulated time", kOptional},
                          {"events", type::integer(1, 1e12), "Events in all", kOptional},
                          {"channel_uses", type::integer(1, 4e9),
                           "For caching, which otherwise ends when all have decoded", kOptional},
                          {"metric", type::text(),
                           "Ends the run when this metric is below or above a value. With epsilon and above, no node "
                           "passes that budget",
                           kOptional},
                          {"below", type::number(), "For `metric`", kOptional},
                          {"above", type::number(), "For `metric`", kOptional},
                          {"every", type::either({type::integer(1), type::positive_time()}),
                           "How often `metric` is tested. By default a cost such as bits is tested after every round, "
                           "and any other metric every 10 rounds",
                           kOptional}}),
            "The first of these that is reached ends the run", "{}"};
}

Parameter record_parameter() {
    return {"record",
            type::object({{"every", type::either({type::integer(1), type::positive_time()}),
                           "Rounds or a time; by default 100 points, or fewer where measuring is dear", kOptional},
                          {"spacing", type::choice({"even", "log"}), "log keeps about 20 points a decade", R"("even")"},
                          {"metrics", type::list(type::either({type::text(), type::component("metric")})),
                           "Which of the metrics that cost a pass over data, and of your own, to measure; by default "
                           "loss, gradient_norm and accuracy",
                           kOptional},
                          {"samples", type::either({type::integer(1), type::choice({"all"})}),
                           "Training rows on which loss and gradient_norm are measured, at every point; all by default",
                           kOptional},
                          {"states", type::boolean(), "Adds the final `model` and `states` to the summary", "false"},
                          {"files", type::boolean(), "For caching: saves what each user decoded", "false"},
                          {"trace", type::either({type::boolean(), type::choice({"payloads"})}),
                           "Writes the event log; payloads adds the values in messages", "false"}}),
            "What is measured and kept", "{}"};
}

}  // namespace hearsay
