#include "tools/results/run_result.hpp"

#include <algorithm>
#include <cmath>

namespace hearsay {
namespace {

constexpr const char* kBlewUp = "blew up";

Json path_or_null(const std::string& path) { return path.empty() ? Json() : Json(path); }

const Value* find_final(const RunResult& run, const std::string& metric) {
    return metric.starts_with("analysis.") ? run.analysis.find(metric.substr(metric.find('.') + 1))
                                           : run.metrics.find(metric);
}

/// The value itself, or the numbers in the .npy file that it names.
std::optional<Value> load_value(const RunResult& run, const Value* value) {
    if (value == nullptr) return std::nullopt;
    const auto* path = std::get_if<std::string>(value);
    if (path == nullptr || !run.arrays.contains(*path)) return *value;
    const NpyFile& file = run.arrays.at(*path);
    Matrix rows;
    const auto add_row = [&](std::span<const double> row) { rows.emplace_back(row.begin(), row.end()); };
    if (!file.read(run.folder / *path, add_row)) return std::nullopt;
    return file.shape.size() == 1 ? Value(std::move(rows[0])) : Value(std::move(rows));
}

}  // namespace

Json Ending::to_json() const {
    Json ending{{"status", status}};
    if (status != "ok") ending["reason"] = reason;
    ending["events"] = events;
    ending["fingerprint"] = fingerprint;
    ending["timing_fingerprint"] = timing_fingerprint;
    return ending;
}

std::optional<Value> RunResult::value(const std::string& metric, std::optional<std::uint32_t> round) const {
    if (!round || metric.starts_with("analysis.")) return load_value(*this, find_final(*this, metric));
    if (const std::optional<std::size_t> column = curves.column(metric)) {
        for (std::size_t row = 0; row < curves.size(); ++row) {
            if (curves.rounds(row) == *round) return curves.at(row, *column);
        }
        return std::nullopt;
    }
    if (snapshots.contains(*round)) return load_value(*this, snapshots.at(*round).find(metric));
    return metrics.number("rounds") == *round ? value(metric) : std::nullopt;
}

double RunResult::number(const std::string& metric) const {
    const double* found = std::get_if<double>(find_final(*this, metric));
    return found != nullptr ? *found : NAN;
}

bool RunResult::has_finished() const { return is_ok() && std::ranges::count(cautions, kBlewUp) == 0; }

std::string RunResult::failure() const {
    if (!is_ok()) return ending.status;
    return has_finished() ? shortfall : kBlewUp;
}

const TargetResult* RunResult::result_for(const Target& target) const {
    const auto found = std::ranges::find_if(wanted.targets, [&](const Target& own) {
        return own.metric == target.metric && own.value == target.value && own.cost == target.cost;
    });
    return found != wanted.targets.end() ? &watches.at(found - wanted.targets.begin()) : nullptr;
}

Lines RunResult::notes() const {
    const Lines* found = std::get_if<Lines>(analysis.find("notes"));
    return found != nullptr ? *found : Lines();
}

Json RunResult::entry() const {
    Json entry = name;
    reserve_keys(entry, 16);
    entry.update(ending.to_json());
    if (is_ok() && !shortfall.empty() && version != 1) entry["shortfall"] = shortfall;
    if (!cautions.empty()) entry["cautions"] = cautions;
    entry["trace"] = path_or_null(trace);
    entry["files"] = Json::array();
    for (const std::string& file : files) entry["files"].push_back(path_or_null(file));
    entry["metrics"] = to_json(metrics);
    entry["analysis"] = to_json(analysis);
    return entry;
}

}  // namespace hearsay
