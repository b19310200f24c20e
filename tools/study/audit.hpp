#pragma once

#include "tools/study/run.hpp"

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

struct Audit {
    [[nodiscard]] bool passed() const;

    std::vector<AuditRow> rows;

    /// Whether all messages of the second run equalled the first's. If not, the node sends something that depends on
    /// its data and has not passed through `privatize`.
    bool transcript_held = true;
};

/// The eavesdropper's view. Runs a private scenario, then runs it again with one of the node's samples replaced and
/// every release of that node forced to what it was, and measures how far its un-noised values move.
Audit audit(const Json& resolved, const std::string& origin, Lab& lab, std::uint32_t node,
            const std::function<void(double)>& poll);

}  // namespace hearsay
