#pragma once

#include <map>

#include "models/privacy/mechanisms/audit.hpp"
#include "tools/runner/run.hpp"

namespace hearsay {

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
    std::vector<std::pair<Numbers, Numbers>>
        noise_pairs{};  ///< this node's noise and another's, which must be independent
    std::uint64_t view = 0;
    double epsilon = NAN;
    double work = 0;  ///< in multiplications, roughly
};

/// Runs one private scenario with other data and other secret draws.
class AuditRunner {
public:
    AuditRunner(const Json& resolved, std::string origin, Lab& lab, std::uint32_t node, std::function<void()> poll);

    [[nodiscard]] const Claim& claim() const { return claim_; }
    /// Empty if the problem cannot hold the canary.
    [[nodiscard]] std::optional<Transcript> record(Canary canary, Attendance attendance, std::uint32_t trial) const;
    /// Like `record`, but forces each of the node's releases to its value in `recorded`. Skips releases that are not in
    /// `recorded`.
    [[nodiscard]] std::optional<Transcript> replay(Canary canary, Attendance attendance, std::uint32_t trial,
                                                   const Transcript& recorded) const;
    /// The largest change that rounding errors can cause in this release.
    [[nodiscard]] double rounding(const Release& release) const;
    [[noreturn]] void fail_without_samples() const {
        model_.context().scenario["problem"].fail("has no sample that an audit can replace: use a problem with data");
    }

private:
    [[nodiscard]] std::optional<Transcript> run(const Probe& probe, const Transcript* forced) const;

    Json resolved_;
    std::string origin_;
    Lab& lab_;
    std::uint32_t node_;
    std::function<void()> poll_;
    Run model_;  ///< never simulated; the claim refers to it
    Claim claim_;
};

}  // namespace hearsay
