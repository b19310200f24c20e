#include "tools/runner/run_task.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "sim/config/units.hpp"
#include "sim/numeric/hash.hpp"
#include "tools/results/result_folder.hpp"
#include "tools/runner/tuning.hpp"

namespace hearsay {
namespace {

std::string resume_key_of(const RunTask& task) {
    const MeasurementRequest& wanted = task.options.wanted;
    std::string resume_key = fmt::format("{} {} {}", task.key, wanted.metrics, wanted.rounds);
    for (const Target& target : wanted.targets)
        resume_key += fmt::format(" {} {} {}", target.metric, target.value, target.cost);
    return hex(hash_text(resume_key));
}

Json serialize_request(const MeasurementRequest& wanted) {
    Json targets = Json::array();
    for (const Target& target : wanted.targets) {
        targets.push_back({{"metric", target.metric},
                           {"value", target.value},
                           {"rises", target.rises ? Json(*target.rises) : Json()},
                           {"cost", target.cost},
                           {"is_final", target.is_final}});
    }
    return {{"metrics", wanted.metrics},
            {"rounds", wanted.rounds},
            {"targets", targets},
            {"min_points", wanted.min_points}};
}

MeasurementRequest deserialize_request(const Json& stored) {
    MeasurementRequest wanted{.metrics = stored.at("metrics").get<Lines>(),
                              .rounds = stored.at("rounds").get<std::vector<std::uint32_t>>(),
                              .min_points = stored.at("min_points")};
    for (const Json& target : stored.at("targets")) {
        const Json& rises = target.at("rises");
        wanted.targets.push_back({.metric = target.at("metric"),
                                  .value = target.at("value"),
                                  .rises = rises.is_null() ? std::nullopt : std::optional(rises.get<bool>()),
                                  .cost = target.at("cost"),
                                  .is_final = target.at("is_final")});
    }
    return wanted;
}

}  // namespace

std::optional<SavedRun> RunTask::find_checkpoint(const std::filesystem::path& folder) const {
    // A trace must contain every event, so a traced run cannot resume.
    if (!may_resume || options.trace || resolved["record"]["trace"] != false) return std::nullopt;
    const CheckpointFiles files(folder, checkpoint_name);
    if (!checkpoints.continues) return files.read_interrupted(resolved["stop"], resume_key_of(*this));
    if (std::optional<SavedRun> saved = files.read(resolved["stop"])) return saved;
    if (earlier_checkpoint_name.empty()) return std::nullopt;
    return CheckpointFiles(folder, earlier_checkpoint_name).read(resolved["stop"]);
}

Lines RunTask::checkpoint_paths() const {
    Lines paths;
    for (const std::string& stem : {checkpoint_name, earlier_checkpoint_name}) {
        if (!checkpoints.saves || stem.empty()) continue;
        const CheckpointFiles files("", stem);
        paths.insert(paths.end(), {files.path(false).string(), files.path(true).string()});
    }
    return paths;
}

RunStart RunTask::perform(Lab& lab, const std::filesystem::path& folder, const std::function<void(double)>& poll,
                          std::unique_ptr<Run> built) const {
    RunOptions run_options = options;
    const CheckpointFiles files(folder, checkpoint_name);
    const std::optional<SavedRun> saved = find_checkpoint(folder);
    std::unique_ptr<Run> run = std::move(built);
    if (saved) {
        run_options.pins = saved->pins;
        run.reset();
    }
    std::optional<Checkpointer> checkpointer;
    const auto prepare = [&] {
        if (!run) run = std::make_unique<Run>(resolved, origin, lab, run_options);
        if (checkpoints.saves) checkpointer.emplace(*run, files, checkpoints.every_seconds, resume_key_of(*this));
    };
    prepare();
    bool must_rerun = saved && saved->is_outdated();
    if (saved && !must_rerun && !checkpointer->restore(*saved)) {
        checkpointer.reset();
        run.reset();
        prepare();
        must_rerun = true;
    }
    std::optional<InterruptionScope> stops_between_events;
    if (checkpointer) stops_between_events.emplace([] {});
    const auto poll_and_save = [&](double progress) {
        if (checkpointer) {
            checkpointer->poll(poll, progress);
        } else {
            poll(progress);
        }
    };
    RunStart start = saved ? RunStart::continued : RunStart::from_start;
    if (must_rerun) {
        run->advance_to(saved->events, poll_and_save);
        const bool is_same = saved->has_fingerprint(run->world().simulator().fingerprint());
        start = is_same ? RunStart::migrated : RunStart::corrected;
    }
    RunResult result = run->simulate_into(folder, name, poll_and_save);
    if (stores_links) result.links = run->world().links(kLinksDrawn);
    if (is_tuned && note_private_tuning(resolved, result.analysis)) result.cautions.emplace_back(kTunedOnPrivateData);
    if (!scripts.empty())
        ResultFolder(folder).write_script_files(result.id,
                                                checkpointer ? checkpointer->files_read() : run->files_read());
    write_result(std::move(result), key);
    if (checkpointer) files.drop_closing();
    return start;
}

// CBOR, unlike JSON text, keeps infinities, and paths that are not UTF-8.
std::string RunTask::serialize() const {
    const Json stored{{"resolved", resolved},
                      {"origin", origin},
                      {"name", name},
                      {"key", key},
                      {"scripts", scripts},
                      {"inputs", inputs},
                      {"wanted", serialize_request(options.wanted)},
                      {"trace", options.trace},
                      {"stores_links", stores_links},
                      {"is_tuned", is_tuned},
                      {"saves", checkpoints.saves},
                      {"continues", checkpoints.continues},
                      {"every_seconds", checkpoints.every_seconds},
                      {"may_resume", may_resume},
                      {"checkpoint_name", checkpoint_name},
                      {"earlier_checkpoint_name", earlier_checkpoint_name}};
    std::string bytes;
    Json::to_cbor(stored, bytes);
    return bytes;
}

RunTask RunTask::deserialize(std::string_view bytes) {
    const Json stored = Json::from_cbor(bytes);
    return {.resolved = stored.at("resolved"),
            .origin = stored.at("origin"),
            .name = stored.at("name"),
            .key = stored.at("key"),
            .scripts = stored.at("scripts"),
            .inputs = stored.at("inputs").get<Lines>(),
            .options = {.wanted = deserialize_request(stored.at("wanted")), .trace = stored.at("trace")},
            .stores_links = stored.at("stores_links"),
            .is_tuned = stored.at("is_tuned"),
            .checkpoints = {stored.at("saves"), stored.at("continues"), stored.at("every_seconds")},
            .may_resume = stored.at("may_resume"),
            .checkpoint_name = stored.at("checkpoint_name"),
            .earlier_checkpoint_name = stored.at("earlier_checkpoint_name")};
}

}  // namespace hearsay
