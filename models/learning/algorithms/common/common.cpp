#include "models/learning/algorithms/common/common.hpp"

namespace hearsay {

Parameter step_parameter() { return {"step", type::schedule(), "Gradient step size s (the learning rate)"}; }

Parameter compressor_parameter() {
    return {"compressor", type::component("compressor"), "Compressor C for the vectors that a node sends", R"("none")"};
}

Parameter optimizer_parameter() {
    return {"optimizer", type::component("optimizer"), "Optimizer that takes the gradient steps; plain SGD by default",
            kOptional};
}

Parameter mixing_step_parameter(const char* name) {
    return {name, type::schedule(), "Step size of the mixing with neighbours; at most 1"};
}

Parameter local_steps_parameter() {
    return {"local_steps", type::integer(1, 1e6),
            "Number K of local gradient steps per round; each takes network.node.gradient_time", "1"};
}

Parameter client_sampling_parameter() {
    return {"clients_per_round", type::integer(1),
            "Number of clients that a server selects in each round, chosen by `selection`; all by default", kOptional};
}

void declare_gradient_pairs(Setup& setup) {
    setup.privacy.reuses_batches = true;
    setup.gradients_per_round = [](std::uint32_t /*node*/, std::size_t /*batches_in_pass*/) { return 2; };
}

void sample_clients(const Settings& settings, Setup& setup) {
    const Settings sampled = settings["clients_per_round"];
    const Parameters& keys = settings.registry().find(kAlgorithm.name, settings.type())->parameters;
    setup.scheduling.can_sample_clients = std::ranges::count(keys, "clients_per_round", &Parameter::name) > 0;
    if (!sampled) return;
    if (sampled.count() > setup.nodes)
        sampled.fail(fmt::format("expected at most {}, the number of clients", setup.nodes));
    setup.scheduling.clients_per_round = sampled.count();
}

bool protects_nodes(const Settings& settings) {
    return settings["privacy"] && PrivacyTerms(settings["privacy"]).unit == PrivacyUnit::node;
}

Schedule read_mixing_step(const Settings& schedule, int first) {
    Schedule step = schedule.schedule(first);
    if (step(first) > 1)
        schedule.fail(fmt::format(
            "is {:.4g} in the first round, but a mixing step is at most 1: lower its scale or raise its shift",
            step(first)));
    if (!step.rule) return step;
    return Schedule::of([step, schedule](double t) {
        const double value = step(t);
        if (value > 1) schedule.fail(fmt::format("is {:.4g} in round {}, but a mixing step is at most 1", value, t));
        return value;
    });
}

void note_proof_for_fixed_weights(const Conditions& run, NamedValues& analysis) {
    if (!run.mixing.is_static) analysis.note("This method is proved for a fixed W only, and may be unstable here.");
}

}  // namespace hearsay
