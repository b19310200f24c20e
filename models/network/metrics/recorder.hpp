#pragma once

#include <map>

#include "models/learning/runtime/role_storage.hpp"
#include "models/network/metrics/metric_choice.hpp"
#include "models/network/metrics/recording_schedule.hpp"

namespace hearsay {

template <class Real>
struct NodeServices;

/// Turns the nodes' states into points of metrics. It changes no state and draws from no stream.
template <class Real>
class Recorder {
public:
    explicit Recorder(NodeServices<Real>& services);

    [[nodiscard]] const Lines& names() const { return metrics_.offered; }
    [[nodiscard]] std::size_t columns() const { return metrics_.recorded.members.size(); }
    /// In multiplications, roughly.
    [[nodiscard]] double work_of_round() const;
    /// Makes an agent's model one of those that are measured.
    void enrol(NodeAgent<Real>& agent) { agents_.push_back(&agent); }
    [[nodiscard]] const std::vector<NodeAgent<Real>*>& agents() const { return agents_; }
    /// Finds the optimum, if a metric needs it.
    void prepare();
    /// Takes the first point.
    void start();

    /// At the moment at which a node ends a round. It pauses the kernel if something is then due.
    void note_update(std::uint32_t round) {
        if (energy_ != nullptr) mark_energy(round);
        ++updates_;
        if (round + 1 >= agenda_.rounds || checks_rounds_ || watches_moments_) count_toward_pause(round);
    }
    /// After that, once the node's model is the one that this round left.
    void count(const NodeAgent<Real>& agent, std::uint32_t round) {
        if (round < quiet_from_ || round >= quiet_until_) gather(agent, round);
    }
    void count_staleness(double staleness);
    /// A node has made its last update. The run ends with the last of them, whatever is still on its way.
    void halt();
    [[nodiscard]] bool all_halted() const { return halted_ == agents_.size(); }

    /// Whether some node's next update is its last.
    [[nodiscard]] bool is_near_end() const { return is_near_end_; }
    /// Between events: tests what is due, and returns whether `stop.metric` has been met.
    bool has_met_stop();
    /// The next time at which something is measured.
    [[nodiscard]] Time next_time() const { return std::min(next_record_, next_check_); }
    /// Returns whether the run goes on.
    bool reach(Time time);
    NamedValues measure(Time time) { return measure_now(time, metrics_.recorded); }
    Measurements finish(Time time);
    void visit(StateVisit& state);

private:
    /// A round's point, until every node has ended that round.
    struct OpenPoint {
        RunningMoments moments;
        Time time;

        void visit(StateVisit& state) { state.keep("moments", moments, "time", time); }
    };

    [[nodiscard]] bool drifts() const;
    /// Whether, for testing `stop.metric`, a round is any n updates among the n nodes.
    [[nodiscard]] bool checks_mean_rounds() const;
    [[nodiscard]] EvaluationQuery query_for(unsigned needs) const;
    [[nodiscard]] double work_of_point(unsigned needs) const;
    [[nodiscard]] bool wants_epsilon(const MetricSet& metrics) const;
    /// Now, or else when every node had ended that round.
    double epsilon_spent(std::optional<std::uint32_t> round = {});
    void plan_by_cost();
    bool has_unrecorded_loss_blown_up();
    void mark_energy(std::uint32_t round);
    void count_toward_pause(std::uint32_t round);
    void gather(const NodeAgent<Real>& agent, std::uint32_t round);
    void add(RunningMoments& moments, const NodeAgent<Real>& agent, unsigned needs);
    Evaluation evaluate(const Vector<Real>& x, Vector<Real> buffers, const EvaluationQuery& query);
    NamedValues measure_now(Time time, const MetricSet& metrics);
    NamedValues read(Moment& moment, const MetricSet& metrics);
    void keep(NamedValues point, std::optional<std::uint32_t> snapshot_round = {});
    void test_targets(const NamedValues& point, std::uint32_t round);
    void resume(const Agenda::Spacing& saved, std::uint32_t saved_watch);

    NodeServices<Real>& services_;
    Agenda& agenda_;
    EnergyMeter* energy_;
    MetricChoice metrics_;
    std::vector<NodeAgent<Real>*> agents_;
    std::optional<Optimum> optimum_;
    std::size_t samples_ = 0;
    ProblemScratch<Real> scratch_;
    bool checks_rounds_ = false;
    bool may_watch_moments_ = false;

    CurveTable rows_;
    std::map<std::uint32_t, NamedValues> snapshots_;
    std::map<std::uint32_t, OpenPoint> open_;
    std::uint32_t quiet_from_ = 0;  ///< no round from this one up to `quiet_until_` is gathered
    std::uint32_t quiet_until_ = 0;
    std::uint32_t furthest_ = 0;  ///< in a checkpoint: the most updates of any node
    Time next_record_;
    Time next_check_;
    std::size_t halted_ = 0;
    double staleness_ = 0;
    double stale_updates_ = 0;
    bool is_near_end_ = false;

    std::map<std::uint32_t, std::size_t> nodes_at_check_;  ///< by round
    bool is_check_due_ = false;
    std::vector<TargetResult> watches_;
    std::uint32_t watched_until_ = 0;
    std::uint64_t updates_ = 0;
    bool watches_moments_ = false;
    bool is_watch_due_ = false;
};

}  // namespace hearsay
