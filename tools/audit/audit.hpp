#pragma once

#include "tools/audit/noise_check.hpp"

namespace hearsay {

struct AuditRow {
    std::size_t round;
    std::size_t release;
    double distance;  ///< between the un-noised values under the two data sets
    double bound;
    double scale;     ///< of the noise
    double rounding;  ///< how far the run's precision alone can move such a value

    [[nodiscard]] bool is_within() const { return distance <= bound * (1 + 1e-6) + rounding; }
};

/// A run, and its replay on neighbouring data with every release of the node forced to what it was.
struct PairAudit {
    [[nodiscard]] bool passed() const;
    /// The greatest distance, as a share of its bound.
    [[nodiscard]] double worst() const;

    std::string name;
    std::vector<AuditRow> rows{};
    /// Whether the observer saw the same in both. If not, something depends on the data and has not had its noise.
    bool transcript_held = true;
};

struct Audit {
    [[nodiscard]] bool passed() const;
    [[nodiscard]] bool transcripts_held() const;

    std::vector<PairAudit> pairs;
    NoiseCheck noise;
    std::string game;          ///< the pair on which it was played
    std::size_t trials = 0;    ///< on each side
    double lower_epsilon = 0;  ///< with 95% confidence
    double upper_epsilon = 0;  ///< as the run reports it
};

struct AuditOptions {
    std::uint32_t node = 0;
    std::optional<std::size_t> trials{};  ///< by default as many as some ten seconds allow, by a count of the work
};

/// Tries to show that a private scenario's epsilon is too small. `poll` is given the progress.
Audit audit(const Json& resolved, const std::string& origin, Lab& lab, const AuditOptions& options,
            const std::function<void(double)>& poll);

}  // namespace hearsay
