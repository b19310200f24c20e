#include <algorithm>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "sim/config/limits.hpp"
#include "sim/config/units.hpp"
#include "sim/io/archives.hpp"
#include "sim/io/atomic_file.hpp"
#include "sim/numeric/hash.hpp"
#include "tools/bundle/bundle.hpp"
#include "tools/results/result_folder.hpp"
#include "tools/results/used_file.hpp"
#include "tools/scenario/path_keys.hpp"
#include "tools/scenario/text.hpp"

namespace hearsay {
namespace {

Manifest read_finished_study(const ResultFolder& results) {
    const auto refuse = [&](std::string_view message) {
        throw InputError(fmt::format("{}: {}", results.path().string(), message));
    };
    const std::optional<Manifest> manifest = results.read_manifest();
    if (!manifest) refuse("is not a result folder: give the folder that `hearsay run` wrote");
    if (manifest->inputs.is_null())
        refuse("was written by an older hearsay that did not store the scenario: run the study again");
    if (manifest->points.empty()) refuse("tuning has not chosen its winners: finish the study first");
    for (const Point& point : manifest->points) {
        for (std::size_t repeat = 0; repeat < point.repeats; ++repeat) {
            if (!results.read(point, repeat))
                refuse(fmt::format("the run {} is missing: finish the study first", point.run_id(repeat)));
        }
    }
    for (const Json& component : manifest->inputs.at("components")) {
        if (!component.at("module").get<std::string>().empty()) continue;
        refuse(
            fmt::format("the {} {} was not defined in a file, so its code cannot be packed: move the code to a file, "
                        "import that file, and run the study again",
                        value_text(component.at("kind")), dump_json(component.at("name"))));
    }
    return *manifest;
}

/// A data file as the bundle holds it.
struct PackedFile {
    UsedFile used;
    std::string place;                     ///< relative to the bundle's root
    std::optional<std::string> excerpt{};  ///< replaces a file that was only partly used

    [[nodiscard]] std::string hash() const { return excerpt ? hex(hash_text(*excerpt)) : used.hash; }
};

/// Lays a study out as a bundle.
class Packer {
public:
    explicit Packer(const ResultFolder& results)
        : folder_(results.path()),
          manifest_(read_finished_study(results)),
          path_keys_(PathKeys::stored_in(manifest_.inputs)) {
        std::set<std::string> taken;
        for (const UsedFile& used : UsedFile::listed_in(manifest_.inputs, folder_)) {
            if (!used.is_unchanged())
                throw InputError(used.file.string() +
                                 ": has changed since the study ran: restore it, or run the study again");
            const std::string name = used.file.filename();
            std::string place = "data/" + name;
            for (int number = 2; !taken.insert(place).second; ++number) place = fmt::format("data/{}/{}", number, name);
            data_.push_back({used, place, used.part ? std::optional(used.used_bytes()) : std::nullopt});
        }
        for (const Json& component : manifest_.inputs.at("components")) {
            const std::string module = component.at("module");
            if (std::ranges::count(modules_, module) == 0) modules_.push_back(module);
        }
    }

    void write(ZipWriter& zip, const std::string& top) const {
        const Json& inputs = manifest_.inputs;
        zip.add(top + "README.txt", read_me());
        zip.add(top + "bundle.json", dump_json(description(), 2) + "\n");
        zip.add(top + "scenario.json", dump_json(relocated(inputs.at("scenario"), ""), 2) + "\n");
        for (const PackedFile& file : data_) {
            if (file.excerpt) {
                zip.add(top + file.place, *file.excerpt);
            } else {
                zip.add_file(top + file.place, file.used.file);
            }
        }
        for (const std::string& name : inputs.at("code").get<Lines>())
            zip.add_file(fmt::format("{}code/{}", top, name), folder_ / "code" / name);
        zip.add(top + "results/study.json", manifest_text(relocated_manifest()));
        for (const std::filesystem::path& file : list_result_files(folder_, manifest_)) {
            const std::string name = top + "results/" + file.string();
            const bool is_scenario = file.filename() == "scenario.json" && *file.begin() == "runs";
            if (is_scenario) {
                zip.add(name, relocated_run(folder_ / file));
            } else {
                zip.add_file(name, folder_ / file);
            }
        }
    }

    [[nodiscard]] Lines contents() const {
        const Json& inputs = manifest_.inputs;
        Lines data;
        Lines excerpts;
        for (const PackedFile& file : data_) (file.excerpt ? excerpts : data).push_back(file.place);
        Lines named;
        for (const Json& name : inputs.at("named_data")) named.push_back(name);
        Lines lines{fmt::format("Made with hearsay {}{}.", value_text(inputs.at("program")),
                                inputs.contains("environment") ? ", " + value_text(inputs["environment"]) : "")};
        const auto list = [&](const char* title, const Lines& names) {
            if (!names.empty()) lines.push_back(fmt::format("{}: {}.", title, fmt::join(names, ", ")));
        };
        list("Code", inputs.at("code"));
        list("Data", data);
        list("Data without the columns or arrays that the study did not use", excerpts);
        list("Files that the code reads, which are not packed and must be shared separately",
             ResultFolder(folder_).script_files(manifest_));
        list("Public data that must be installed, identified by its hashes", named);
        if (inputs.at("is_own_program") == true)
            lines.emplace_back(
                "The study ran in its author's own C++ program, which is not packed: use that program to repeat it.");
        return lines;
    }

private:
    [[nodiscard]] std::string repeat_command() const {
        return modules_.empty() ? "hearsay repeat ." : "hearsay repeat . --trust-code";
    }

    /// bundle.json. Traces identify a file by its full hash, so each excerpt's hash is listed under that.
    [[nodiscard]] Json description() const {
        Json excerpts = Json::object();
        for (const PackedFile& file : data_) {
            if (file.excerpt) excerpts[file.used.hash] = file.hash();
        }
        return {{"version", kBundleVersion}, {"modules", modules_}, {"excerpts", excerpts}};
    }

    [[nodiscard]] std::string read_me() const {
        std::string text = value_text(manifest_.study.at("name")) + "\n\n";
        text +=
            "The results are in results/report.html. To run the study again and compare the results, run this command "
            "in this folder:\n\n";
        text += "    " + repeat_command() + "\n\n";
        if (!modules_.empty())
            text +=
                "The command runs the Python code in code/, so read that code first. It needs the hearsay command of "
                "the Python package.\n";
        for (const std::string& line : contents()) text += line + "\n";
        return text;
    }

    /// Points each path to the bundle's copy. `way_up` leads from the scenario's folder to the bundle's root.
    [[nodiscard]] Json relocated(Json scenario, const std::string& way_up) const {
        path_keys_.change_paths(scenario, [&](const std::string&, std::string& path) {
            const auto file =
                std::ranges::find(data_, path, [](const PackedFile& each) { return each.used.listed_path; });
            if (file != data_.end()) path = way_up + file->place;
        });
        return scenario;
    }

    [[nodiscard]] Manifest relocated_manifest() const {
        Manifest moved = manifest_;
        moved.command = repeat_command();
        moved.inputs["scenario"] = relocated(moved.inputs["scenario"], "../");
        moved.inputs["files"] = Json::object();
        moved.inputs["parts"] = Json::object();
        for (const PackedFile& file : data_) moved.inputs["files"]["../" + file.place] = file.hash();
        return moved;
    }

    /// A run's resolved scenario, whose paths are absolute.
    [[nodiscard]] std::string relocated_run(const std::string& file) const {
        Json resolved = parse_json(read_file(file, limits::kFileBytes), file);
        path_keys_.change_paths(resolved, [&](const std::string&, std::string& path) {
            if (path.starts_with(kMemoryPrefix)) path = "inputs/" + path.substr(kMemoryPrefix.size());
            std::error_code ignored;
            for (const PackedFile& packed : data_) {
                if (path.starts_with('/') && std::filesystem::equivalent(path, packed.used.file, ignored))
                    path = packed.used.listed_path;
            }
        });
        return dump_json(relocated(resolved, "../../../"), 2) + "\n";
    }

    std::filesystem::path folder_;
    Manifest manifest_;
    PathKeys path_keys_;
    std::vector<PackedFile> data_;
    Lines modules_;
};

}  // namespace

Lines write_bundle(const ResultFolder& results, const std::filesystem::path& zip, bool force) {
    const Packer packer(results);
    const auto refuse = [&] {
        throw InputError(zip.string() + ": already exists: choose another --out, or add --force");
    };
    if (!force && std::filesystem::exists(zip)) refuse();
    AtomicFile file(zip);
    ZipWriter writer([&](std::string_view bytes) { file.write(bytes); });
    packer.write(writer, slug(zip.stem().string()) + "/");
    writer.finish();
    if (force) file.commit();
    if (!force && !file.commit_if_new()) refuse();
    return packer.contents();
}

}  // namespace hearsay
