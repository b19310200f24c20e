#include "tools/bundle/bundle.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "sim/base/interruption.hpp"
#include "sim/config/limits.hpp"
#include "sim/io/atomic_file.hpp"
#include "tools/scenario/text.hpp"
#include "tools/statistics/summary_files.hpp"

namespace hearsay {
namespace {

Json read_contents(const std::filesystem::path& folder) {
    const std::string file = folder / "bundle.json";
    if (std::error_code ignored; !std::filesystem::exists(file, ignored))
        throw InputError(folder.string() +
                         ": contains no bundle.json: unpack the bundle, and give the path of its folder");
    Json contents = parse_json(read_file(file, limits::kScenarioBytes), file);
    if (contents.at("version") > kBundleVersion)
        throw InputError(file + ": version: this bundle is from a newer hearsay: upgrade it");
    return contents;
}

/// A value that depends on the analysis, such as the gap to a computed optimum, may differ in its last bits.
bool agree(double a, double b) {
    constexpr double kLastBits = 1e-9;
    return a == b || (std::isnan(a) && std::isnan(b)) || std::abs(a - b) <= kLastBits * std::abs(a) + 1e-15;
}

std::string compare_finals(const RunResult& packed, const RunResult& repeated) {
    for (const auto& [name, value] : packed.metrics) {
        const double* number = std::get_if<double>(&value);
        if (number != nullptr && !agree(*number, repeated.number(name)))
            return fmt::format("{} is {:.9g}, but was {:.9g} in the bundle", name, repeated.number(name), *number);
    }
    return "";
}

// A resumed run may have recorded other points, so only the common ones are compared.
std::string compare_curves(const CurveTable& packed, const CurveTable& repeated) {
    std::map<std::pair<double, double>, std::size_t> row_at;
    for (std::size_t row = 0; row < repeated.size(); ++row) row_at[{repeated.seconds(row), repeated.rounds(row)}] = row;
    for (std::size_t row = 0; row < packed.size(); ++row) {
        const auto twin = row_at.find({packed.seconds(row), packed.rounds(row)});
        for (std::size_t column = 0; twin != row_at.end() && column < packed.columns().size(); ++column) {
            const std::optional<std::size_t> same = repeated.column(packed.columns()[column]);
            if (same && !agree(packed.at(row, column), repeated.at(twin->second, *same)))
                return fmt::format("{} differs after round {}", packed.columns()[column], packed.rounds(row));
        }
    }
    return "";
}

/// Empty if the runs agree.
std::string first_difference(const RunResult& packed, const RunResult& repeated) {
    if (packed.ending.status != repeated.ending.status)
        return fmt::format("its status is {}, but was {} in the bundle", repeated.ending.status, packed.ending.status);
    std::string difference = compare_finals(packed, repeated);
    if (difference.empty()) difference = compare_curves(packed.curves, repeated.curves);
    if (difference.empty() && packed.ending.fingerprint != repeated.ending.fingerprint)
        difference = "its metrics agree, but its fingerprint does not";
    return difference;
}

/// The first value of a packed summary that the gathered one lacks or contradicts; empty if there is none.
std::string compare_summaries(const Json& packed, const Json& gathered) {
    for (const Json& step : Json::diff(packed, gathered)) {
        const Json::json_pointer place(step["path"].get<std::string>());
        if (step["op"] == "add" && packed[place.parent_pointer()].is_object()) continue;  // a later release's key
        if (!place.empty() && place.back() == "verdict") continue;  // its wording may change; its numbers are compared
        const bool are_numbers = step["op"] == "replace" && packed[place].is_number() && step["value"].is_number();
        if (!are_numbers || !agree(packed[place], step["value"])) return place.to_string();
    }
    return "";
}

}  // namespace

Bundle::Bundle(std::filesystem::path folder)
    : folder_(std::move(folder)), contents_(read_contents(folder_)), results_(folder_ / "results") {
    std::optional<Manifest> manifest = results_.read_manifest();
    if (!manifest) throw InputError(results_.path().string() + ": contains no study.json: unpack the bundle again");
    manifest_ = std::move(*manifest);
}

Json Bundle::excerpts_beside(const std::filesystem::path& data_folder) {
    const std::filesystem::path top = data_folder / "..";
    if (std::error_code ignored; !std::filesystem::exists(top / "bundle.json", ignored)) return Json::object();
    return read_contents(top).value("excerpts", Json::object());
}

RunResult Bundle::original(const Point& point, std::size_t repeat) const {
    std::optional<RunResult> run = results_.read(point, repeat);
    if (!run) {
        throw InputError(fmt::format("{}: the run {} is missing or damaged: unpack the bundle again",
                                     results_.path().string(), point.run_id(repeat)));
    }
    return std::move(*run);
}

void Bundle::pin(const Point& point, std::size_t repeat, RunOptions& options) const {
    const std::vector<Point>& points = point.is_trial ? manifest_.trials : manifest_.points;
    const auto same = std::ranges::find(points, point.stem, &Point::stem);
    if (same != points.end() && repeat < same->repeats) options.pins = original(*same, repeat).pins;
}

Lines Bundle::find_causes(const Json& repeated_inputs) const {
    const Json& inputs = manifest_.inputs;
    Lines causes;
    if (manifest_.behaviour != kBehaviourVersion) {
        causes.push_back(
            fmt::format("The behaviour version is {}, but was {} in the bundle. The old defaults were used, but some "
                        "corrections cannot be turned off.",
                        kBehaviourVersion, manifest_.behaviour));
    }
    for (const char* key : {"program", "environment"}) {
        const std::string now = repeated_inputs.value(key, "");
        const std::string then = inputs.value(key, "");
        if (now != then) causes.push_back(fmt::format("The {} is {}, but was {} in the bundle.", key, now, then));
    }
    for (const auto& [hash, name] : inputs.at("named_data").items()) {
        if (!repeated_inputs.at("named_data").contains(hash))
            causes.push_back(fmt::format("The installed {} is not the file that the study read.", value_text(name)));
    }
    const Json& read_now = repeated_inputs.at("files");
    for (const auto& [path, hash] : inputs.at("files").items()) {
        if (std::find(read_now.begin(), read_now.end(), hash) == read_now.end())
            causes.push_back(fmt::format("{} has changed.", std::filesystem::path(path).filename().string()));
    }
    return causes;
}

Lines Bundle::check_summaries() const {
    const TemporaryFolder scratch;
    gather(results_, scratch.path());
    const auto read = [](const std::filesystem::path& file) { return read_file(file, limits::kFileBytes); };
    const auto summary_in = [&](const std::filesystem::path& folder) {
        return parse_json(read(folder / "summary.json"), (folder / "summary.json").string());
    };
    Lines differences;
    const std::string place = compare_summaries(summary_in(results_.path()), summary_in(scratch.path()));
    if (!place.empty())
        differences.push_back("results/summary.json does not agree with the bundle's runs, at " + place);
    if (read(results_.path() / "metrics.csv") != read(scratch.path() / "metrics.csv"))
        differences.emplace_back("results/metrics.csv does not agree with the bundle's runs");
    return differences;
}

// Runs are paired by position, since a run's id depends on the location of its data.
Comparison Bundle::compare(const ResultFolder& repeated) const {
    const Manifest again = repeated.read_manifest().value();
    Comparison comparison{.causes = find_causes(again.inputs)};
    for (std::size_t at = 0; at < manifest_.points.size(); ++at) {
        const Point& point = manifest_.points[at];
        for (std::size_t repeat = 0; repeat < point.repeats; ++repeat) {
            check_interruption();
            const std::optional<RunResult> run =
                at < again.points.size() ? repeated.read(again.points[at], repeat) : std::nullopt;
            const std::string difference = run ? first_difference(original(point, repeat), *run) : "it was not run";
            ++comparison.runs;
            comparison.identical += difference.empty() ? 1 : 0;
            const std::string whose = point.label().empty() ? "" : point.label() + ", ";
            if (!difference.empty())
                comparison.differences.push_back(fmt::format("{}seed {}: {}", whose, point.seed + repeat, difference));
        }
    }
    const bool has_same_scripts =
        std::ranges::equal(manifest_.points, again.points, {}, &Point::scripts, &Point::scripts);
    if (!comparison.differences.empty() && comparison.causes.empty() && !has_same_scripts)
        comparison.causes.emplace_back(
            "The Python code, or a variable that it reads, has changed since the study ran.");
    const Lines of_summaries = check_summaries();
    comparison.differences.insert(comparison.differences.begin(), of_summaries.begin(), of_summaries.end());
    return comparison;
}

}  // namespace hearsay
