#pragma once

#include <functional>

#include <fmt/format.h>

#include "models/learning/algorithms/common/optimizers.hpp"
#include "models/learning/api/step.hpp"

namespace hearsay {

// Parameters and notes that several algorithms share.

Parameter step_parameter();
Parameter compressor_parameter();
Parameter optimizer_parameter();
Parameter mixing_step_parameter(const char* name);
Parameter local_steps_parameter();
Parameter client_sampling_parameter();

/// `count` times: y ← y − step · direction(g), where g is the gradient at y on a new batch.
template <class Real, class Direction = std::identity>
void take_steps(Step<Real>& round, Vector<Real>& y, Real step, std::size_t count, Direction direction = {}) {
    Vector<Real> g;
    for (std::size_t taken = 0; taken < count; ++taken) {
        round.gradient(y, g);
        y -= step * direction(g);
    }
}

/// Reads `optimizer`. Without it, the steps are plain.
template <class Real>
OptimizerPtr<Real> read_optimizer(const Settings& settings, Setup& setup, std::optional<std::size_t> holders = {}) {
    if (!settings["optimizer"]) return std::make_shared<Sgd<Real>>();
    return setup.optimizer<Real>(settings["optimizer"], holders);
}

/// Declares that each round takes two gradients on one batch, or one full gradient.
void declare_gradient_pairs(Setup& setup);
/// Reads `clients_per_round`.
void sample_clients(const Settings& settings, Setup& setup);
/// Whether `privacy` protects a node's whole data, rather than one sample.
bool protects_nodes(const Settings& settings);
/// Fails unless the schedule starts at or below 1.
Schedule read_mixing_step(const Settings& schedule, int first = 1);

/// For `AnalysisTraits::describe`: adds a warning if the mixing matrix changes over time.
void note_proof_for_fixed_weights(const Conditions& run, NamedValues& analysis);

/// Adds a warning if the compressor is biased. For methods whose proof needs E C(x) = x.
template <class Real>
void note_if_biased(const Compressor<Real>& compressor, Setup& setup) {
    if (compressor.is_unbiased()) return;
    setup.analysis.notes.emplace_back(
        "This method is unsound with a biased compressor, and may stall or diverge. Unbiased compressors include qsgd, "
        "natural, and rand_k with unbiased.");
}

/// Reads `compressor` for a method with error feedback. Scales an unbiased one down, unless `contractive` is given.
template <class Real>
CompressorPtr<Real> read_contractive_compressor(const Settings& settings, Setup& setup) {
    const Settings key = settings["compressor"];
    CompressorPtr<Real> compressor = setup.compressor<Real>(key);
    const bool is_left_to_method = !key["contractive"];
    if (CompressorPtr<Real> scaled = is_left_to_method ? compressor->scaled_to_contract() : nullptr) {
        setup.analysis.notes.push_back(
            fmt::format("This method needs a contractive compressor, so the output of {} is scaled down.", key.type()));
        return scaled;
    }
    if (!compressor->is_contractive()) {
        setup.analysis.notes.emplace_back(
            "This method needs a contractive compressor, and may diverge with this one. Remove the compressor's "
            "`contractive`, or declare a compressor of your own as contractive or unbiased.");
    }
    return compressor;
}

}  // namespace hearsay
