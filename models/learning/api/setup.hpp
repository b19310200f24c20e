#pragma once

#include <algorithm>
#include <functional>
#include <memory>
#include <optional>

#include "models/learning/api/negotiation_protocol.hpp"
#include "models/network/mixing/spectrum.hpp"
#include "models/privacy/mechanisms/design.hpp"
#include "models/privacy/mechanisms/node_noise.hpp"
#include "sim/numeric/vector.hpp"
#include "sim/run/run_context.hpp"

namespace hearsay {

struct RunEnvironment;
struct Traffic;

/// What an algorithm's theory may ask about the run.
struct Conditions {
    const Graph& graph;
    MixingFacts mixing;
    bool loses_messages;  ///< and does not resend them
    bool is_convex;
    bool is_smooth;
    /// The least and the greatest over all f_i, as far as they are known; else zeros.
    std::function<std::pair<double, double>()> curvature;
    bool has_equal_shares;
};

/// Tells an algorithm's constructor about the run, and takes what the algorithm declares.
struct Setup {
    template <class Real>
    [[nodiscard]] Vector<Real> zeros() const {
        return Vector<Real>::Zero(static_cast<Eigen::Index>(dimension));
    }

    bool is_private = false;  ///< the scenario gives `algorithm.privacy`
    std::size_t nodes = 0;    ///< that hold data, so not a server
    std::size_t dimension = 0;
    std::size_t batches_in_pass = 1;        ///< at a node with the mean number of rows
    std::size_t rounds = 0;                 ///< 0 if the run has no such limit
    std::function<Vector<double>()> start;  ///< of node 0, or of the server
    /// Of one sample's loss: for any sample that could be, or for those in the data.
    std::function<std::optional<double>(bool for_any_sample)> smoothness;

    bool needs_gradient = true;
    bool is_row_wise = false;         ///< its objects are RowPeers
    bool corrects_imbalance = false;  ///< W's rows need not sum to 1
    bool uses_weights = true;
    bool uses_compute_time = true;
    /// If the nodes conserve a sum or keep copies of one another's state: what goes wrong when a message is missed, as
    /// in "the copies drift apart". Lost messages are then sent again by default.
    const char* conserved_sum = nullptr;
    bool needs_fixed_weights = false;  ///< a change of W does the same harm
    std::size_t local_steps = 1;       ///< gradients in a round, by which its cost is estimated
    // For the memory estimate, in vectors of the model's length:
    std::size_t message_vectors = 1;  ///< in a message
    std::size_t link_vectors = 0;     ///< that a node keeps or writes for each of its links
    std::size_t scratch_vectors = 0;  ///< that a node keeps, and its `visit` does not list
    std::uint32_t first_round = 1;    ///< the value of t in the first round
    std::function<void(const Conditions&, NamedValues& analysis)> analyze;
    Lines notes;  ///< for the analysis, whatever the conditions

    /// The most that a node takes, for which privacy noise is calibrated; `local_steps` by default.
    std::function<std::size_t(std::uint32_t node, std::size_t batches_in_pass)> gradients_per_round;
    std::size_t initial_gradients = 0;  ///< that it takes besides, in its first round
    bool reuses_batches = false;        ///< it calls `gradient_again` or `full_gradient`
    /// For an algorithm that adds noise to its state. Declaring it makes batches cyclic.
    std::optional<PrivacyDesign> privacy;
    /// For one that can protect a node's whole data. It fails where its proof does not hold.
    std::function<NodeDesign(const RunEnvironment&, const PrivacyTerms&)> design_node_privacy;
    /// Each client is invited on its own and in secret, and nothing that one does changes the others' rounds.
    bool hides_clients = false;

    std::size_t clients_per_round = 0;  ///< 0 is all
    bool rescales_shares = false;       ///< of the sampled clients, so that they sum to 1
    std::uint32_t exchanges = 1;        ///< between the server and a client in each round
    std::uint32_t reliable_kinds = 0;  ///< of asynchronous messages, a bit for each: these are resent until they arrive
    bool needs_server = false;         ///< for an asynchronous algorithm
    bool is_asynchronous = false;
    bool needs_replies = false;  ///< every link must have its reverse
    /// Why the server must read single answers, if it must, as in "its vote counts each client's signs".
    const char* reads_single_answers = nullptr;

    /// How to measure registered metrics that only this algorithm has.
    std::vector<std::pair<std::string, std::function<Value(const Traffic&)>>> own_metrics;
    /// For checkpoints: state that the algorithm's objects share.
    std::function<void(StateVisit&)> visit_shared;
    std::function<std::unique_ptr<Negotiation>(RunEnvironment&, Negotiation::Done)> make_negotiation;
};

/// The memory that an algorithm's object takes besides x, as far as its `visit` shows.
struct StateSize {
    template <class Role>
    static StateSize of(Role& role) {
        StateVisit state = StateVisit::measuring();
        try {
            role.visit(state);
        } catch (const StateVisit::Unlisted&) {
            return {};
        }
        return {state.bytes(), state.empty_vectors()};
    }

    std::size_t bytes = 0;
    std::size_t empty_vectors = 0;  ///< which get the model's length when the node first works
};

/// Builds copies of an algorithm's first object in given memory, so that a node's state lies next to its agent.
template <class Base>
struct Prototype {
    std::size_t size = 0;
    std::function<Base*(void* memory)> copy_to;
    StateSize state{};

    template <class Derived>
    static Prototype of(Derived first) {
        static_assert(alignof(Derived) <= alignof(std::max_align_t));
        const StateSize state = StateSize::of(first);
        return {sizeof(Derived),
                [first = std::move(first)](void* memory) -> Base* { return new (memory) Derived(first); }, state};
    }
};

/// Registers an algorithm for both precisions. make(Real{}, settings, context) builds its world.
template <class Make>
Component& add_algorithm(Registry& registry, const char* name, const char* description, Parameters parameters,
                         const Make& make) {
    const auto is_privacy = [](const Parameter& parameter) { return parameter.name == "privacy"; };
    if (std::ranges::none_of(parameters, is_privacy)) parameters.push_back(privacy_parameter(DefaultNoise::gaussian));
    return registry.add(kAlgorithm, name, description, parameters,
                        [make](const Settings& settings, RunContext& context) {
                            return context.scenario["precision"].text() == "float32" ? make(0.0F, settings, context)
                                                                                     : make(0.0, settings, context);
                        });
}

/// `on_missing` and `deadline`, which every algorithm with rounds has.
Parameters round_parameters();
/// Those, and `catch_up`.
Parameters peer_round_parameters();

}  // namespace hearsay
