#include "models/network/metrics/recorder.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "models/learning/api/node_services.hpp"
#include "models/learning/metrics/growth.hpp"
#include "models/learning/metrics/remarks.hpp"
#include "sim/config/limits.hpp"

namespace hearsay {
namespace {

template <class Real>
Offer offer_of(NodeServices<Real>& services) {
    const Problem<Real>& problem = *services.problem;
    return {services.setup,
            problem.has_gradient,
            problem.classifies,
            problem.has_test_data,
            problem.is_convex,
            services.buffers.exist(),
            services.transport.energy() != nullptr,
            services.transport.medium().counts_channel_uses()};
}

}  // namespace

template <class Real>
Recorder<Real>::Recorder(NodeServices<Real>& services)
    : services_(services),
      agenda_(services.agenda),
      energy_(services.transport.energy()),
      metrics_(services.context, offer_of(services), services.problem->knows_optimum,
               services.exchanges->has_deadline()),
      checks_rounds_(agenda_.checks.step > 0 && !agenda_.checks.by_time),
      next_check_(agenda_.checks.time_after({})),
      is_near_end_(agenda_.rounds <= 1) {
    // A gap is to the optimum of all the rows, so it cannot be taken on a sample.
    const Settings samples = services.context.scenario["record"]["samples"];
    const bool has_gap = needs::has(metrics_.recorded.needs, needs::kLoss | needs::kOptimum);
    if (samples.is_number() && !has_gap && samples.count() < services.problem->rows) samples_ = samples.count();
    plan_by_cost();
    next_record_ = agenda_.spacing.records.time_after({});
}

template <class Real>
bool Recorder<Real>::drifts() const {
    return !services_.topology.servers && (services_.setup.is_asynchronous || services_.exchanges->has_deadline());
}

// The slowest node may be far behind those that spend the budget, or may have left for good.
template <class Real>
bool Recorder<Real>::checks_mean_rounds() const {
    return agenda_.stops_on_cost || services_.setup.is_asynchronous;
}

template <class Real>
EvaluationQuery Recorder<Real>::query_for(unsigned needs) const {
    return {needs::has(needs, needs::kLoss), needs::has(needs, needs::kGradient), needs::has(needs, needs::kAccuracy),
            needs::has(needs, needs::kTestLoss), samples_};
}

// Work is counted in vectorised multiplications, of which a processor does some 20 in a nanosecond.
template <class Real>
double Recorder<Real>::work_of_point(unsigned needs) const {
    const Problem<Real>& problem = *services_.problem;
    const double nodes = services_.topology.servers ? 1 : static_cast<double>(services_.setup.nodes);
    const double scoring =
        needs::has(needs, needs::kEachNodesAccuracy) ? problem.evaluation_work({.loss = false, .accuracy = true}) : 0;
    const double summing = needs::has(needs, needs::kModels) ? 60 * static_cast<double>(problem.dimension) : 0;
    return problem.evaluation_work(query_for(needs)) + nodes * (500 + summing + scoring);
}

template <class Real>
double Recorder<Real>::work_of_round() const {
    constexpr double kSmallBatch = 1.25;  // its rows come from memory at random, and cost that much more
    const Setup& setup = services_.setup;
    const auto nodes = static_cast<double>(setup.clients_per_round > 0 ? setup.clients_per_round : setup.nodes);
    const auto rows = static_cast<double>(services_.problem->rows_per_gradient * setup.local_steps);
    return nodes * (5000 + 20 * static_cast<double>(setup.dimension) +
                    rows * (kSmallBatch * services_.problem->work_per_row + 1000));
}

// The points do not depend on plots or expectations, so that runs which are reused fit new ones.
template <class Real>
void Recorder<Real>::plan_by_cost() {
    constexpr double kUnnoticed = 4e8;
    const Availability& availability = services_.availability();
    const Time round_time =
        std::max(availability.compute_time(0, 0) + availability.gradient_time(0, 0, 0, 1), Time{1000});
    const double rounds_in_time =
        agenda_.time == Time::never() ? INFINITY : agenda_.time.seconds() / round_time.seconds();
    const bool has_end = agenda_.rounds != kNoRound || agenda_.time != Time::never();
    const double rounds = has_end ? std::min<double>({static_cast<double>(agenda_.rounds), rounds_in_time, 1e9}) : 0;
    const double run = std::max(rounds * work_of_round() + services_.problem->reading_work, kUnnoticed);
    agenda_.spread_records(run / work_of_point(metrics_.usual_needs), drifts());

    agenda_.record_at_least(services_.context.least_points);
    if (services_.context.targets.empty()) return;
    const double each_test = work_of_point(metrics_.watched.needs);
    const bool is_cheap = each_test <= 5 * work_of_round();
    watched_until_ =
        is_cheap ? kNoRound
                 : static_cast<std::uint32_t>(std::min<double>(5 * (run + 10 * kUnnoticed) / each_test, kNoRound));
    // Where nodes drift apart, the states after t updates were never there together.
    may_watch_moments_ = watches_moments_ = drifts() || agenda_.spacing.records.by_time;
    agenda_.watched_until = watches_moments_ ? 0 : watched_until_;
    watches_.resize(services_.context.targets.size());
}

template <class Real>
void Recorder<Real>::prepare() {
    if (needs::has(metrics_.recorded.needs, needs::kOptimum)) optimum_ = services_.problem->optimum(services_.context);
}

template <class Real>
void Recorder<Real>::start() {
    const bool is_named = agenda_.wanted_rounds.contains(0);
    keep(measure_now({}, is_named ? metrics_.with_lists : metrics_.recorded),
         is_named ? std::optional(0U) : std::nullopt);
    for (const Target& target : services_.context.targets) {
        const bool lacks_direction =
            !target.rises && rows_.column(target.metric) && std::isnan(rows_[0].number(target.metric));
        if (lacks_direction) {
            services_.context.scenario["plots"].fail(
                fmt::format("{} is undefined at the start, so it is not known whether it must rise or fall to its "
                            "target: let it give a number there",
                            target.metric));
        }
    }
    test_targets(rows_[0], 0);
}

template <class Real>
void Recorder<Real>::count_toward_pause(std::uint32_t round) {
    const bool is_first_near_end = round + 1 >= agenda_.rounds && !std::exchange(is_near_end_, true);
    const bool ends_mean_round = updates_ % agents_.size() == 0;
    if (checks_rounds_ && checks_mean_rounds()) {
        const auto mean_round = static_cast<std::uint32_t>(updates_ / agents_.size());
        if (ends_mean_round && agenda_.checks.round_from(mean_round) == mean_round)
            is_check_due_ = mean_round < agenda_.rounds;
    }
    // Once the others have ended, the mean lags behind the slowest node's rounds.
    const bool checks_slowest = checks_rounds_ && !services_.setup.is_asynchronous;
    if (checks_slowest && agenda_.checks.round_from(round) == round && ++nodes_at_check_[round] == agents_.size()) {
        nodes_at_check_.erase(round);
        is_check_due_ = round < agenda_.rounds;
    }
    if (watches_moments_ && ends_mean_round) is_watch_due_ = true;
    if (is_first_near_end || is_check_due_ || is_watch_due_) services_.kernel.pause();
}

template <class Real>
void Recorder<Real>::halt() {
    if (++halted_ == agents_.size()) services_.kernel.end({});
}

template <class Real>
void Recorder<Real>::mark_energy(std::uint32_t round) {
    if (agenda_.gathered_from(round) == round) energy_->mark(round, services_.kernel.now());
}

template <class Real>
void Recorder<Real>::count_staleness(double staleness) {
    staleness_ += staleness;
    ++stale_updates_;
}

// A test that stops the run stays due, so that a checkpoint of that moment is tested again when it goes on.
template <class Real>
bool Recorder<Real>::has_met_stop() {
    const Time now = services_.kernel.now();
    if (std::exchange(is_watch_due_, false)) {
        const auto mean_round = static_cast<std::uint32_t>(updates_ / agents_.size());
        test_targets(measure_now(now, metrics_.watched), mean_round);
        watches_moments_ = mean_round < watched_until_;
    }
    if (is_check_due_) is_check_due_ = agenda_.is_reached(measure_now(now, metrics_.checked));
    return is_check_due_;
}

template <class Real>
bool Recorder<Real>::reach(Time time) {
    if (time == next_check_) {
        if (agenda_.is_reached(measure_now(time, metrics_.checked))) return false;
        next_check_ = agenda_.checks.time_after(time);
    }
    if (time == next_record_) {
        keep(measure(time));
        next_record_ = agenda_.spacing.records.time_after(time);
    }
    return true;
}

template <class Real>
void Recorder<Real>::gather(const NodeAgent<Real>& agent, std::uint32_t round) {
    quiet_from_ = round;
    quiet_until_ = agenda_.gathered_from(round);
    if (quiet_until_ != round || round == agenda_.rounds) return;
    const bool is_named = agenda_.wanted_rounds.contains(round);
    const bool is_recorded = is_named || agenda_.spacing.round_from(round) == round;
    const MetricSet& recorded = is_named ? metrics_.with_lists : metrics_.recorded;
    const MetricSet& metrics = is_recorded ? recorded : metrics_.watched;
    OpenPoint& point = open_[round];
    point.time = std::max(point.time, agent.updated_at);
    add(point.moments, agent, metrics.needs);
    if (point.moments.nodes < agents_.size()) return;

    Moment moment{static_cast<double>(round), point.time, std::move(point.moments)};
    open_.erase(round);
    moment.traffic = services_.ledger.close(round);
    if (energy_ != nullptr) moment.joules = energy_->take_mark(round);
    if (wants_epsilon(metrics)) moment.epsilon = epsilon_spent(round);
    NamedValues row = read(moment, metrics);
    if (round <= agenda_.watched_until) test_targets(row, round);
    if (is_recorded) keep(std::move(row), is_named ? std::optional(round) : std::nullopt);
}

// A price takes milliseconds, so a round that is only tested against a target gets one when it meets that.
template <class Real>
bool Recorder<Real>::wants_epsilon(const MetricSet& metrics) const {
    if (!services_.privacy || !needs::has(metrics.needs, needs::kReleases)) return false;
    const auto is_for_epsilon = [](const Target& target) { return target.metric == "epsilon"; };
    return &metrics != &metrics_.watched || std::ranges::any_of(services_.context.targets, is_for_epsilon);
}

template <class Real>
double Recorder<Real>::epsilon_spent(std::optional<std::uint32_t> round) {
    services_.tasks.join_all();
    const bool is_by_rounds = round && (!drifts() || *round == 0);
    return is_by_rounds ? services_.privacy->spent_in(*round) : services_.privacy->spent();
}

template <class Real>
void Recorder<Real>::test_targets(const NamedValues& point, std::uint32_t round) {
    if (watches_.empty() || round > watched_until_) return;
    for (std::size_t at = 0; at < watches_.size(); ++at) {
        const Target& target = services_.context.targets[at];
        const std::optional<std::size_t> column = rows_.column(target.metric);
        if (watches_[at].row || !column) continue;
        watches_[at].until = round;
        if (!target.is_met(point.number(target.metric), rows_.at(0, *column))) continue;
        NamedValues& row = watches_[at].row.emplace(point);
        if (services_.privacy)
            row.set("epsilon", epsilon_spent(watches_moments_ ? std::nullopt : std::optional(round)));
    }
    if (std::ranges::any_of(watches_, [](const TargetResult& watch) { return !watch.row; })) return;
    watched_until_ = round;
    watches_moments_ = false;
    agenda_.watched_until = std::min(agenda_.watched_until, round);
    std::erase_if(open_, [&](const auto& open) { return agenda_.gathered_from(open.first) != open.first; });
}

template <class Real>
void Recorder<Real>::keep(NamedValues point, std::optional<std::uint32_t> snapshot_round) {
    if (rows_.size() > limits::kRows)
        services_.context.scenario["record"]["every"].fail(
            fmt::format("gave more than {} rows: raise it", limits::kRows));
    rows_.add(point);
    if (!snapshot_round) return;
    for (const std::string& column : rows_.columns()) point.take(column);
    if (point.begin() != point.end()) snapshots_[*snapshot_round] = std::move(point);
}

template <class Real>
void Recorder<Real>::add(RunningMoments& moments, const NodeAgent<Real>& agent, unsigned needs) {
    ++moments.nodes;
    if (!needs::has(needs, needs::kModels) || services_.byzantine.is_faulty(agent.node)) return;
    const bool is_first = moments.mean.size() == 0;
    const Vector<Real>& x = agent.model();
    const bool is_server = services_.topology.servers;
    const double share = is_server ? 1 : services_.problem->shares[agent.node];
    const std::vector<std::uint32_t>& faulty = services_.context.faulty_nodes;
    const std::size_t measured = is_server ? 1 : agents_.size() - faulty.size();
    if (is_first) moments.mean.setZero(x.size());
    moments.is_finite &= is_finite(x);
    if (needs::has(needs, needs::kEachModel)) {
        const auto faulty_before = std::ranges::lower_bound(faulty, agent.node) - faulty.begin();
        moments.states.resize(measured);
        moments.states[is_server ? 0 : agent.node - faulty_before].assign(x.begin(), x.end());
    }
    const double before = std::exchange(moments.weight, moments.weight + share);
    const double pull = share > 0 ? share / moments.weight : 0;
    double spread = 0;
    for (Eigen::Index k = 0; k < x.size(); ++k) {
        const double offset = x[k] - moments.mean[k];
        moments.mean[k] += pull * offset;
        spread += offset * offset;
    }
    moments.spread += before * pull * spread;
    for (Eigen::Index k = 0; needs::has(needs, needs::kOptimum) && k < x.size(); ++k) {
        const double offset = x[k] - std::clamp<double>(x[k], optimum_->low[k], optimum_->high[k]);
        moments.error += share * offset * offset;
    }
    Vector<Real> buffers;
    if (services_.buffers.exist()) {
        buffers = services_.buffers.to_measure(agent.node);
        if (is_first) moments.buffers.setZero(buffers.size());
        moments.buffers += pull * (buffers.template cast<double>() - moments.buffers);
    }
    if (moments.is_finite && needs::has(needs, needs::kEachNodesAccuracy)) {
        const double accuracy = evaluate(x, std::move(buffers), {.loss = false, .accuracy = true}).accuracy;
        moments.mean_accuracy += accuracy / static_cast<double>(measured);
        moments.worst_accuracy = std::min(moments.worst_accuracy, accuracy);
    }
}

template <class Real>
Evaluation Recorder<Real>::evaluate(const Vector<Real>& x, Vector<Real> buffers, const EvaluationQuery& query) {
    scratch_.model_buffers = span_of(buffers);
    return services_.problem->evaluate(x, query, scratch_);
}

template <class Real>
NamedValues Recorder<Real>::measure_now(Time time, const MetricSet& metrics) {
    if (needs::has(metrics.needs, needs::kModels)) services_.tasks.join_all();
    Moment moment{.time = time, .traffic = services_.ledger.total()};
    if (energy_ != nullptr) moment.joules = energy_->joules(time);
    std::uint32_t least = kNoRound;
    for (const NodeAgent<Real>* agent : agents_) {
        add(moment.moments, *agent, metrics.needs);
        least = std::min(least, agent->updates);
        moment.rounds += agent->updates;
    }
    moment.rounds = services_.setup.is_asynchronous ? moment.rounds / static_cast<double>(agents_.size()) : least;
    if (wants_epsilon(metrics)) moment.epsilon = epsilon_spent();
    return read(moment, metrics);
}

template <class Real>
NamedValues Recorder<Real>::read(Moment& moment, const MetricSet& metrics) {
    const EvaluationQuery query = query_for(metrics.needs);
    if (moment.moments.is_finite && (query.loss || query.gradient_norm || query.accuracy || query.test_loss))
        moment.at_mean =
            evaluate(moment.moments.mean.template cast<Real>(), moment.moments.buffers.template cast<Real>(), query);
    moment.problem = services_.problem.get();
    if (optimum_) moment.least_loss = optimum_->value;
    if (needs::has(metrics.needs, needs::kOutcomes)) moment.outcomes = services_.transport.count_outcomes();
    moment.late = static_cast<double>(services_.exchanges->counts.late);
    moment.staleness = stale_updates_ > 0 ? staleness_ / stale_updates_ : 0;
    return metrics.read(moment);
}

// A pass over the data may be expensive, so it is made only if a model has grown very large.
template <class Real>
bool Recorder<Real>::has_unrecorded_loss_blown_up() {
    if (needs::has(metrics_.recorded.needs, needs::kLoss)) return false;
    const NodeAgent<Real>& agent = **std::ranges::find_if_not(
        agents_, [&](const auto* each) { return services_.byzantine.is_faulty(each->node); });
    const Vector<Real> start = services_.problem->start(agent.node);
    if (!(squared_norm(agent.model()) > 1e4 * (squared_norm(start) + 1))) return false;
    const auto loss_at = [&](const Vector<Real>& x) { return evaluate(x, {}, {}).loss; };
    return is_finite(agent.model()) && has_loss_grown(loss_at(start), loss_at(agent.model()), kBlowUp);
}

template <class Real>
Measurements Recorder<Real>::finish(Time time) {
    NamedValues last = measure_now(time, metrics_.final);
    if (has_blown_up(rows_[0], last) || has_unrecorded_loss_blown_up()) {
        services_.kernel.fail_afterwards(
            {Status::diverged,
             "it blew up: the loss or the nodes' spread is finite, but has grown more than "
             "a millionfold; try a smaller step"});
    }
    // A budget, or a number of events, may end a run at its start on purpose.
    const bool has_run_out = time >= agenda_.time || (agenda_.rounds > 0 && all_halted());
    if (has_run_out && !services_.has_worked)
        services_.kernel.fail_afterwards({Status::stalled, "no node ever finished its work for a round"});
    agenda_.thin_earlier_points(rows_);
    const std::size_t latest = rows_.size() - 1;
    const bool repeats = agenda_.spacing.records.by_time ? rows_.seconds(latest) >= time.seconds()
                                                         : rows_.rounds(latest) == last.number("rounds");
    if (latest > 0 && repeats) rows_.remove_last();
    rows_.add(last);
    Measurements measured{.rows = std::move(rows_),
                          .last = std::move(last),
                          .watches = std::move(watches_),
                          .snapshots = std::move(snapshots_)};
    services_.transport.medium().sum_up(time, measured.revised);
    const auto [slowest, fastest] = std::ranges::minmax(agents_, {}, &NodeAgent<Real>::updates);
    add_remarks(services_, {samples_, services_.problem->rows, fastest->updates - slowest->updates}, measured);
    if (optimum_ && !optimum_->caveat.empty()) measured.notes.push_back(optimum_->caveat);
    return measured;
}

template <class Real>
void Recorder<Real>::visit(StateVisit& state) {
    std::string measured = fmt::format("{} {}", samples_, agenda_.spacing.records.by_time);
    for (const MetricSet::Member& metric : metrics_.final.members) measured += " " + metric.name;
    for (const Target& target : services_.context.targets)
        measured += fmt::format(" {} {} {}", target.metric, target.value, target.cost);
    state.require_same("measured", measured, "it was saved with other metrics or targets than are asked for now");

    Agenda::Spacing spacing = agenda_.spacing;
    std::uint32_t watched_until = watched_until_;
    furthest_ = std::ranges::max(agents_, {}, &NodeAgent<Real>::updates)->updates;
    state.keep("spacing", spacing, "watched_until", watched_until, "furthest", furthest_, "rows", rows_, "snapshots",
               snapshots_, "open", open_, "next_record", next_record_, "next_check", next_check_, "halted", halted_,
               "staleness", staleness_, "stale_updates", stale_updates_, "nodes_at_check", nodes_at_check_,
               "is_check_due", is_check_due_, "watches", watches_, "updates", updates_, "watches_moments",
               watches_moments_, "is_watch_due", is_watch_due_);
    for (auto& [round, point] : open_) {
        if (services_.buffers.exist()) state.keep("buffers", point.moments.buffers);
    }
    if (state.loads()) resume(spacing, watched_until);
}

template <class Real>
void Recorder<Real>::resume(const Agenda::Spacing& saved, std::uint32_t saved_watch) {
    agenda_.follow_on(saved, furthest_ + 1);
    if (saved.records.by_time) next_record_ = agenda_.spacing.records.time_after(next_record_ - Time{1});
    is_near_end_ = furthest_ + 1 >= agenda_.rounds;
    // Once tests have lapsed, later ones would not find the first round that met a target.
    if (saved_watch <= furthest_) watched_until_ = saved_watch;
    agenda_.watched_until = may_watch_moments_ ? 0 : watched_until_;
}

template class Recorder<float>;
template class Recorder<double>;

}  // namespace hearsay
