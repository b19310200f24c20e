#include "models/learning/runtime/learning_world.hpp"

#include <fmt/format.h>
#include "models/learning/runtime/conservation.hpp"
#include "models/network/mixing/graph_analysis.hpp"

namespace hearsay {
namespace {

template <class Real>
void describe_problem(const Problem<Real>& problem, NamedValues& analysis) {
    analysis.set("dimension", static_cast<double>(problem.dimension));
    if (problem.rows == 0) return;
    analysis.set("test_rows", static_cast<double>(problem.test_rows - problem.validation_rows));
    analysis.set("validation_rows", static_cast<double>(problem.validation_rows));
    if (problem.classifies && !problem.has_test_data)
        analysis.note(fmt::format("There is no problem.test_data, so {} on the training rows.",
                                  problem.has_perplexity ? "accuracy and perplexity are" : "accuracy is"));
}

template <class Real>
Conditions conditions_of(const NodeServices<Real>& services) {
    const Problem<Real>& problem = *services.problem;
    const Network& network = services.network;
    const auto curvature = [&problem] {
        const double minimum = problem.strong_convexity;
        return std::pair(minimum, minimum > 0 ? problem.smoothness().for_this_data.value_or(0) : 0);
    };
    return {.scenario = services.scenario,
            .graph = network.topology.graph,
            .has_fixed_links = !network.topology.contacts,
            .is_convex = problem.is_convex,
            .is_smooth = problem.is_smooth,
            .curvature = curvature,
            .has_equal_shares = services.relative_shares.are_equal()};
}

void describe_faulty_nodes(const RunEnvironment& environment, NamedValues& analysis) {
    const std::vector<std::uint32_t>& faulty = environment.network.context.faulty_nodes;
    if (faulty.empty()) return;
    analysis.set("faulty_nodes", Numbers(faulty.begin(), faulty.end()));
    analysis.note(
        fmt::format("{} of {} nodes are faulty. The loss and the models' metrics cover only the other nodes, and no "
                    "theorem for honest nodes applies.",
                    faulty.size(), environment.setup.nodes));
}

void describe_privacy(const RunEnvironment& environment, NamedValues& analysis) {
    environment.privacy->describe(analysis);
    const auto sees_private_values = [](const Component* part) {
        return part->kind == "problem" || part->kind == "compressor" || part->kind == "optimizer";
    };
    if (std::ranges::none_of(environment.scenario.scripted(), sees_private_values)) return;
    analysis.note(
        "Epsilon assumes that your model, objective, optimizer or compressor keeps no data between calls outside its "
        "`state`, for example in a global variable.");
}

}  // namespace

template <class Real>
void describe_learning(NodeServices<Real>& services, const RoundDefinition& rounds, NamedValues& analysis) {
    const Problem<Real>& problem = *services.problem;
    const Setup& setup = services.setup;
    describe_problem(problem, analysis);

    if (problem.regularizer && problem.regularizer->has_proximal_step() && !setup.scheduling.is_proximal)
        analysis.note(
            "This method takes a subgradient of the regularizer, so its models are not exactly sparse, and a constant "
            "step does not reach the optimum. extra and exact_diffusion take the proximal step.");
    if (!services.simulated_size.is_real())
        analysis.note(
            fmt::format("Bits, seconds and joules are those of {} parameters, at the compression ratio of this model "
                        "of {}. Compute times are as the scenario gives them.",
                        fmt::group_digits(services.simulated_size.simulated), fmt::group_digits(problem.dimension)));
    Conditions conditions = conditions_of(services);
    if (services.mixing && setup.network.uses_weights) {
        conditions.mixing = examine(*services.mixing, conditions.graph, problem.claimed_shares());
        describe_mixing(conditions.mixing, analysis);
        if (!setup.network.corrects_imbalance) describe_imbalance(conditions.mixing, problem.has_gradient, analysis);
    } else if (services.scenario["network"]["weights"].type() != kDefaultWeights) {
        analysis.note(fmt::format("{} does not use network.weights.", services.algorithm.type()));
    }

    describe_faulty_nodes(services, analysis);
    if (!services.relays.empty())
        analysis.note(fmt::format("{} of {} nodes are relays. They have no data, and are excluded from the metrics.",
                                  services.relays.size(), setup.nodes));
    if (services.buffers.exist()) analysis.note(services.buffers.describe(rounds.first_node));
    describe_conservation(services, analysis);
    if (setup.analysis.describe) setup.analysis.describe(conditions, analysis);
    for (const std::string& note : setup.analysis.notes) analysis.note(note);
    if (services.privacy) describe_privacy(services, analysis);
}

template void describe_learning(NodeServices<float>&, const RoundDefinition&, NamedValues&);
template void describe_learning(NodeServices<double>&, const RoundDefinition&, NamedValues&);

}  // namespace hearsay
