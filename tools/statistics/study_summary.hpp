#pragma once

#include <set>

#include <functional>
#include "tools/statistics/comparisons.hpp"
#include "tools/statistics/crossings.hpp"
#include "tools/statistics/expectations.hpp"
#include "tools/statistics/plot_choices.hpp"

namespace hearsay {

/// A run that diverged or stalled, or a point whose tuning trials all failed.
struct FailedRun {
    [[nodiscard]] std::string describe() const;

    std::string id;  ///< its variant, swept values, seed and folder
    std::string status;
    std::string reason;
    bool is_expected;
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
    std::set<std::string> cautions{};    ///< the keys of `problems` that are not failures
    std::set<std::size_t> unfinished{};  ///< the repeats that diverged or stalled, or are missing
    std::set<std::size_t> fell_short{};  ///< the finished repeats that are not `ok`
    std::set<std::string> measured{};    ///< the metrics and analysis.NAME that any run has, even one that failed
    /// Those values over the finished runs. An epsilon covers every run, and so does the analysis if none finished.
    Averages finals{};
    ValuesByRepeat by_repeat{};                    ///< the finished runs' values of `metrics_to_pair`
    std::vector<CostToTarget> costs_to_targets{};  ///< one for each of StudySummary::targets
    /// Whether the members below are kept. They are for the points that get curves, and for up to kPointsInDetail.
    bool is_in_detail = false;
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
    /// Whether any run has the metric.
    [[nodiscard]] bool has_metric(const std::string& metric) const;

    std::filesystem::path folder;
    Manifest manifest;
    std::vector<PointSummary> points{};
    std::vector<Target> targets{};
    std::vector<FailedRun> failures{};
    std::vector<PairedComparison> comparisons{};
    std::vector<Slope> slopes{};
    std::vector<Verdict> verdicts{};
    std::vector<Note> notes{};
    bool has_more_notes = false;
    Lines missing{};  ///< run ids
};

/// Reads the runs one at a time, and passes each to `use`.
StudySummary summarize(const ResultFolder& folder, Manifest manifest, const std::function<void(const RunResult&)>& use);

/// Each point's cost to reach a target that was chosen after the runs were made.
std::vector<CostToTarget> cost_to_target(const StudySummary& summary, const Target& target);

}  // namespace hearsay
