#include "tools/results/result_folder.hpp"

#include <algorithm>
#include <map>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "sim/config/limits.hpp"
#include "sim/config/units.hpp"
#include "sim/io/atomic_file.hpp"
#include "sim/io/inputs.hpp"
#include "tools/results/used_file.hpp"
#include "tools/scenario/text.hpp"

namespace hearsay {
namespace {

constexpr int kLastUnstatedBehaviour = 2;
constexpr const char* kScriptFiles = "files-read.json";

/// A crash or a full disk can leave a blank file.
bool is_blank(std::string_view text) {
    return text.find_first_not_of(std::string_view(" \r\n\0", 4)) == std::string_view::npos;
}

Json points_to_json(const std::vector<Point>& points) {
    Json list = Json::array();
    for (const Point& point : points) {
        list.push_back({{"variant", point.variant},
                        {"parameters", point.parameters},
                        {"tuned", point.tuned},
                        {"repeats", point.repeats},
                        {"seed", point.seed},
                        {"stem", point.stem},
                        {"key", point.key},
                        {"lineage", point.checkpoint_stem}});
        if (!point.scripts.empty()) list.back()["scripts"] = point.scripts;
    }
    return list;
}

std::vector<Point> points_from_json(const Json& list, bool are_trials) {
    std::vector<Point> points;
    for (const Json& point : list) {
        points.push_back({point.at("variant"), point.at("parameters"), point.at("tuned"), are_trials,
                          point.at("repeats"), point.at("seed"), point.at("stem"), point.at("key"),
                          point.value("lineage", ""), point.value("scripts", Json::object())});
    }
    return points;
}

/// The hashes of the files that a run's scripts have read, by path.
Json read_script_files(const std::filesystem::path& folder, const std::string& run_id) {
    const std::string file = folder / "runs" / run_id / kScriptFiles;
    return std::filesystem::exists(file) ? parse_json(read_file(file, limits::kScenarioBytes), file) : Json::object();
}

bool are_all_among(const std::vector<Point>& old, const std::vector<Point>& points, bool with_any_stop = false) {
    const auto identity = [&](const Point& point) {
        return with_any_stop ? point.checkpoint_name(0) : point.run_id(0) + point.key;
    };
    std::set<std::string> kept;
    for (const Point& point : points) kept.insert(identity(point));
    return std::ranges::all_of(old, [&](const Point& point) { return kept.contains(identity(point)); });
}

}  // namespace

Lines Manifest::user_metrics() const {
    Lines names;
    if (inputs.is_null()) return names;
    for (const Json& component : inputs.at("components")) {
        if (component.at("kind") == "metric") names.push_back(component.at("name"));
    }
    return names;
}

std::string manifest_text(const Manifest& manifest) {
    std::string text = fmt::format(R"({{"version": {})", kResultVersion);
    const auto add = [&](const char* key, const Json& value) {
        text += fmt::format(",\n\"{}\": {}", key, dump_json(value));
    };
    add("behaviour", manifest.behaviour);
    if (manifest.is_forcing) add("is_forcing", true);
    add("study", manifest.study);
    add("command", manifest.command);
    add("recipe", manifest.inputs);
    add("tuning", manifest.tuning);
    add("trials", points_to_json(manifest.trials));
    add("points", points_to_json(manifest.points));
    return text + "}\n";
}

std::optional<Manifest> ResultFolder::read_manifest() const {
    const std::string file = path_ / "study.json";
    if (std::error_code ignored; !std::filesystem::exists(file, ignored)) return std::nullopt;
    const std::string text = read_file(file, limits::kFileBytes);
    if (is_blank(text)) return std::nullopt;
    const Json stored = parse_json(text, file);
    try {
        if (stored.at("version") > kResultVersion)
            throw InputError(file + ": version: these results are from a newer hearsay: upgrade it");
        return Manifest{stored.at("study"),
                        stored.at("command"),
                        points_from_json(stored.at("trials"), true),
                        points_from_json(stored.at("points"), false),
                        stored.at("tuning"),
                        stored.value("recipe", Json()),
                        stored.value("behaviour", kLastUnstatedBehaviour),
                        stored.value("is_forcing", false)};
    } catch (const Json::exception& error) {
        throw InputError(
            fmt::format("{}: not a study that hearsay wrote ({}): choose another folder", file, error.what()));
    }
}

void ResultFolder::write(const Manifest& manifest) const {
    make_folder(path_);
    write_file(path_ / "study.json", manifest_text(manifest));
}

bool ResultFolder::claim(const Manifest& manifest) const {
    make_folder(path_);
    AtomicFile file(path_ / "study.json");
    file.write(manifest_text(manifest));
    if (file.commit_if_new()) return true;
    if (read_manifest()) return false;
    file.commit();  // the file was empty
    return true;
}

bool ResultFolder::lists(const std::vector<Point>& points) const {
    const std::optional<Manifest> stored = read_manifest();
    return stored && are_all_among(points, points[0].is_trial ? stored->trials : stored->points);
}

bool ResultFolder::holds_other_results(const Manifest& manifest, bool continues) const {
    const std::optional<Manifest> old = read_manifest();
    const auto has_file = [&](const char* name) {
        std::error_code ignored;
        return std::filesystem::exists(path_ / name, ignored);
    };
    if (!old) {
        if (has_file("study.json") && !read_manifest()) return false;
        const bool has_results = has_file("summary.json") || has_file("metrics.csv") || has_file("report.html");
        return has_results && !read_manifest();  // another shard may have just written it
    }
    if (!old->trials.empty() && (!manifest.trials.empty() || old->points.empty()))
        return !are_all_among(old->trials, manifest.trials, continues);
    return !are_all_among(old->points, manifest.points, continues);
}

std::string ResultFolder::describe_changed_code(const Manifest& manifest) const {
    const std::optional<Manifest> old = read_manifest();
    if (!old) return "";
    const bool is_tuned = !manifest.trials.empty();
    std::map<std::string, const Point*> by_id;
    for (const Point& point : is_tuned ? manifest.trials : manifest.points) by_id[point.run_id(0)] = &point;

    std::set<std::string> changed;
    std::set<std::string> labels;
    std::size_t again = 0;
    std::size_t kept = 0;
    for (const Point& before : is_tuned ? old->trials : old->points) {
        if (!by_id.contains(before.run_id(0))) return "";
        const Point& now = *by_id[before.run_id(0)];
        if (now.key != before.key && now.scripts == before.scripts) return "";
        for (const Json& step : Json::diff(before.scripts, now.scripts))
            changed.insert(Json::json_pointer(step["path"].get<std::string>()).back());
        const bool runs_again = now.key != before.key || !now.scripts.empty();
        (runs_again ? again : kept) += now.repeats;
        if (runs_again && !now.variant.empty()) labels.insert(now.variant);
    }
    if (changed.empty()) return "";
    const std::string whose =
        labels.empty() ? "" : fmt::format(" of {:.300}", fmt::format("{}", fmt::join(labels, ", ")));
    return terminal_text(
        fmt::format("the code of the {} has changed. With --force, {}{} will run again, and {} will be kept",
                    fmt::join(changed, " and the "), counted(again, is_tuned ? "trial" : "run"), whose, kept));
}

void ResultFolder::invalidate_scripted_runs(const std::set<std::string>& spared) const {
    const Manifest listed = read_manifest().value();
    std::set<std::string> stems;
    for (const std::vector<Point>* points : {&listed.trials, &listed.points}) {
        for (const Point& point : *points) {
            if (!point.scripts.empty()) stems.insert({point.stem, point.checkpoint_stem});
        }
    }
    const auto is_invalid = [&](std::string name) {
        if (name.ends_with("-closing")) name.erase(name.rfind('-'));
        return stems.contains(name.substr(0, name.rfind("-s"))) && !spared.contains(name);
    };
    std::error_code absent;
    for (const auto& run : std::filesystem::directory_iterator(path_ / "runs", absent)) {
        if (is_invalid(run.path().filename()))
            std::filesystem::rename(run.path() / "result.json", run.path() / "replaced.json", absent);
    }
    for (const auto& checkpoint : std::filesystem::directory_iterator(path_ / "checkpoints", absent)) {
        if (is_invalid(checkpoint.path().stem())) std::filesystem::remove(checkpoint.path(), absent);
    }
}

void ResultFolder::write_script_files(const std::string& run_id, const Json& hashes) const {
    const std::filesystem::path file = path_ / "runs" / run_id / kScriptFiles;
    if (hashes.empty()) {
        std::filesystem::remove(file);
    } else {
        write_file(file, dump_json(hashes, 2) + "\n");
    }
}

Lines ResultFolder::script_files(const Manifest& manifest) const {
    std::set<std::string> names;
    for (const Point& point : manifest.points) {
        for (std::size_t repeat = 0; repeat < point.repeats && !point.scripts.empty(); ++repeat) {
            const Json hashes = read_script_files(path_, point.run_id(repeat));
            for (const auto& [name, hash] : hashes.items()) names.insert(std::filesystem::path(name).filename());
        }
    }
    return {names.begin(), names.end()};
}

std::optional<std::string> ResultFolder::find_changed_script_file(const Manifest& manifest) const {
    for (const std::vector<Point>* points : {&manifest.trials, &manifest.points}) {
        for (const Point& point : *points) {
            for (std::size_t repeat = 0; repeat < point.repeats && !point.scripts.empty(); ++repeat) {
                const auto changed = find_changed_file(read_script_files(path_, point.run_id(repeat)));
                if (changed && read(point, repeat)) return changed;
            }
        }
    }
    return std::nullopt;
}

std::optional<RunResult> ResultFolder::read(const Point& point, std::size_t repeat) const {
    return read_result(path_, point.run_id(repeat), point.key);
}

Json name_run(const Point& point, std::size_t repeat) {
    Json entry{{"id", point.run_id(repeat)}, {"variant", point.variant}, {"parameters", point.parameters}};
    entry["seed"] = point.seed + repeat;
    if (!point.tuned.empty()) entry["tuned"] = point.tuned;
    return entry;
}

}  // namespace hearsay
