#pragma once

#include <set>

#include "tools/statistics/averages.hpp"
#include "tools/statistics/expectations.hpp"

namespace hearsay {

/// A run that diverged or stalled, or a point whose tuning trials all failed.
struct FailedRun {
    [[nodiscard]] std::string describe() const;

    std::string id;  ///< its variant, swept values, seed and folder
    std::string status;
    std::string reason;
    bool is_expected;
};

/// What the runs of one point spent until they met a target.
struct CostToTarget {
    std::size_t reached = 0;
    std::size_t at_start = 0;  ///< of those, the runs that met it in their initial state
    bool is_bound = false;     ///< some run may have met it between two of its measurements
    Averages costs{};
};

struct PointSummary {
    [[nodiscard]] Average final(const std::string& name) const { return finals[name]; }
    /// Caveats on this point's means, such as "5 of 8 diverged"; empty if there are none.
    [[nodiscard]] std::string remark(bool says_what_is_averaged = true,
                                     const std::set<std::string>& shown_elsewhere = {}) const;

    /// The data that accuracy is measured on: "test", "validation" or "training". Empty if unknown.
    [[nodiscard]] std::string evaluation_split() const;

    std::size_t repeats = 0;
    std::size_t present = 0;
    std::size_t finished = 0;  ///< runs that neither diverged nor stalled
    std::size_t ok = 0;        ///< of those, the runs that met their stop's target, or decoded
    /// How many runs "diverged", "did not decode", "lost most messages" and so on.
    std::map<std::string, std::size_t> problems{};
    std::set<std::string> cautions{};  ///< the keys of `problems` that are not failures
    /// Metrics and analysis.NAME over the finished runs, or over all if none is. An epsilon covers every run.
    Averages finals{};
    std::vector<CostToTarget> costs_to_targets{};  ///< one for each of StudySummary::targets
    // Only the first kPointsInDetail points keep these:
    Curves curves{};                      ///< over the finished runs
    std::vector<Curves> failed_curves{};  ///< of the first few others
    NamedValues analysis{};               ///< of the first run
    NamedValues metrics{};                ///< of the first run
    Matrix links{};
};

constexpr std::size_t kPointsInDetail = 64;

/// A note from the analysis, and the runs that it applies to.
struct Note {
    std::string sentence;
    std::set<std::size_t> points{};
    std::size_t runs = 0;
    std::set<std::uint64_t> seeds{};  ///< the first few
    bool has_more_seeds = false;
};

/// The aggregated results of a folder, small enough to plot.
struct StudySummary {
    /// The cautions that all finished runs have, if there are several points.
    [[nodiscard]] std::set<std::string> common_cautions() const;
    /// The distinct evaluation splits of the points.
    [[nodiscard]] std::set<std::string> evaluation_splits() const;

    std::filesystem::path folder;
    Manifest manifest;
    std::vector<PointSummary> points{};
    std::vector<Target> targets{};
    std::vector<FailedRun> failures{};
    std::vector<Verdict> verdicts{};
    std::vector<Note> notes{};
    bool has_more_notes = false;
    Lines missing{};  ///< run ids
};

/// Reads the runs one at a time, and writes summary.json and metrics.csv to `destination` (by default the folder).
StudySummary gather(const ResultFolder& folder, std::filesystem::path destination = {});

/// Each point's cost to reach a target that was chosen after the runs were made.
std::vector<CostToTarget> cost_to_target(const StudySummary& summary, const Target& target);

/// Where one run first met a target.
struct Crossing {
    NamedValues row;
    bool is_exact;  ///< if false, an earlier unmeasured round may also have met it
};

/// Empty if the run never met the target.
std::optional<Crossing> find_crossing(const RunResult& run, const Target& target);

/// One target for each metric of a plot that has a `target`.
std::vector<Target> targets_of(const Json& plot, const Json& sweep);

/// Whether a plot shows final values and not curves.
bool shows_final_values(const Json& plot, const Json& sweep);

Lines plotted_metrics(const Json& plot);
bool is_plotted(const Json& plot, const Point& point);

}  // namespace hearsay
