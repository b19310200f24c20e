#pragma once

#include "tools/audit/probed_run.hpp"

// The game in which an observer must tell from one run which of two neighbouring data sets it used.
namespace hearsay {

/// One of the two: a canary, or nothing in its place.
using Side = std::optional<Canary>;

/// ln of how much likelier a transcript is under the second side than under the first, to an observer who knows all the
/// other data and batches. `truth` is the side that was run.
double log_likelihood_ratio(const AuditRunner& prober, const std::array<Side, 2>& sides, std::size_t truth,
                            std::uint32_t trial, const Transcript& transcript);

/// The epsilon that these ratios, from runs of each side, prove with 95% confidence.
double proved_epsilon(const std::array<Numbers, 2>& ratios, double delta);

}  // namespace hearsay
