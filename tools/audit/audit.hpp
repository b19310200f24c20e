#pragma once

#include "tools/audit/statistical_tests.hpp"

namespace hearsay {

struct AuditRow {
    std::size_t round;
    std::size_t release;
    double distance;  ///< between the noise-free values under the two data sets
    double bound;
    double scale;     ///< of the noise
    double rounding;  ///< the largest change that rounding errors can cause

    [[nodiscard]] double ratio() const { return bound > 0 ? distance / bound : 0; }
    [[nodiscard]] bool is_within() const { return distance <= bound * (1 + 1e-6) + rounding; }
};

/// A run, and its replay on neighbouring data with every release of the node forced to what it was.
struct PairAudit {
    [[nodiscard]] bool passed() const;
    /// The maximum ratio of distance to bound.
    [[nodiscard]] double worst() const;

    std::string name;
    std::vector<AuditRow> rows{};
    /// Whether the observer saw the same in both. If not, a data-dependent value was sent without noise.
    bool transcript_held = true;
};

struct Audit {
    [[nodiscard]] bool passed() const;
    [[nodiscard]] bool transcripts_held() const;

    std::vector<PairAudit> pairs;
    NoiseCheck noise;
    std::string game;          ///< the pair used in the distinguishing game
    std::size_t trials = 0;    ///< for each of the two data sets
    double lower_epsilon = 0;  ///< with 95% confidence
    double upper_epsilon = 0;  ///< as the run reports it
};

struct AuditOptions {
    std::uint32_t node = 0;
    std::optional<std::size_t> trials{};  ///< by default as many as fit in about ten seconds, estimated from the work
};

/// Tries to show that a private scenario's epsilon is too small. `poll` is given the progress.
Audit audit(const Json& resolved, const std::string& origin, Lab& lab, const AuditOptions& options,
            const std::function<void(double)>& poll);

}  // namespace hearsay
