#pragma once

#include <array>
#include <cmath>

#include "tools/audit/probed_run.hpp"

namespace hearsay {

/// Whether the noise in some transcripts is as large and as fresh as the proof assumes. A verdict takes six standard
/// errors, so chance alone gives none.
class NoiseCheck {
public:
    void add(const Transcript& transcript, const AuditRunner& prober);

    /// The noise's deviation over the one that is claimed; NaN if none was seen.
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
    std::array<Correlation, 4> with_earlier_{};  ///< by how many releases lie between
    Correlation with_other_node_;
};

}  // namespace hearsay
