#pragma once

#include "models/learning/metrics/model_observer.hpp"
#include "models/learning/runtime/validation.hpp"
#include "models/network/runtime/network_world.hpp"

namespace hearsay {

/// A learning run: a problem, and models that are measured, on a network. Each kind of protocol derives a world from
/// it, which builds the algorithm from `services.setup`, calls `configure` and creates the agents.
template <class Real>
class LearningWorld : public RecordedWorld, public Auditable {
public:
    explicit LearningWorld(RunContext& context);

    [[nodiscard]] NamedValues analyze() final;
    Measurements finish() final;

    void listen(std::function<void(Release&)> listener) final {
        services.release_listeners.push_back(std::move(listener));
    }
    bool probe(const Probe& probe) final;
    [[nodiscard]] Claim claim(std::uint32_t node) const final;
    [[nodiscard]] std::uint64_t view() final;
    [[nodiscard]] double work(double rounds) const final;

    NodeServices<Real> services;

protected:
    /// For a protocol in rounds. `catches_up` is the default of `catch_up`.
    void configure_exchanges(bool catches_up);
    /// For a protocol that uses the matrix W.
    void configure_mixing();
    /// Checks the algorithm's traits, and builds what depends on them. The nodes of `rounds` publish the models.
    void configure(RoundDefinition rounds, ModelSource<Real> model_of, const MemoryUse& memory);
    /// Lets different nodes' handlers run on different threads, if that pays.
    void allow_threads();
    void visit_models(StateVisit& state) override;
    void remark(Measurements& measured) override;
    /// Whether the time at which the run ended could depend on the data.
    [[nodiscard]] virtual bool has_ended_by_values() const { return false; }

private:
    void require_proof(std::uint32_t node) const;
    void prepare_run() final { models_->prepare(); }
    Outcome outcome_at_stop() final;

    std::optional<ModelObserver<Real>> models_;
};

/// Adds what is known before the run of the problem, the weights, the algorithm and its privacy.
template <class Real>
void describe_learning(NodeServices<Real>& services, const RoundDefinition& rounds, NamedValues& analysis);

/// Builds the mechanism that `algorithm.privacy` asks for, and applies a budget to the world's stop. Fails where the
/// combination has no proof.
template <class Real>
void configure_privacy(NodeServices<Real>& services, RecordedWorld& world);

}  // namespace hearsay
