#pragma once

#include "models/learning/api/node_services.hpp"

namespace hearsay {

/// A learning run, as its front ends see it. Each kind of agent derives a world from it.
template <class Real>
class LearningWorld : public World, public Auditable, public HasTransport {
public:
    LearningWorld(const Settings& algorithm, RunContext& context);

    [[nodiscard]] Lines metric_names() const override { return services.recorder->names(); }
    [[nodiscard]] NamedValues analyze() override;
    Measurements finish() override;
    [[nodiscard]] NamedValues measure() override { return services.recorder->measure(kernel_.now()); }
    [[nodiscard]] double progress() const override;
    [[nodiscard]] Matrix links(std::size_t limit) const override;

    [[nodiscard]] const Transport& transport() const override { return services.transport; }

    void listen(std::function<void(Release&)> listener) override {
        services.release_listeners.push_back(std::move(listener));
    }
    bool probe(const Probe& probe) override;
    [[nodiscard]] Claim claim(std::uint32_t node) const override;
    [[nodiscard]] std::uint64_t view() override;
    [[nodiscard]] double work(double rounds) const override;

    NodeServices<Real> services;

protected:
    /// Once the algorithm has filled in the set-up: checks it, and builds what depends on it.
    /// `state` is that of each node with data.
    void settle(StateSize state);
    virtual void spawn_agents() = 0;
    void visit_models(StateVisit& state) override;

private:
    void settle_mixing();
    void settle_attack();
    void require_proof(std::uint32_t node) const;

    void populate() override;
    void begin() override;
    [[nodiscard]] Time next_observation() const override { return services.recorder->next_time(); }
    bool observe(Time time) override { return services.recorder->reach(time); }
    bool is_done() override { return services.recorder->has_met_stop(); }
    [[nodiscard]] bool is_near_end() const override { return services.recorder->is_near_end(); }
    Outcome outcome_at_stop() override;
};

}  // namespace hearsay
