#pragma once

#include <optional>

#include "models/network/metrics/recorder.hpp"
#include "models/network/runtime/network.hpp"
#include "sim/run/world.hpp"

namespace hearsay {

/// A run on a network. A protocol derives from it and creates an agent for each node.
class NetworkWorld : public World {
public:
    NetworkWorld(Topology topology, RunContext& context, const MediumFactory& make_medium = {});

    [[nodiscard]] Matrix links(std::size_t limit) const final;

    Network network;

protected:
    /// One for each node, in order.
    virtual void spawn_agents() = 0;
    /// Work before the run that the analysis alone does not need.
    virtual void prepare_run() {}
    void visit_models(StateVisit& state) override { state.keep("network", network); }

private:
    void populate() final;
};

/// The same on the scenario's network, with the usual `stop`, `record` and metrics.
class RecordedWorld : public NetworkWorld {
public:
    explicit RecordedWorld(RunContext& context);

    [[nodiscard]] Lines metric_names() const final { return recorder->metrics().offered; }
    [[nodiscard]] NamedValues analyze() override;
    Measurements finish() override;
    [[nodiscard]] NamedValues measure() final { return recorder->measure(kernel_.now()); }
    [[nodiscard]] double progress() const final;

    /// Ends the run as ok, because the protocol has done its work.
    void end_by_protocol();

    StopCondition stop;
    RecordingSchedule schedule;
    NodeLogs logs;
    std::optional<Recorder> recorder;

protected:
    /// Creates the recorder, once the protocol knows what a round is. The observer must last as long as the world.
    void record(RoundDefinition rounds, MetricOptions options, StateObserver& observer,
                std::vector<LoggedNumber> logged);
    /// After the run: the time of its last point.
    [[nodiscard]] Time end_time() const;
    /// Adds the protocol's own notes and cautions to a finished run.
    virtual void remark(Measurements& /*measured*/) {}
    void visit_models(StateVisit& state) override;

private:
    void begin() final;
    [[nodiscard]] Time next_observation() const final { return recorder->next_time(); }
    bool observe(Time time) final { return recorder->reach(time); }
    bool is_done() final { return recorder->has_met_stop(); }
    [[nodiscard]] bool is_near_end() const final { return recorder->is_near_end(); }
};

}  // namespace hearsay
