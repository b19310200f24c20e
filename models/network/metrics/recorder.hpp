#pragma once

#include <map>
#include <vector>

#include "models/network/metrics/callback.hpp"
#include "models/network/metrics/metric_choice.hpp"
#include "models/network/metrics/node_logs.hpp"
#include "models/network/metrics/recording_schedule.hpp"
#include "models/network/metrics/target_tracker.hpp"

namespace hearsay {

/// Follows the nodes' rounds, and takes a point whenever the curves, the stop or a target needs one. It changes no
/// agent's state and draws no random numbers.
class Recorder {
public:
    Recorder(const RunContext& context, Transport& transport, const StopCondition& stop, RecordingSchedule& schedule,
             RoundDefinition rounds, const MetricOptions& options, StateObserver& observer, const NodeLogs& logs);

    [[nodiscard]] const MetricChoice& metrics() const { return metrics_; }
    [[nodiscard]] const RoundDefinition& rounds() const { return rounds_; }
    [[nodiscard]] const RecordingSchedule& schedule() const { return schedule_; }
    /// For each node of the RoundDefinition, in order.
    void enrol(const NodeProgress& node) { nodes_.push_back(&node); }
    [[nodiscard]] const std::vector<const NodeProgress*>& nodes() const { return nodes_; }
    /// Takes the first point.
    void start();

    /// At the moment when a node ends a round. It pauses the kernel if something is then due.
    void note_update(std::uint32_t round) {
        if (energy_ != nullptr && schedule_.gathered_from(round) == round) energy_->mark(round, kernel_.now());
        ++updates_;
        if (round + 1 >= stop_.rounds || checker_.counts_rounds() || watches_moments_) pause_if_due(round);
    }
    /// After that, once the node has published the state that this round left.
    void count(const NodeProgress& node, std::uint32_t round) {
        if (round < quiet_from_ || round >= quiet_until_) gather(node, round);
    }
    void count_staleness(double staleness);
    /// A node has made its last update. The run ends with the last such node, even if messages are in flight.
    void halt();
    /// Of all nodes.
    [[nodiscard]] std::uint64_t updates() const { return updates_; }

    [[nodiscard]] bool all_halted() const { return halted_ == nodes_.size(); }
    /// Whether some node's next update is its last.
    [[nodiscard]] bool is_near_end() const { return is_near_end_; }
    /// Between events: tests what is due, and returns whether `stop.metric` or the callback ends the run.
    bool has_met_stop();
    /// Has `stop.metric` tested after the event in hand.
    void request_stop_test() {
        checker_.is_due = true;
        kernel_.pause();
    }

    /// The next time at which something is measured.
    [[nodiscard]] Time next_time() const { return std::min(next_record_, checker_.next_time); }
    /// Measures at that time. Returns whether the run goes on.
    bool reach(Time time);
    NamedValues measure(Time time) { return measure_now(time, metrics_.recorded); }
    Measurements finish(Time time);

    void visit(StateVisit& state);

private:
    /// A round's point, until every node has ended that round.
    struct OpenPoint {
        std::size_t nodes = 0;
        Time time;
        std::vector<LogSummary> logs;

        void visit(StateVisit& state) { state.keep("nodes", nodes, "time", time, "logs", logs); }
    };

    void plan_by_cost();
    void pause_if_due(std::uint32_t round);
    void gather(const NodeProgress& node, std::uint32_t round);
    NamedValues measure_now(Time time, const MetricSet& metrics);
    NamedValues read(Moment& moment, const MetricSet& metrics);
    void add_row(NamedValues point, std::optional<std::uint32_t> snapshot_round = {});
    void test_targets(const NamedValues& point, std::uint32_t round);

    const RunContext& context_;
    Transport& transport_;
    Simulator& kernel_;
    EnergyMeter* energy_;
    const StopCondition& stop_;
    RecordingSchedule& schedule_;
    RoundDefinition rounds_;
    StateObserver& observer_;
    const NodeLogs& logs_;
    MetricChoice metrics_;
    Callback callback_;
    StopChecker checker_;
    TargetTracker targets_;
    std::vector<const NodeProgress*> nodes_;

    CurveTable rows_;
    std::map<std::uint32_t, NamedValues> snapshots_;
    std::map<std::uint32_t, OpenPoint> open_;
    std::uint32_t quiet_from_ = 0;  ///< no round from this one up to `quiet_until_` is gathered
    std::uint32_t quiet_until_ = 0;
    Time next_record_;
    std::uint64_t updates_ = 0;
    std::size_t halted_ = 0;
    double staleness_ = 0;
    double stale_updates_ = 0;
    bool is_near_end_ = false;
    bool is_stopped_by_callback_ = false;

    std::uint32_t watched_until_ = 0;  ///< the last round that is tested against the targets
    bool may_watch_moments_ = false;   ///< they are tested on the present states, and not on those of one round
    bool watches_moments_ = false;
    bool is_watch_due_ = false;
};

// What a reader of a finished run's values must know: notes, cautions and any shortfall.

void remark_on_stop(const StopCondition& stop, Measurements& measured);
/// `expects_late`: the algorithm chooses to go on without some messages, or uses them later.
void remark_on_losses(const WaitCounts& counts, bool expects_late, Measurements& measured);
/// `drift` is the number of rounds between the slowest and the fastest node, at the end.
void remark_on_recording(const RecordingSchedule& schedule, std::uint32_t drift, Measurements& measured);

}  // namespace hearsay
