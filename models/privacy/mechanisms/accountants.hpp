#pragma once

#include "models/privacy/mechanisms/design.hpp"
#include "models/privacy/mechanisms/node_noise.hpp"
#include "sim/config/registry.hpp"

namespace hearsay {

/// All that an accountant needs to decide whether its proof covers a run.
struct PrivacyRequest {
    Settings scenario;
    PrivacyTerms terms;
    PrivacyFacts facts;

    // The algorithm:
    std::optional<PrivacyDesign> state_noise;
    std::function<NodeDesign()> whole_node{};  ///< empty if it has no proof for a whole node
    bool takes_gradients;
    bool reuses_batches;

    // The problem:
    bool clips;  ///< it can draw samples and clip their gradients
    bool has_unclipped_term;
    bool has_buffers;
    /// Makes its batches cyclic. If asked, it also puts the loss's smoothness into the facts.
    std::function<void(PrivacyFacts& facts, bool needs_smoothness)> use_cyclic_batches{};

    // The network and the stop:
    bool has_churn;
    bool has_faulty_nodes;
    bool skips_rounds;
    bool stops_by_values;
};

/// An accountant builds the mechanism for the requests that it is meant for, and returns null for all others. It fails
/// if a request is meant for it and its proof does not hold.
constexpr Kind<std::unique_ptr<Mechanism>(const PrivacyRequest&)> kAccountant{"accountant"};

/// From the first registered accountant that takes the request.
std::unique_ptr<Mechanism> make_mechanism(const PrivacyRequest& request);
/// Fails unless the scenario has `stop.rounds`.
void require_rounds(const Settings& scenario);

}  // namespace hearsay
