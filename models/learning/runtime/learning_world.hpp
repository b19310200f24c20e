#pragma once

#include "models/learning/api/node_services.hpp"

namespace hearsay {

/// A learning run, as its front ends see it. Each kind of agent derives a world from it.
template <class Real>
class LearningWorld : public World, public Auditable, public HasCourier {
public:
    LearningWorld(const Settings& algorithm, RunContext& context);

    [[nodiscard]] Lines metric_names() const override { return session.recorder->names(); }
    [[nodiscard]] Figures analyze() override;
    Measurements finish() override;
    [[nodiscard]] Figures measure() override { return session.recorder->measure(kernel_.now()); }
    [[nodiscard]] double progress() const override;
    [[nodiscard]] Matrix links(std::size_t limit) const override;

    [[nodiscard]] const Courier& courier() const override { return session.courier; }

    void listen(std::function<void(Release&)> listener) override {
        session.release_listeners.push_back(std::move(listener));
    }
    bool probe(const Probe& probe) override;
    [[nodiscard]] Claim claim(std::uint32_t node) const override;
    [[nodiscard]] std::uint64_t view() override;
    [[nodiscard]] double work(double rounds) const override;

    Session<Real> session;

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
    [[nodiscard]] Time next_observation() const override { return session.recorder->next_time(); }
    bool observe(Time time) override { return session.recorder->reach(time); }
    bool is_done() override { return session.recorder->has_met_stop(); }
    [[nodiscard]] bool is_near_end() const override { return session.recorder->is_near_end(); }
    Outcome outcome_at_stop() override;
};

}  // namespace hearsay
