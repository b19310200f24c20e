#include <algorithm>

#include <fmt/format.h>

#include "sim/config/limits.hpp"
#include "sim/config/units.hpp"
#include "sim/io/atomic_file.hpp"
#include "sim/io/inputs.hpp"
#include "sim/numeric/hash.hpp"
#include "tools/results/run_result.hpp"

namespace hearsay {
namespace {

// Larger tables are written to .npy files.
constexpr std::size_t kMaxRowsInJson = 2000;
constexpr std::size_t kMaxNumbersInJson = 100'000;

// From version 2, result.json ends in a checksum of all the bytes before it.
constexpr std::string_view kChecksumKey = R"(,"checksum":")";

std::string with_checksum(std::string object) {
    object.pop_back();
    return fmt::format("{}{}{}\"}}\n", object, kChecksumKey, hex(hash_text(object)));
}

bool is_intact(std::string_view text) {
    const std::size_t key = text.rfind(kChecksumKey);
    if (key == std::string_view::npos) return text.find(R"("targets":)") == std::string_view::npos;
    return text.substr(key + kChecksumKey.size()).starts_with(hex(hash_text(text.substr(0, key))));
}

std::string curves_path(const RunResult& run) { return fmt::format("runs/{}/curves.npy", run.id); }

/// Replaces each long list by the path of a file that holds it.
void move_out_long_lists(RunResult& run, NamedValues& values, const std::string& suffix) {
    for (const auto& [name, value] : values) {
        const auto* matrix = std::get_if<Matrix>(&value);
        const auto* list = std::get_if<Numbers>(&value);
        if (list == nullptr && (matrix == nullptr || matrix->empty())) continue;
        const std::span<const Numbers> rows = list != nullptr ? std::span(list, 1) : *matrix;
        if (rows.size() * rows[0].size() <= kMaxNumbersInJson) continue;
        const std::string path = fmt::format("runs/{}/{}{}.npy", run.id, name, suffix);
        const auto shape = list != nullptr ? std::vector{list->size()} : std::vector{rows.size(), rows[0].size()};
        const auto row = [&](std::size_t at) { return std::span(rows[at]); };
        run.arrays[path] = NpyFile::write(run.folder / path, shape, row);
        values.set(name, path);
    }
}

/// The rows, or the path of the file that holds them.
Json store_curves(RunResult& run) {
    const CurveTable& curves = run.curves;
    Numbers cells(curves.columns().size());
    const auto row = [&](std::size_t at) {
        for (std::size_t column = 0; column < cells.size(); ++column) cells[column] = curves.at(at, column);
        return std::span(cells);
    };
    if (curves.size() > kMaxRowsInJson) {
        std::string path = curves_path(run);
        run.arrays[path] = NpyFile::write(run.folder / path, {curves.size(), cells.size()}, row);
        return path;
    }
    Json rows = Json::array();
    for (std::size_t at = 0; at < curves.size(); ++at) {
        row(at);
        rows.push_back(to_json(Value(cells)));
    }
    return rows;
}

Json targets_to_json(const RunResult& run) {
    Json list = Json::array();
    for (std::size_t at = 0; at < run.watches.size(); ++at) {
        const Target& target = run.wanted.targets[at];
        const TargetResult& watch = run.watches[at];
        list.push_back({{"metric", target.metric},
                        {"value", target.value},
                        {"cost", target.cost},
                        {"until", watch.until},
                        {"row", watch.row ? to_json(*watch.row) : Json()}});
    }
    return list;
}

std::string text_or_empty(const Json& value) { return value.is_null() ? "" : value.get<std::string>(); }

void read_entry(const Json& entry, RunResult& run) {
    for (const char* key : {"id", "variant", "parameters", "seed"}) run.name[key] = entry.at(key);
    if (entry.contains("tuned")) run.name["tuned"] = entry["tuned"];
    run.ending = {entry.at("status"), entry.value("reason", ""), entry.at("events"), entry.at("fingerprint"),
                  entry.at("timing_fingerprint")};
    run.shortfall = entry.value("shortfall", "");
    run.cautions = entry.value("cautions", Lines());
    run.trace = text_or_empty(entry.at("trace"));
    for (const Json& file : entry.at("files")) run.files.push_back(text_or_empty(file));
    run.metrics = values_from_json(entry.at("metrics"));
    run.analysis = values_from_json(entry.at("analysis"));
}

/// In version 1 a row may be short, and may end in the lists `model` and `states`.
void read_rows(const Json& stored, RunResult& run) {
    const auto names = stored.at("columns").get<Lines>();
    const auto is_list = [](const std::string& name) { return name == "model" || name == "states"; };
    Lines columns = names;
    std::erase_if(columns, is_list);
    run.curves = CurveTable(columns);
    for (const Json& row : stored.at("rows")) {
        const bool is_plain =
            row.size() == columns.size() && std::all_of(row.begin(), row.end(), std::mem_fn(&Json::is_number));
        if (is_plain) {
            run.curves.add(row.get<Numbers>());
            continue;
        }
        Json cells = Json::object();
        for (std::size_t at = 0; at < row.size(); ++at) cells[names.at(at)] = row[at];
        NamedValues point = values_from_json(cells);
        run.curves.add(point);
        const double round = point.number("rounds");
        for (const std::string& column : columns) point.take(column);
        if (point.begin() != point.end()) run.snapshots.emplace(static_cast<std::uint32_t>(round), std::move(point));
    }
}

/// Version 1 did not store the shortfall.
std::string infer_shortfall(const RunResult& run) {
    if (run.metrics.number("failed") == 1) return "did not decode";
    const auto reports_miss = [](const std::string& note) { return note.starts_with("The run ended before"); };
    return std::ranges::any_of(run.notes(), reports_miss) ? "missed the target" : "";
}

void read_details(const Json& stored, RunResult& run) {
    run.arrays = nlohmann::json(stored.value("arrays", Json::object())).get<std::map<std::string, NpyFile>>();
    const Json snapshots = stored.value("snapshots", Json::object());
    for (const auto& [round, lists] : snapshots.items()) run.snapshots[std::stoul(round)] = values_from_json(lists);
    run.wanted.metrics = stored.value("wanted_metrics", Lines());
    run.wanted.rounds = stored.value("wanted_rounds", std::vector<std::uint32_t>());
    for (const Json& target : stored.value("targets", Json::array())) {
        run.wanted.targets.push_back({target.at("metric"), target.at("value"), std::nullopt, target.at("cost")});
        TargetResult& watch = run.watches.emplace_back(TargetResult{.until = target.at("until")});
        if (target.at("row").is_object()) watch.row = values_from_json(target["row"]);
    }
    for (const Json& mark : stored.at("checkpoints"))
        run.fingerprints.push_back({.events = mark.at(0), .timing = mark.at(1), .payload = mark.at(2)});
    run.pins = values_from_json(stored.at("pins"));
    run.links = stored.at("links").get<Matrix>();
}

/// Returns whether all array files are intact. Loads the curves if they are one of them.
bool read_arrays(RunResult& run) {
    return std::ranges::all_of(run.arrays, [&](const auto& array) {
        const bool is_curves = array.first == curves_path(run);
        return array.second.read(run.folder / array.first, [&](std::span<const double> row) {
            if (is_curves) run.curves.add(row);
        });
    });
}

}  // namespace

void write_result(RunResult run, const std::string& key) {
    move_out_long_lists(run, run.metrics, "");
    Json stored{{"version", kResultVersion}, {"key", key}};
    reserve_keys(stored, 16);
    Json rows = store_curves(run);
    Json entry = run.entry();
    stored["snapshots"] = Json::object();
    for (auto& [round, lists] : run.snapshots) {
        move_out_long_lists(run, lists, fmt::format("-{}", round));
        stored["snapshots"][std::to_string(round)] = to_json(lists);
    }
    stored["arrays"] = nlohmann::json(run.arrays);
    stored["wanted_metrics"] = run.wanted.metrics;
    stored["wanted_rounds"] = run.wanted.rounds;
    stored["targets"] = targets_to_json(run);
    stored["checkpoints"] = Json::array();
    for (const FingerprintMark& mark : run.fingerprints)
        stored["checkpoints"].push_back({mark.events, mark.timing, mark.payload});
    stored["pins"] = to_json(run.pins);
    // The long values come last, since a parser copies the earlier ones whenever the object grows.
    stored["links"] = to_json(Value(run.links));
    stored["columns"] = run.curves.columns();
    stored["rows"] = std::move(rows);
    stored["entry"] = std::move(entry);
    write_file(run.folder / "runs" / run.id / "result.json", with_checksum(dump_json(stored)));
}

std::optional<RunResult> read_result(const std::filesystem::path& folder, const std::string& id,
                                     const std::string& key) {
    const std::string file = folder / "runs" / id / "result.json";
    if (std::error_code ignored; !std::filesystem::exists(file, ignored)) return std::nullopt;
    const std::string text = read_file(file, limits::kFileBytes);
    if (!is_intact(text)) return std::nullopt;
    RunResult run{.id = id, .name = Json::object(), .folder = folder};
    try {
        const Json stored = Json::parse(text);
        if (stored.at("key") != key || stored.at("entry").at("id") != id) return std::nullopt;
        run.version = stored.at("version");
        read_entry(stored["entry"], run);
        read_details(stored, run);
        run.curves = CurveTable(stored.at("columns").get<Lines>());
        if (stored.at("rows").is_array()) read_rows(stored, run);
    } catch (const Json::exception&) {
        return std::nullopt;
    }
    if (run.version == 1) run.shortfall = infer_shortfall(run);
    return read_arrays(run) ? std::optional(std::move(run)) : std::nullopt;
}

}  // namespace hearsay
