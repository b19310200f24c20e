#pragma once

#include <filesystem>
#include <map>
#include <optional>

#include "sim/config/json.hpp"
#include "sim/io/npy_file.hpp"
#include "sim/run/world.hpp"

namespace hearsay {

/// How a run ended. Stored in both its trace and its result.
struct Ending {
    [[nodiscard]] Json to_json() const;

    std::string status;
    std::string reason;  ///< empty if the status is ok
    std::uint64_t events = 0;
    std::string fingerprint;
    std::string timing_fingerprint;
};

/// What a run was asked to measure besides its defaults.
struct MeasurementRequest {
    Lines metrics{};
    std::vector<std::uint32_t> rounds{};
    std::vector<Target> targets{};
    std::size_t min_points = 0;  ///< minimum number of curve points, regardless of `record`
};

/// The stored result of one run.
struct RunResult {
    /// A final metric or analysis.NAME, or a metric after a round. Empty if there is none.
    [[nodiscard]] std::optional<Value> value(const std::string& metric, std::optional<std::uint32_t> round = {}) const;
    /// NaN unless that final value is one number.
    [[nodiscard]] double number(const std::string& metric) const;
    [[nodiscard]] bool is_ok() const { return ending.status == "ok"; }
    /// Whether it may enter a mean. Earlier releases gave a run that blew up the status ok.
    [[nodiscard]] bool has_finished() const;
    /// "diverged", "blew up", "stalled", "missed the target" or "did not decode"; empty if the run succeeded.
    [[nodiscard]] std::string failure() const;
    /// The result of testing a target after every round; null if that was not requested.
    [[nodiscard]] const TargetResult* result_for(const Target& target) const;
    [[nodiscard]] Lines notes() const;
    /// Its entry in summary.json.
    [[nodiscard]] Json entry() const;

    std::string id;
    Json name;  ///< the keys that identify the run in summary.json
    Ending ending{};
    std::string shortfall{};
    Lines cautions{};
    NamedValues metrics{};  ///< a metric stored in `arrays` has its file's path here
    NamedValues analysis{};
    CurveTable curves{};
    std::map<std::uint32_t, NamedValues> snapshots{};  ///< metrics that are lists, by round
    MeasurementRequest wanted{};
    std::vector<TargetResult> watches{};          ///< by requested target
    std::vector<FingerprintMark> fingerprints{};  ///< taken at intervals
    NamedValues pins{};
    Matrix links{};

    std::filesystem::path folder{};           ///< the result folder; the paths below are relative to it
    std::string trace{};                      ///< empty if there is none
    Lines files{};                            ///< by user; empty for one that did not decode
    std::map<std::string, NpyFile> arrays{};  ///< by path
    int version = 0;                          ///< of the file that it was read from
};

/// The format version of study.json and result.json.
constexpr int kResultVersion = 2;
/// The format version of summary.json and of the commands' JSON output.
constexpr int kSummaryVersion = 1;

/// Writes the .npy files first and runs/ID/result.json last, so a run with a result.json is complete.
void write_result(RunResult run, const std::string& key);

/// Empty if the run is missing or damaged, or has another key.
std::optional<RunResult> read_result(const std::filesystem::path& folder, const std::string& id,
                                     const std::string& key);

}  // namespace hearsay
