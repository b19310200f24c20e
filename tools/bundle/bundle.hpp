#pragma once

#include "tools/runner/study.hpp"

namespace hearsay {

/// The format version of bundle.json.
constexpr int kBundleVersion = 1;

/// Packs a finished study's scenario, code, data and results as a zip file. Returns a description of the contents.
Lines write_bundle(const ResultFolder& results, const std::filesystem::path& zip, bool force);

/// How a study's runs compare with the same runs made again.
struct Comparison {
    std::size_t runs = 0;
    std::size_t identical = 0;
    Lines differences{};  ///< one for each differing run, and for a summary that contradicts the runs
    Lines causes{};       ///< what is known to differ between the two studies
};

/// A bundle that has been unpacked.
class Bundle {
public:
    explicit Bundle(std::filesystem::path folder);

    /// If this is a bundle's data/ folder, maps the hash of each original file to that of its excerpt.
    static Json excerpts_beside(const std::filesystem::path& data_folder);

    /// The Python modules to import from `code_folder` before the scenario is read.
    [[nodiscard]] Lines modules() const { return contents_.at("modules"); }
    [[nodiscard]] std::filesystem::path code_folder() const { return folder_ / "code"; }
    [[nodiscard]] int behaviour() const { return manifest_.behaviour; }
    [[nodiscard]] std::filesystem::path scenario_file() const { return folder_ / "scenario.json"; }

    /// Gives each run the choices that the first machine made, such as a linear program's optimum.
    void pin(const Point& point, std::size_t repeat, RunOptions& options) const;
    [[nodiscard]] Comparison compare(const ResultFolder& repeated) const;

private:
    [[nodiscard]] RunResult original(const Point& point, std::size_t repeat) const;
    /// Checks that summary.json and metrics.csv agree with the bundled runs.
    [[nodiscard]] Lines check_summaries() const;
    [[nodiscard]] Lines find_causes(const Json& repeated_inputs) const;

    std::filesystem::path folder_;
    Json contents_;
    ResultFolder results_;
    Manifest manifest_;
};

}  // namespace hearsay
