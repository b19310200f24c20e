#pragma once

#include "tools/runner/study.hpp"

namespace hearsay {

/// Of bundle.json.
constexpr int kBundleVersion = 1;

/// Packs a finished study as a zip file: its scenario, code, data and results. Returns what it holds, in sentences.
Lines write_bundle(const ResultFolder& results, const std::filesystem::path& zip, bool force);

/// How a study's runs compare with the same runs made again.
struct Comparison {
    std::size_t runs = 0;
    std::size_t identical = 0;
    Lines differences{};  ///< a sentence for each of the others, and for a summary that is not the runs' own
    Lines causes{};       ///< what is known to differ between the two studies
};

/// A bundle that has been unpacked.
class Bundle {
public:
    explicit Bundle(std::filesystem::path folder);

    /// If this is a bundle's data/: the hashes of the excerpts in it, by those of the whole files.
    static Json excerpts_beside(const std::filesystem::path& data_folder);

    /// To import from `code_folder`, before the scenario is read.
    [[nodiscard]] Lines modules() const { return contents_.at("modules"); }
    [[nodiscard]] std::filesystem::path code_folder() const { return folder_ / "code"; }
    [[nodiscard]] int behaviour() const { return manifest_.behaviour; }
    [[nodiscard]] std::filesystem::path scenario_file() const { return folder_ / "scenario.json"; }

    /// Gives each run the choices that the first machine made, such as a linear program's optimum.
    void pin(const Point& point, std::size_t repeat, RunOptions& options) const;
    [[nodiscard]] Comparison compare(const ResultFolder& repeated) const;

private:
    [[nodiscard]] RunResult original(const Point& point, std::size_t repeat) const;
    /// Whether summary.json and metrics.csv say what the packed runs say.
    [[nodiscard]] Lines check_summaries() const;
    [[nodiscard]] Lines find_causes(const Json& repeated_recipe) const;

    std::filesystem::path folder_;
    Json contents_;
    ResultFolder results_;
    Manifest manifest_;
};

}  // namespace hearsay
