#include "models/rounds/recorder.hpp"

#include "models/rounds/session.hpp"
#include "sim/config/limits.hpp"
#include "sim/config/suggest.hpp"

namespace hearsay {
namespace {

Lines texts_of(const Settings& list) {
    Lines texts;
    for (const Settings& item : list.items()) texts.push_back(item.text());
    return texts;
}

void require_metric(const Settings& name, const Lines& names) {
    if (std::ranges::find(names, name.text()) != names.end()) return;
    name.fail(fmt::format("this run has no metric \"{:.80}\". {}", name.text(), suggest(name.text(), names)));
}

void check_stop(const Settings& stop, const Lines& names) {
    require_metric(stop["metric"], names);
    const std::string& metric = stop["metric"].text();
    if (metric == "model" || metric == "states" || metric == "bit_allocation")
        stop["metric"].fail("is a list: name a metric that is one number");
    if (metric.ends_with("accuracy") && stop["above"] && stop["above"].number() >= 1)
        stop["above"].fail("accuracy runs from 0 to 1: write 90% as 0.9");
}

Lines closing_notes(const Figures& first, const Figures& last, const std::string& missed_target) {
    Lines notes;
    if (!missed_target.empty())
        notes.push_back(fmt::format("The run ended before {} reached the value in `stop`.", missed_target));
    if (first.find("loss") != nullptr && first.number("loss") > 0 && last.number("loss") > 1e6 * first.number("loss"))
        notes.emplace_back("The loss is finite, but has grown more than a millionfold: try a smaller step.");
    return notes;
}

}  // namespace

template <class Real>
Recorder<Real>::Recorder(Session<Real>& session)
    : session_(session),
      agenda_(session.agenda),
      next_record_(agenda_.records.time_after({})),
      next_check_(agenda_.checks.time_after({})) {
    const Settings& scenario = session.context.scenario;
    const Settings record = scenario["record"];
    for (const Settings& name : record["metrics"].items()) require_metric(name, names());
    if (scenario["stop"]["metric"]) check_stop(scenario["stop"], names());
    const Lines listed = record["metrics"] ? texts_of(record["metrics"]) : Lines{"loss", "gradient_norm", "accuracy"};
    wanted_.insert(listed.begin(), listed.end());
    wanted_.insert(session.context.wanted_metrics.begin(), session.context.wanted_metrics.end());
    wanted_.insert(agenda_.metric);
    const Settings asked = scenario["problem"]["optimum"];
    if ((session.problem->knows_optimum && !record["metrics"]) || (asked && asked.flag()))
        wanted_.insert({"gap", "error"});
    if (record["states"].flag()) wanted_.insert({"model", "states"});
    if (wants("gap")) wanted_.insert("loss");

    // A gradient is about three passes over its rows, and so is a point: this gives measuring a tenth of the work.
    const double rows =
        agenda_.rounds == kNoRound
            ? 0
            : static_cast<double>(session.problem->rows_per_gradient * session.setup.nodes) * agenda_.rounds;
    const double cheap_rows = 5e6 / std::max(session.problem->work_per_row, 1.0);  // a millisecond or two
    samples_ = wants("gap") ? 0 : static_cast<std::size_t>(std::clamp(std::max(rows / 1000, cheap_rows), 1000.0, 1e9));
    if (record["samples"]) samples_ = record["samples"].is_number() ? record["samples"].count() : 0;
}

template <class Real>
Lines Recorder<Real>::names() const {
    const Problem<Real>& problem = *session_.problem;
    Lines names{
        "rounds",  "seconds",   "messages",     "bits",  "broadcast_bits", "nominal_bits", "quantization_variance",
        "loss",    "variance",  "squared_norm", "model", "states",         "delivered",    "erased",
        "dropped", "in_flight", "late"};
    const auto add_if = [&](bool applies, const Lines& more) {
        if (applies) names.insert(names.end(), more.begin(), more.end());
    };
    add_if(problem.has_gradient, {"gradient_norm"});
    add_if(problem.classifies, {"accuracy", "mean_node_accuracy", "worst_node_accuracy"});
    add_if(problem.has_test_data, {"test_loss"});
    add_if(problem.is_convex, {"gap", "error"});
    add_if(session_.setup.bit_budget > 0, {"bit_allocation", "allocation_gain", "allocation_ratio"});
    add_if(session_.setup.privacy.has_value(), {"epsilon"});
    add_if(session_.is_asynchronous, {"staleness"});
    return names;
}

template <class Real>
void Recorder<Real>::start() {
    if (wants("gap") || wants("error")) optimum_ = session_.problem->optimum(session_.context);

    rows_.push_back(make_row(gather_now({}, agenda_.wanted_rounds.contains(0), false), {}));
}

template <class Real>
void Recorder<Real>::gather(const NodeAgent<Real>& agent) {
    const std::uint32_t round = agent.updates;
    quiet_from_ = round;
    quiet_until_ = agenda_.gathered_from(round);
    if (quiet_until_ != round || round == agenda_.rounds) return;
    const bool is_checked = agenda_.checks.round_from(round) == round;
    const bool is_wanted = agenda_.wanted_rounds.contains(round);
    Gathering& gathering = open_[round];
    gathering.is_exact = is_checked || is_wanted;
    gathering.keeps_states = gathering.is_exact;
    gathering.time = std::max(gathering.time, agent.updated_at);
    add(gathering, agent);
    if (gathering.nodes < session_.measured.size()) return;
    gathering.rounds = round;
    keep(make_row(gathering, session_.ledger.close(round)), is_wanted || agenda_.records.round_from(round) == round,
         is_checked);
    open_.erase(round);
}

template <class Real>
void Recorder<Real>::keep(Figures row, bool is_recorded, bool is_checked) {
    if (is_checked && agenda_.is_reached(row)) {
        reached_ = std::move(row);
        session_.kernel.end({});
    } else if (is_recorded) {
        if (rows_.size() > limits::kRows)
            session_.context.scenario["record"]["every"].fail(
                fmt::format("gave more than {} rows: raise it", limits::kRows));
        rows_.push_back(std::move(row));
    }
}

template <class Real>
void Recorder<Real>::add(Gathering& gathering, const NodeAgent<Real>& agent) {
    const Vector<Real>& x = agent.model();
    const bool is_server = session_.topology.has_server;
    const double share = is_server ? 1 : session_.problem->shares[agent.node];
    if (gathering.nodes++ == 0) gathering.mean.setZero(x.size());
    gathering.is_finite &= is_finite(x);
    gathering.furthest = std::max(gathering.furthest, agent.updates);
    if (gathering.keeps_states && wants("states")) {
        gathering.states.resize(session_.measured.size());
        gathering.states[is_server ? 0 : agent.node].assign(x.begin(), x.end());
    }
    const double before = std::exchange(gathering.weight, gathering.weight + share);
    const double pull = share > 0 ? share / gathering.weight : 0;
    double spread = 0;
    for (Eigen::Index k = 0; k < x.size(); ++k) {
        const double offset = x[k] - gathering.mean[k];
        gathering.mean[k] += pull * offset;
        spread += offset * offset;
    }
    gathering.spread += before * pull * spread;
    for (Eigen::Index k = 0; optimum_ && k < x.size(); ++k) {
        const double offset = x[k] - std::clamp<double>(x[k], optimum_->low[k], optimum_->high[k]);
        gathering.error += share * offset * offset;
    }
    if (gathering.is_finite && session_.problem->classifies &&
        (wants("mean_node_accuracy") || wants("worst_node_accuracy"))) {
        const double accuracy =
            session_.problem->evaluate(x, {false, false, true, false, gathering.is_exact ? 0 : samples_}, scratch_)
                .accuracy;
        gathering.mean_accuracy += accuracy / static_cast<double>(session_.measured.size());
        gathering.worst_accuracy = std::min(gathering.worst_accuracy, accuracy);
    }
}

template <class Real>
typename Recorder<Real>::Gathering Recorder<Real>::gather_now(Time time, bool is_exact, bool keeps_states) {
    session_.join_tasks();
    Gathering gathering;
    gathering.time = time;
    gathering.is_exact = is_exact;
    gathering.keeps_states = keeps_states;
    std::uint32_t least = kNoRound;
    for (const NodeAgent<Real>* agent : session_.measured) {
        add(gathering, *agent);
        least = std::min(least, agent->updates);
        gathering.rounds += agent->updates;
    }
    gathering.rounds = session_.is_asynchronous ? gathering.rounds / static_cast<double>(gathering.nodes) : least;
    return gathering;
}

template <class Real>
void Recorder<Real>::add_traffic(Figures& row, const Traffic& traffic) const {
    row.set("messages", static_cast<double>(traffic.messages));
    row.set("bits", static_cast<double>(traffic.bits));
    row.set("broadcast_bits", static_cast<double>(traffic.broadcast_bits));
    row.set("nominal_bits", traffic.nominal_bits);
    row.set("quantization_variance", traffic.quantization_variance);
    if (session_.setup.bit_budget > 0) {
        row.set("allocation_gain", traffic.uniform_cost - traffic.allocation_cost);
        row.set("allocation_ratio", traffic.uniform_cost > 0 ? traffic.allocation_cost / traffic.uniform_cost : 1);
    }
    if (session_.is_asynchronous)
        row.set("staleness", session_.stale_updates > 0 ? session_.staleness / session_.stale_updates : 0);
    if (session_.deadline || wants("late")) row.set("late", static_cast<double>(session_.late));
    if (std::ranges::any_of(std::array{"delivered", "erased", "dropped", "in_flight"},
                            [&](const char* fate) { return wants(fate); })) {
        session_.transport.count_fates(row);
    }
}

template <class Real>
Figures Recorder<Real>::make_row(const Gathering& gathering, const Traffic& traffic) {
    const Problem<Real>& problem = *session_.problem;
    const EvaluationQuery query{wants("loss"), problem.has_gradient && wants("gradient_norm"),
                                problem.classifies && wants("accuracy"), problem.has_test_data && wants("test_loss"),
                                gathering.is_exact ? 0 : samples_};
    Evaluation at_mean;
    if (gathering.is_finite && (query.loss || query.gradient_norm || query.accuracy || query.test_loss)) {
        at_mean = problem.evaluate(gathering.mean.template cast<Real>(), query, scratch_);
    }
    Figures row;
    row.set("rounds", gathering.rounds);
    row.set("seconds", gathering.time.seconds());
    const auto set_if = [&](bool applies, const char* name, double value) {
        if (applies) row.set(name, gathering.is_finite ? value : NAN);
    };
    set_if(query.loss, "loss", at_mean.loss);
    set_if(query.accuracy, "accuracy", at_mean.accuracy);
    set_if(query.gradient_norm, "gradient_norm", at_mean.gradient_norm);
    set_if(query.test_loss, "test_loss", at_mean.test_loss);
    set_if(true, "variance", gathering.spread);
    set_if(optimum_ && query.loss, "gap", optimum_ ? at_mean.loss - optimum_->value : 0);
    set_if(optimum_.has_value(), "error", gathering.error);
    set_if(wants("squared_norm"), "squared_norm", squared_norm(gathering.mean) + gathering.spread);
    set_if(problem.classifies && wants("mean_node_accuracy"), "mean_node_accuracy", gathering.mean_accuracy);
    set_if(problem.classifies && wants("worst_node_accuracy"), "worst_node_accuracy", gathering.worst_accuracy);
    if (session_.setup.privacy)
        row.set("epsilon", session_.privacy ? session_.privacy->epsilon(gathering.furthest) : NAN);
    add_traffic(row, traffic);
    if (gathering.keeps_states && wants("model"))
        row.set("model", Numbers(gathering.mean.begin(), gathering.mean.end()));
    if (gathering.keeps_states && wants("states")) row.set("states", gathering.states);
    return row;
}

template <class Real>
void Recorder<Real>::reach(Time time) {
    const bool is_checked = time == next_check_;
    const bool is_recorded = time == next_record_;
    if (is_checked) next_check_ = agenda_.checks.time_after(time);
    if (is_recorded) next_record_ = agenda_.records.time_after(time);
    keep(make_row(gather_now(time, is_checked, is_checked), session_.ledger.total()), is_recorded, is_checked);
}

template <class Real>
Figures Recorder<Real>::measure(Time time, bool is_last) {
    return make_row(gather_now(time, is_last, is_last), session_.ledger.total());
}

template <class Real>
Measurements Recorder<Real>::finish(Time time) {
    Figures last = reached_ ? *reached_ : measure(time, true);
    if (!agenda_.records.by_time && rows_.size() > 1 && rows_.back().number("rounds") == last.number("rounds"))
        rows_.pop_back();
    rows_.push_back(last);
    if (!reached_) session_.transport.count_fates(last);
    last.set("late", static_cast<double>(session_.late));
    if (session_.setup.bit_budget > 0) last.set("bit_allocation", session_.bit_allocation);
    Lines notes = closing_notes(rows_.front(), last, reached_ ? "" : agenda_.metric);
    if (optimum_ && !optimum_->caveat.empty()) notes.push_back(optimum_->caveat);
    return {std::move(rows_), std::move(last), {}, std::move(notes)};
}

template class Recorder<float>;
template class Recorder<double>;

}  // namespace hearsay
