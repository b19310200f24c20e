#pragma once

#include "tools/audit/probed_run.hpp"

// The game in which an observer must tell from one run which of two neighbouring data sets it used.
namespace hearsay {

/// One of the two data sets: with this canary, or without the sample.
using Side = std::optional<Canary>;

/// The log-likelihood ratio of the second side to the first, for an observer who knows all other data and batches.
/// `truth` is the side that was run.
double log_likelihood_ratio(const AuditRunner& runner, const std::array<Side, 2>& sides, std::size_t truth,
                            std::uint32_t trial, const Transcript& transcript);

/// The lower bound on epsilon that the ratios from runs of each side give, with 95% confidence.
double epsilon_lower_bound(const std::array<Numbers, 2>& ratios, double delta);

}  // namespace hearsay
