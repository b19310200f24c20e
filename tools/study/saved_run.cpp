#include "tools/study/saved_run.hpp"

#include <charconv>
#include <limits>

#include <fmt/format.h>

#include "sim/config/inputs.hpp"
#include "sim/config/settings.hpp"
#include "sim/config/units.hpp"
#include "sim/core/fingerprint.hpp"
#include "sim/numeric/hash.hpp"
#include "tools/study/atomic_file.hpp"
#include "tools/study/catalog.hpp"
#include "tools/study/text.hpp"

namespace hearsay {
namespace {

// The file is two lines and the state's bytes: "hearsay checkpoint VERSION CHECKSUM", then a JSON object.
constexpr std::string_view kCheckpointTitle = "hearsay checkpoint ";

std::string first_line(int version, std::string_view header, std::string_view state) {
    return fmt::format("{}{} {}{}\n", kCheckpointTitle, version, hex(hash_text(header)), hex(hash_text(state)));
}

[[noreturn]] void refuse_checkpoint(const std::filesystem::path& path, const std::string& cause) {
    throw InputError(fmt::format("{}: {}: delete it to run from the start", path.string(), cause));
}

SavedRun read_checkpoint(const std::filesystem::path& path) {
    std::string bytes = read_file(path, std::numeric_limits<std::ptrdiff_t>::max());
    const std::string_view text = bytes;
    const std::size_t header_start = text.find('\n') + 1;
    const std::size_t state_start = text.find('\n', header_start) + 1;
    if (!text.starts_with(kCheckpointTitle) || state_start == 0) refuse_checkpoint(path, "the checkpoint is damaged");
    int version = 0;
    std::from_chars(text.data() + kCheckpointTitle.size(), text.data() + text.size(), version);
    if (version < 1 || version > kCheckpointVersion)
        refuse_checkpoint(path, "the checkpoint is damaged, or is from a newer hearsay");
    const std::string_view header_text = text.substr(header_start, state_start - header_start);
    if (!text.starts_with(first_line(version, header_text, text.substr(state_start))))
        refuse_checkpoint(path, "the checkpoint is damaged");
    const Json header = Json::parse(header_text);
    if (header.at("behaviour") != kBehaviourVersion)
        refuse_checkpoint(path, "the checkpoint is of another behaviour version, whose events differ");
    bytes.erase(0, state_start);
    return {header.at("stop"),   figures_from_json(header.at("pins")),
            header.at("events"), header.at("is_closing"),
            std::move(bytes),    version};
}

/// How far one key of a stop lets a run go.
double reach_of(const Json& stop, const std::string& key) {
    if (!stop.contains(key)) return INFINITY;
    if (stop[key].is_string()) return parse_time(stop[key].get<std::string>()).value().seconds();
    return key == "below" ? -stop[key].get<double>() : stop[key].get<double>();
}

/// Under an earlier stop, or one that tests something else, the run might have ended before the checkpoint.
void require_later_stop(const Json& stop, const Json& saved, const std::filesystem::path& path) {
    const auto refuse = [&](const std::string& key, const char* fix) {
        const std::string was = saved.contains(key) ? "was " + dump_json(saved[key]) : "was not set";
        throw InputError(fmt::format("{}: stop.{} {} in the run that saved this: {}, or leave out --continue",
                                     path.string(), key, was, fix));
    };
    for (const char* key : {"metric", "every"}) {
        if (stop.value(key, Json()) != saved.value(key, Json())) refuse(key, "keep it so");
    }
    for (const char* key : {"rounds", "time", "events", "channel_uses", "below", "above"}) {
        if (reach_of(stop, key) < reach_of(saved, key)) refuse(key, "give the same stop or a later one");
    }
}

}  // namespace

CheckpointFiles::CheckpointFiles(const std::filesystem::path& result_folder, const std::string& name)
    : open_(result_folder / "checkpoints" / (name + ".checkpoint")),
      closing_(result_folder / "checkpoints" / (name + "-closing.checkpoint")) {}

void CheckpointFiles::write(const SavedRun& saved) const {
    const Json fields{
        {"behaviour", kBehaviourVersion}, {"program", program_version()}, {"stop", saved.stop},
        {"pins", to_json(saved.pins)},    {"events", saved.events},       {"is_closing", saved.is_closing}};
    const std::string header = dump_json(fields) + "\n";
    make_folder(open_.parent_path());
    AtomicFile file(path(saved.is_closing));
    file.write(first_line(kCheckpointVersion, header, saved.state));
    file.write(header);
    file.write(saved.state);
    file.commit();
}

std::optional<SavedRun> CheckpointFiles::read(const Json& stop) const {
    if (std::filesystem::exists(closing_)) {
        if (SavedRun saved = read_checkpoint(closing_); saved.stop == stop) return saved;
    }
    if (!std::filesystem::exists(open_)) return std::nullopt;
    SavedRun saved = read_checkpoint(open_);
    require_later_stop(stop, saved.stop, open_);
    return saved;
}

void CheckpointFiles::drop_closing() const { std::filesystem::remove(closing_); }

}  // namespace hearsay
