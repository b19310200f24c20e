#include "models/network/metrics/recorder.hpp"

#include <fmt/format.h>

#include "sim/config/limits.hpp"

namespace hearsay {

Recorder::Recorder(const RunContext& context, Transport& transport, const StopCondition& stop,
                   RecordingSchedule& schedule, RoundDefinition rounds, const MetricOptions& options,
                   StateObserver& observer, const NodeLogs& logs)
    : context_(context),
      transport_(transport),
      kernel_(transport.kernel()),
      energy_(transport.energy()),
      stop_(stop),
      schedule_(schedule),
      rounds_(rounds),
      observer_(observer),
      logs_(logs),
      metrics_(context, options),
      callback_(read_callback(context)),
      checker_(stop, rounds),
      targets_(context),
      is_near_end_(stop.rounds <= 1) {
    observer_.plan(metrics_.recorded.needs);
    plan_by_cost();
    next_record_ = schedule_.spacing.records.time_after({});
    transport_.ledger().group_by(std::bind_front(&RecordingSchedule::gathered_from, &schedule_));
}

// The points do not depend on plots or expectations, so that stored runs can be reused with new ones.
void Recorder::plan_by_cost() {
    constexpr double kNegligibleWork = 4e8;
    const Availability& nodes = transport_.availability();
    const Time round_time = std::max(nodes.compute_time(0, 0) + nodes.gradient_time(0, 0, 0, 1), Time{1000});
    const double rounds_in_time = stop_.time == Time::never() ? INFINITY : stop_.time.seconds() / round_time.seconds();
    const double rounds =
        stop_.has_horizon() ? std::min<double>({static_cast<double>(stop_.rounds), rounds_in_time, 1e9}) : 0;
    const double run = std::max(rounds * observer_.work_of_round() + observer_.work_of_setup(), kNegligibleWork);
    schedule_.spread_records(run / observer_.work_of_point(metrics_.usual_needs), rounds_.drifts);
    schedule_.record_at_least(context_.min_points);
    if (context_.targets.empty()) return;

    const double each_test = observer_.work_of_point(metrics_.watched.needs);
    const bool is_cheap = each_test <= 5 * observer_.work_of_round();
    const double affordable_tests = std::min<double>(5 * (run + 10 * kNegligibleWork) / each_test, kNoRound);
    watched_until_ = is_cheap ? kNoRound : static_cast<std::uint32_t>(affordable_tests);
    may_watch_moments_ = watches_moments_ = rounds_.drifts || schedule_.spacing.records.by_time;
    schedule_.watched_until = watches_moments_ ? 0 : watched_until_;
}

void Recorder::start() {
    const bool is_named = schedule_.wanted_rounds.contains(0);
    add_row(measure_now({}, is_named ? metrics_.with_lists : metrics_.recorded),
            is_named ? std::optional(0U) : std::nullopt);
    targets_.require_directions(rows_);
    test_targets(rows_[0], 0);
}

void Recorder::pause_if_due(std::uint32_t round) {
    const bool is_first_near_end = round + 1 >= stop_.rounds && !std::exchange(is_near_end_, true);
    if (checker_.counts_rounds()) checker_.note_update(round, updates_);
    if (watches_moments_ && updates_ % nodes_.size() == 0) is_watch_due_ = true;
    if (is_first_near_end || checker_.is_due || is_watch_due_) kernel_.pause();
}

void Recorder::halt() {
    if (++halted_ == nodes_.size()) kernel_.end({});
}

void Recorder::count_staleness(double staleness) {
    staleness_ += staleness;
    ++stale_updates_;
}

// A test that stops the run stays due, so that a checkpoint of that moment is tested again when it goes on.
bool Recorder::has_met_stop() {
    if (is_stopped_by_callback_) return true;
    if (std::exchange(is_watch_due_, false)) {
        const auto mean_round = static_cast<std::uint32_t>(updates_ / nodes_.size());
        test_targets(measure_now(kernel_.now(), metrics_.watched), mean_round);
        watches_moments_ = mean_round < watched_until_;
    }
    if (checker_.is_due) checker_.is_due = stop_.is_met(measure_now(kernel_.now(), metrics_.checked));
    return checker_.is_due;
}

bool Recorder::reach(Time time) {
    if (time == checker_.next_time) {
        if (stop_.is_met(measure_now(time, metrics_.checked))) return false;
        checker_.next_time = stop_.checks.time_after(time);
    }
    if (time == next_record_) {
        add_row(measure(time));
        next_record_ = schedule_.spacing.records.time_after(time);
    }
    return !is_stopped_by_callback_;
}

void Recorder::gather(const NodeProgress& node, std::uint32_t round) {
    quiet_from_ = round;
    quiet_until_ = schedule_.gathered_from(round);
    if (quiet_until_ != round || round == stop_.rounds) return;

    const bool is_named = schedule_.wanted_rounds.contains(round);
    const bool is_recorded = is_named || schedule_.spacing.round_from(round) == round;
    const MetricSet& recorded = is_named ? metrics_.with_lists : metrics_.recorded;
    const MetricSet& metrics = is_recorded ? recorded : metrics_.watched;
    OpenPoint& point = open_[round];
    point.time = std::max(point.time, node.updated_at);
    observer_.add(round, node.node, metrics.needs);
    const bool needs_logs = needs::has(metrics.needs, needs::kLogs);
    if (needs_logs && !rounds_.is_shared) logs_.add_to(point.logs, node.node, node.node + 1);
    if (++point.nodes < nodes_.size()) return;
    // The other nodes have no rounds of their own, and count as they are now.
    if (needs_logs) logs_.add_to(point.logs, 0, rounds_.first_node);

    Moment moment{.rounds = static_cast<double>(round),
                  .time = point.time,
                  .traffic = transport_.ledger().close(round),
                  .logs = logs_.results(point.logs),
                  .states = observer_.close(round, metrics.needs)};
    open_.erase(round);
    if (!rounds_.drifts) moment.round = round;
    if (energy_ != nullptr) moment.joules = energy_->take_mark(round);
    NamedValues row = read(moment, metrics);
    if (round <= schedule_.watched_until) test_targets(row, round);
    if (is_recorded) add_row(std::move(row), is_named ? std::optional(round) : std::nullopt);
}

void Recorder::test_targets(const NamedValues& point, std::uint32_t round) {
    if (context_.targets.empty() || round > watched_until_) return;
    const auto slow_metrics = [&] {
        Moment moment{.states = observer_.read_now(metrics_.on_meeting.needs)};
        if (!watches_moments_) moment.round = round;
        return metrics_.on_meeting.read(moment);
    };
    if (!targets_.test(point, round, rows_, slow_metrics)) return;
    watched_until_ = round;
    watches_moments_ = false;
    schedule_.watched_until = std::min(schedule_.watched_until, round);
    std::erase_if(open_, [&](const auto& open) {
        const bool is_unwanted = schedule_.gathered_from(open.first) != open.first;
        if (is_unwanted) observer_.discard(open.first);
        return is_unwanted;
    });
}

void Recorder::add_row(NamedValues point, std::optional<std::uint32_t> snapshot_round) {
    if (rows_.size() > limits::kRows)
        context_.scenario["record"]["every"].fail(fmt::format("gave more than {} rows: raise it", limits::kRows));
    rows_.add(point);
    if (callback_ && callback_(rows_.back())) {
        is_stopped_by_callback_ = true;
        kernel_.pause();
    }
    if (!snapshot_round) return;
    for (const std::string& column : rows_.columns()) point.take(column);
    if (point.begin() != point.end()) snapshots_[*snapshot_round] = std::move(point);
}

NamedValues Recorder::measure_now(Time time, const MetricSet& metrics) {
    Moment moment{.time = time, .states = observer_.read_now(metrics.needs)};
    moment.traffic = transport_.ledger().total();
    if (energy_ != nullptr) moment.joules = energy_->joules(time);
    if (needs::has(metrics.needs, needs::kLogs)) {
        std::vector<LogSummary> summaries;
        logs_.add_to(summaries, 0, logs_.nodes());
        moment.logs = logs_.results(summaries);
    }
    moment.rounds = rounds_.is_common ? std::ranges::min(nodes_, {}, &NodeProgress::updates)->updates
                                      : static_cast<double>(updates_) / static_cast<double>(nodes_.size());
    return read(moment, metrics);
}

NamedValues Recorder::read(Moment& moment, const MetricSet& metrics) {
    if (needs::has(metrics.needs, needs::kOutcomes)) moment.outcomes = transport_.count_outcomes();
    moment.late = static_cast<double>(transport_.ledger().waits.late);
    moment.staleness = stale_updates_ > 0 ? staleness_ / stale_updates_ : 0;
    return metrics.read(moment);
}

Measurements Recorder::finish(Time time) {
    NamedValues last = measure_now(time, metrics_.final);
    schedule_.thin_earlier_points(rows_);
    const std::size_t latest = rows_.size() - 1;
    const bool repeats = schedule_.spacing.records.by_time ? rows_.seconds(latest) >= time.seconds()
                                                           : rows_.rounds(latest) == last.number("rounds");
    if (latest > 0 && repeats) rows_.remove_last();
    rows_.add(last);
    if (callback_ && !repeats && !is_stopped_by_callback_) callback_(rows_.back());
    Lines notes = metrics_.notes;
    if (is_stopped_by_callback_) notes.emplace_back(kStoppedByCallbackNote);
    return {.rows = std::move(rows_),
            .last = std::move(last),
            .notes = std::move(notes),
            .watches = std::move(targets_.results),
            .snapshots = std::move(snapshots_)};
}

void Recorder::visit(StateVisit& state) {
    std::string measured = schedule_.spacing.records.by_time ? "by time" : "by rounds";
    for (const MetricSet::Member& metric : metrics_.final.members) measured += " " + metric.name;
    for (const Target& target : context_.targets)
        measured += fmt::format(" {} {} {}", target.metric, target.value, target.cost);
    state.require_same("metrics", measured,
                       "it was saved with metrics or targets that differ from those requested now");

    RecordingSchedule::Spacing spacing = schedule_.spacing;
    std::uint32_t watched_until = watched_until_;
    std::uint32_t furthest = std::ranges::max(nodes_, {}, &NodeProgress::updates)->updates;
    state.keep("spacing", spacing, "furthest", furthest, "rows", rows_, "snapshots", snapshots_, "open", open_);
    state.keep("next_record", next_record_, "updates", updates_, "halted", halted_, "checker", checker_);
    state.keep("staleness", staleness_, "stale_updates", stale_updates_, "targets", targets_.results);
    state.keep("watched_until", watched_until, "watches_moments", watches_moments_, "is_watch_due", is_watch_due_);
    state.keep("is_stopped_by_callback", is_stopped_by_callback_);
    if (!state.loads()) return;

    // The run may now have a later stop, and with it another spacing.
    schedule_.follow_on(spacing, furthest + 1);
    if (spacing.records.by_time) next_record_ = schedule_.spacing.records.time_after(next_record_ - Time{1});
    is_near_end_ = furthest + 1 >= stop_.rounds;
    // Once tests have lapsed, later ones would not find the first round that met a target.
    if (watched_until <= furthest) watched_until_ = watched_until;
    schedule_.watched_until = may_watch_moments_ ? 0 : watched_until_;
}

}  // namespace hearsay
