#include "models/network/metrics/recording_schedule.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "sim/config/limits.hpp"

namespace hearsay {

RecordingSchedule::RecordingSchedule(const RunContext& context, const StopCondition& stop)
    : wanted_rounds(context.wanted_rounds.begin(), context.wanted_rounds.end()),
      stop_(stop),
      is_given_(context.scenario["record"]["every"]) {
    constexpr std::int64_t kDefaultPoints = 100;
    const Settings record = context.scenario["record"];
    if (record["files"].flag()) record["files"].fail("applies to caching only: remove it, or use states");

    Interval& records = spacing.records;
    const bool logarithmic = record["spacing"].text() == "log";
    if (record["every"]) {
        records = read_interval(record["every"]);
    } else if (stop.time != Time::never() && stop.rounds > 100'000'000) {
        records = {std::max<std::int64_t>(stop.time.ns / (logarithmic ? 10'000 : kDefaultPoints), 1), true};
    } else if (stop.rounds != kNoRound && !logarithmic) {
        records = {(stop.rounds + kDefaultPoints - 1) / kDefaultPoints};
    } else {
        records = {1};
    }
    records.logarithmic = logarithmic || (!record["every"] && !stop.has_horizon());
    has_default_records = !record["every"] && !records.logarithmic;
    if (std::floor(expected_points()) > limits::kRows)
        record["every"].fail(fmt::format("gives more than {} rows: raise it", limits::kRows));
}

void RecordingSchedule::spread_records(double affordable_points, bool prefers_time) {
    if (!has_default_records) return;
    Interval& records = spacing.records;
    records.by_time |= prefers_time && stop_.time != Time::never();
    std::int64_t points = 1;
    for (const std::int64_t round_number : {2, 4, 5, 10, 20, 25, 40, 50, 100}) {
        if (static_cast<double>(round_number) <= affordable_points) points = round_number;
    }
    const std::int64_t length = records.by_time ? stop_.time.ns : stop_.rounds;
    records.step = std::max<std::int64_t>(records.by_time ? length / points : (length + points - 1) / points, 1);
    thins_records = points < std::min<std::int64_t>(length, 10);
}

void RecordingSchedule::record_by_time() {
    constexpr std::int64_t kFirstNanoseconds = 100'000;
    if (!is_given_ && !stop_.has_horizon()) spacing.records = {kFirstNanoseconds, true, true};
}

void RecordingSchedule::record_at_least(std::size_t points) {
    if (points == 0 || expected_points() == 0) return;
    const std::int64_t length = spacing.records.by_time ? stop_.time.ns : stop_.rounds;
    const std::int64_t widest = std::max<std::int64_t>(length / static_cast<std::int64_t>(points), 1);
    spacing.records.step = std::min(spacing.records.step, widest);
}

void RecordingSchedule::follow_on(const Spacing& saved, std::uint32_t round) {
    const Interval wanted = spacing.records;
    spacing = saved;
    if (wanted == saved.records) return;
    spacing = {wanted, saved.records, saved.records.by_time ? 0 : saved.round_from(round),
               saved.is_uneven || wanted.step % saved.records.step != 0};
}

void RecordingSchedule::thin_earlier_points(CurveTable& points) const {
    const Interval& records = spacing.records;
    if (spacing.earlier.step == 0 || spacing.is_uneven) return;
    points.keep_only([&](std::size_t row) {
        const auto round = static_cast<std::uint32_t>(points.rounds(row));
        const std::int64_t moment = records.by_time ? Time::from_seconds(points.seconds(row)).ns : round;
        return moment % records.step == 0 || wanted_rounds.contains(round);
    });
}

double RecordingSchedule::expected_points() const {
    const Interval& records = spacing.records;
    const bool has_end = records.by_time ? stop_.time != Time::never() : stop_.rounds != kNoRound;
    if (!has_end || records.logarithmic) return 0;
    return static_cast<double>(records.by_time ? stop_.time.ns : stop_.rounds) / static_cast<double>(records.step);
}

std::uint32_t RecordingSchedule::gathered_from(std::uint32_t round) const {
    if (round <= watched_until) return round;
    const auto wanted = wanted_rounds.lower_bound(round);
    return std::min(spacing.round_from(round), wanted != wanted_rounds.end() ? *wanted : kNoRound);
}

Parameter record_parameter() {
    const Parameters keys{
        {"every", type::either({type::integer(1), type::positive_time()}),
         "The rounds or the time between recorded points. By default there are 100 points, or fewer if evaluation is "
         "expensive",
         kOptional},
        {"spacing", type::choice({"even", "log"}), "The spacing of the recorded points; log keeps about 20 per decade",
         R"("even")"},
        {"metrics", type::list(type::either({type::text(), type::component("metric")})),
         "Which metrics to measure, among custom metrics and those that need a pass over the data; by default loss, "
         "gradient_norm and accuracy",
         kOptional},
        {"samples", type::either({type::integer(1), type::choice({"all"})}),
         "Training rows on which loss and gradient_norm are measured, at every point; all by default", kOptional},
        {"callback", type::component("callback"),
         "User code that is called with each recorded point, and may stop the run", kOptional},
        {"states", type::boolean(), "Adds the final `model` and `states` to the summary", "false"},
        {"files", type::boolean(), "For caching: saves what each user decoded", "false"},
        {"trace", type::either({type::boolean(), type::choice({"payloads"})}),
         "Writes the event log; payloads adds the values in messages", "false"}};
    return {"record", type::object(keys), "What is measured and stored", "{}"};
}

}  // namespace hearsay
