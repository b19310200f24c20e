#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "sim/core/simulator.hpp"
#include "sim/run/curve_table.hpp"

namespace hearsay {

/// A value that a metric is to reach.
struct Target {
    [[nodiscard]] bool is_met(double now, double at_start) const {
        return rises.value_or(at_start < value) ? now >= value : now <= value;
    }
    friend bool operator==(const Target&, const Target&) = default;

    std::string metric;
    double value = 0;
    std::optional<bool> rises{};  ///< if empty, it is approached from where the run starts
    std::string cost{};           ///< the metric that measures the cost of reaching it
    bool is_final = false;        ///< it is tested only at the end of a run
};

/// The result of testing a target after every round.
struct TargetResult {
    std::optional<NamedValues> row{};  ///< of the first round that met it
    std::uint32_t until = 0;           ///< the last round that was tested

    void visit(StateVisit& state) { state.keep("row", row, "until", until); }
};

/// What a finished run measured.
struct Measurements {
    CurveTable rows;
    NamedValues last;
    std::vector<std::optional<std::string>> files{};  ///< contents to save, by user
    Lines notes{};                                    ///< for the analysis
    std::string shortfall{};              ///< "missed the target" or "did not decode"; empty if the run did its job
    Lines cautions{};                     ///< phrases that go beside any mean over this run
    std::vector<TargetResult> watches{};  ///< by target, if the world tests them
    NamedValues revised{};                ///< values of the analysis that only the run could give
    std::map<std::uint32_t, NamedValues> snapshots{};  ///< the list metrics, by requested round
};

/// One run's agents and models, built from a resolved scenario. Every kind of run goes through its one loop.
class World {
public:
    virtual ~World() = default;

    /// The names that `expect`, `plots` and `tune` may use.
    [[nodiscard]] virtual Lines metric_names() const = 0;
    /// The theory alone.
    [[nodiscard]] virtual NamedValues analyze() = 0;

    /// Creates and starts the agents.
    void start();
    /// Simulates until the run ends, `event_limit` events have happened in all, or the next event is after `until`.
    void advance(std::uint64_t event_limit, Time until);
    /// After the run has ended: takes the last measurements and seals the fingerprint.
    virtual Measurements finish() = 0;

    /// The whole state, between two events. Throws StateVisit::Unlisted if a component does not list its own.
    void visit(StateVisit& state);
    /// In place of `start`.
    void restore(StateVisit& state);
    /// Whether the state may already depend on where the run is to stop.
    [[nodiscard]] bool is_past_last_open_state() const { return has_offered_last_state_; }
    /// For a state that was saved after that point.
    void pass_last_open_state() { has_offered_last_state_ = true; }

    /// The metrics of this moment.
    [[nodiscard]] virtual NamedValues measure() = 0;
    /// From 0 to 1, as far as it is known.
    [[nodiscard]] virtual double progress() const = 0;
    /// The links as [from, to], for drawings; empty if there are more than `limit`.
    [[nodiscard]] virtual Matrix links(std::size_t limit) const = 0;

    Simulator& simulator() { return kernel_; }

    /// Called once, at the last moment from which the run could also go on to a later stop.
    std::function<void()> on_last_open_state;

protected:
    /// Creates the agents.
    virtual void populate() = 0;
    /// Schedules their first events.
    virtual void begin() = 0;
    /// All state outside the kernel and its agents.
    virtual void visit_models(StateVisit& state) = 0;

    [[nodiscard]] virtual Time next_observation() const = 0;
    /// At that time, after its events. Returns whether the run goes on.
    virtual bool observe(Time time) = 0;
    // These two are asked whenever the kernel has paused:
    /// Whether a stop of the world's own has come.
    virtual bool is_done() { return false; }
    /// Whether the next event may be one that a later stop would change.
    [[nodiscard]] virtual bool is_near_end() const = 0;
    virtual Outcome outcome_at_stop() { return {}; }

    Simulator kernel_;
    Time last_time_ = Time::never();
    std::uint64_t last_event_ = ~std::uint64_t{0};
    std::optional<Time> stopped_at_;

private:
    void offer_last_state();
    void conclude(Time time);

    bool has_offered_last_state_ = false;
};

}  // namespace hearsay
