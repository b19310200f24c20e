#pragma once

#include <map>

#include "models/privacy/mechanisms/audit.hpp"
#include "tools/runner/run.hpp"

namespace hearsay {

/// One of the two data sets: with this canary, or without the sample.
using Side = std::optional<Canary>;

/// A release of the audited node, with the noise that hides it.
struct SeenRelease {
    Release release;
    Numbers noise;  ///< divided by its scale; pooled with the other nodes' where that hides less
    double scale;
    double bound;
};

/// What an audit keeps of one run.
struct Transcript {
    std::map<std::pair<std::size_t, std::size_t>, SeenRelease> releases;  ///< by round and part
    /// This node's noise and another's, which must be independent.
    std::vector<std::pair<Numbers, Numbers>> noise_pairs{};
    std::uint64_t view = 0;
    double epsilon = NAN;
    double work = 0;  ///< in multiplications, roughly
};

/// Runs one private scenario with other data and other secret draws.
class AuditRunner {
public:
    AuditRunner(const Json& resolved, std::string origin, Lab& lab, std::uint32_t node, std::function<void()> poll);

    [[nodiscard]] const Claim& claim() const { return claim_; }
    /// Empty if the problem cannot hold the canary. `attendance` applies if the side has the sample. With `forced`,
    /// this is a replay: each of the node's releases is forced to its value there, and is skipped if it has none.
    [[nodiscard]] std::optional<Transcript> run(const Side& side, Attendance attendance, std::uint32_t trial,
                                                const Transcript* forced = nullptr) const;
    /// The largest change that rounding errors can cause in this release.
    [[nodiscard]] double rounding(const Release& release) const;
    [[noreturn]] void fail_without_samples() const {
        model_.context().scenario["problem"].fail("has no sample that an audit can replace: use a problem with data");
    }

private:
    Json resolved_;
    std::string origin_;
    Lab& lab_;
    std::uint32_t node_;
    std::function<void()> poll_;
    Run model_;  ///< never simulated; the claim refers to it
    Claim claim_;
};

}  // namespace hearsay
