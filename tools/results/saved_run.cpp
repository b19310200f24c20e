#include "tools/results/saved_run.hpp"

#include <charconv>
#include <fstream>
#include <limits>

#include <fmt/format.h>
#include <zlib.h>

#include "sim/config/units.hpp"
#include "sim/io/atomic_file.hpp"
#include "sim/io/inputs.hpp"
#include "sim/numeric/hash.hpp"
#include "tools/scenario/catalog.hpp"

namespace hearsay {
namespace {

// The file has two lines, "hearsay checkpoint VERSION" and a JSON object, and then the state's bytes. It ends with the
// CRC-32 of all that, in 16 hexadecimal digits. Up to version 2, the first line ended with hashes of the two other
// parts.
constexpr std::string_view kCheckpointTitle = "hearsay checkpoint ";
constexpr int kLastVersionWithoutTrailer = 2;
constexpr std::size_t kTrailerBytes = 16;

std::uint64_t update_checksum(std::uint64_t checksum, std::string_view bytes) {
    return crc32_z(checksum, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
}

std::string read_whole(const std::filesystem::path& path) {
    return read_file(path, std::numeric_limits<std::ptrdiff_t>::max());
}

bool matches_its_trailer(const std::filesystem::path& path) {
    const std::size_t size = std::filesystem::file_size(path);
    std::ifstream file(path, std::ios::binary);
    std::string piece;
    std::uint64_t checksum = 0;
    for (std::size_t left = size - std::min(size, kTrailerBytes); left > 0; left -= piece.size()) {
        piece.resize(std::min<std::size_t>(left, 1U << 20U));
        file.read(piece.data(), std::ssize(piece));
        checksum = update_checksum(checksum, piece);
    }
    return std::string(std::istreambuf_iterator<char>(file), {}) == hex(checksum);
}

bool matches_its_title(const std::filesystem::path& path, const std::string& title, const std::string& header) {
    const std::string bytes = read_whole(path);
    const std::string_view state =
        std::string_view(bytes).substr(std::min(bytes.size(), title.size() + header.size() + 2));
    return title.ends_with(hex(hash_text(header + "\n")) + hex(hash_text(state)));
}

[[noreturn]] void refuse_checkpoint(const std::filesystem::path& path, const std::string& cause) {
    throw InputError(fmt::format("{}: {}: delete it to run from the start", path.string(), cause));
}

SavedRun read_checkpoint(const std::filesystem::path& path) {
    std::ifstream file(path, std::ios::binary);
    std::string title;
    std::string header_text;
    if (!std::getline(file, title) || !title.starts_with(kCheckpointTitle) || !std::getline(file, header_text))
        refuse_checkpoint(path, "the checkpoint is damaged");
    int version = 0;
    std::from_chars(title.data() + kCheckpointTitle.size(), title.data() + title.size(), version);
    if (version < 1 || version > kCheckpointVersion)
        refuse_checkpoint(path, "the checkpoint is damaged, or is from a newer hearsay");
    const bool has_trailer = version > kLastVersionWithoutTrailer;
    if (!(has_trailer ? matches_its_trailer(path) : matches_its_title(path, title, header_text)))
        refuse_checkpoint(path, "the checkpoint is damaged");
    const Json header = Json::parse(header_text);
    const std::size_t state_start = title.size() + header_text.size() + 2;
    return {.stop = header.at("stop"),
            .pins = values_from_json(header.at("pins")),
            .events = header.at("events"),
            .is_closing = header.at("is_closing"),
            .fingerprint = header.value("fingerprint", ""),
            .resume_key = header.value("purpose", ""),
            .files_read = header.value("files_read", Json::object()),
            .path = path,
            .version = version,
            .behaviour = header.at("behaviour"),
            .state_start = state_start,
            .state_size = std::filesystem::file_size(path) - state_start - (has_trailer ? kTrailerBytes : 0)};
}

/// The limit that one key of `stop` sets. A larger value means a longer run.
double stop_limit(const Json& stop, const std::string& key) {
    if (!stop.contains(key)) return INFINITY;
    if (stop[key].is_string()) return parse_time(stop[key].get<std::string>()).value().seconds();
    return key == "below" ? -stop[key].get<double>() : stop[key].get<double>();
}

/// Under an earlier stop, or one that tests something else, the run might have ended before the checkpoint.
void require_later_stop(const Json& stop, const Json& saved, const std::filesystem::path& path) {
    const auto refuse = [&](const std::string& key, const char* fix) {
        const std::string was = saved.contains(key) ? "was " + dump_json(saved[key]) : "was not set";
        throw InputError(
            fmt::format("{}: stop.{} {} in the run that saved this checkpoint: {}, or leave out --continue",
                        path.string(), key, was, fix));
    };
    for (const char* key : {"metric", "every"}) {
        if (stop.value(key, Json()) != saved.value(key, Json())) refuse(key, "keep that value");
    }
    for (const char* key : {"rounds", "time", "events", "channel_uses", "below", "above"}) {
        if (stop_limit(stop, key) < stop_limit(saved, key)) refuse(key, "give the same stop or a later one");
    }
}

}  // namespace

StateSource SavedRun::open_state() const {
    const auto file = std::make_shared<std::ifstream>(path, std::ios::binary);
    file->seekg(static_cast<std::streamoff>(state_start));
    const auto read = [file](char* bytes, std::size_t count) {
        if (!file->read(bytes, static_cast<std::streamsize>(count)))
            throw InputError("the saved state cannot be read completely");
    };
    return {read, state_size};
}

// The oldest files have no fingerprint field, but their state contains the 64-bit words that it is computed from.
bool SavedRun::has_fingerprint(const Fingerprint& now) const {
    if (!fingerprint.empty()) return fingerprint == hex(now.current().payload);
    const std::string bytes = read_whole(path);
    return std::ranges::all_of(now.hashed_words(), [&](std::span<const std::byte> words) {
        return bytes.find(reinterpret_cast<const char*>(words.data()), 0, words.size()) != std::string::npos;
    });
}

CheckpointFiles::CheckpointFiles(const std::filesystem::path& result_folder, const std::string& name)
    : open_(result_folder / "checkpoints" / (name + ".checkpoint")),
      closing_(result_folder / "checkpoints" / (name + "-closing.checkpoint")) {}

void CheckpointFiles::write(const SavedRun& saved, const std::function<void(const StateSink&)>& save_state) const {
    const Json header{
        {"behaviour", kBehaviourVersion},   {"program", program_version()}, {"stop", saved.stop},
        {"pins", to_json(saved.pins)},      {"events", saved.events},       {"is_closing", saved.is_closing},
        {"fingerprint", saved.fingerprint}, {"purpose", saved.resume_key},  {"files_read", saved.files_read}};
    make_folder(open_.parent_path());
    AtomicFile file(path(saved.is_closing));
    std::uint64_t checksum = 0;
    const StateSink sink = [&](std::string_view bytes) {
        checksum = update_checksum(checksum, bytes);
        file.write(bytes);
    };
    sink(fmt::format("{}{}\n{}\n", kCheckpointTitle, kCheckpointVersion, dump_json(header)));
    save_state(sink);
    file.write(hex(checksum));
    file.commit();
}

std::optional<SavedRun> CheckpointFiles::read_interrupted(const Json& stop, const std::string& resume_key) const {
    for (const std::filesystem::path& file : {closing_, open_}) {
        if (!std::filesystem::exists(file)) continue;
        if (SavedRun saved = read_checkpoint(file); saved.stop == stop && saved.resume_key == resume_key) return saved;
    }
    return std::nullopt;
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
