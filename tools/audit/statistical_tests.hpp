#pragma once

#include <array>
#include <cmath>

#include "tools/audit/probed_run.hpp"

namespace hearsay {

/// Tests whether the noise in transcripts is as large and as independent as the proof assumes. The threshold is six
/// standard errors, so false alarms are negligible.
class NoiseCheck {
public:
    void add(const Transcript& transcript, const AuditRunner& runner);

    /// The ratio of the measured standard deviation to the claimed one; NaN if no noise was seen.
    [[nodiscard]] double size() const { return std::sqrt(squares_ / values_); }
    [[nodiscard]] bool is_too_small() const;
    [[nodiscard]] bool is_reused() const;

private:
    struct Correlation {
        void add(const Numbers& one, const Numbers& other);

        double sum = 0;
        double squares = 0;
    };

    double values_ = 0;
    double squares_ = 0;
    double variance_of_square_ = 2;
    std::array<Correlation, 4> with_earlier_{};  ///< by lag, in releases
    Correlation with_other_node_;
};

// The game in which an observer must tell from one run which of two neighbouring data sets it used.

/// The log-likelihood ratio of the second side to the first, for an observer who knows all other data and batches.
/// `truth` is the side that was run.
double log_likelihood_ratio(const AuditRunner& runner, const std::array<Side, 2>& sides, std::size_t truth,
                            std::uint32_t trial, const Transcript& transcript);

/// The lower bound on epsilon that the ratios from runs of each side give, with 95% confidence.
double epsilon_lower_bound(const std::array<Numbers, 2>& ratios, double delta);

}  // namespace hearsay
