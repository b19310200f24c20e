#include "tools/runner/study_inputs.hpp"

#include <algorithm>

#include "sim/config/limits.hpp"
#include "sim/io/atomic_file.hpp"
#include "sim/numeric/hash.hpp"
#include "tools/scenario/text.hpp"

namespace hearsay {
namespace {

std::string path_from(const std::filesystem::path& folder, const std::string& input) {
    if (input.starts_with(kMemoryPrefix)) return "inputs/" + input.substr(kMemoryPrefix.size());
    const std::filesystem::path file(input);
    return std::filesystem::relative(file.parent_path(), std::filesystem::absolute(folder)) / file.filename();
}

bool lists_code(const Json& inputs, const std::string& name, const std::string& text) {
    if (inputs.is_null()) return false;
    if (inputs.contains("code_hashes")) return inputs["code_hashes"].value(name, "") == hex(hash_text(text));
    return std::ranges::count(inputs.at("code").get<Lines>(), name) > 0;
}

}  // namespace

void StudyInputs::add(const Run& run) {
    std::set<std::string> paths;
    for (const InputFile& file : run.context().inputs.used()) {
        const auto [known, is_new] = files_.try_emplace(file.path, file);
        if (!is_new) known->second.part = unite(known->second.part, file.part);
        paths.insert(file.path);
    }
    if (!paths.empty()) path_keys_.learn(run.resolved(), paths);
    for (const Component* used : run.context().scenario.scripted()) {
        if (std::ranges::count(scripted_, used) == 0) scripted_.push_back(used);
    }
}

std::string StudyInputs::command() const {
    std::string command = scenario_.command();
    std::set<std::string> named{""};
    for (const Component* used : scripted_) {
        if (named.insert(used->script->import_word).second)
            command += " --import " + shell_quote(used->script->import_word);
    }
    return command;
}

std::map<std::string, std::string> StudyInputs::code() const {
    std::map<std::string, std::string> files;
    for (const Component* used : scripted_) files.insert(used->script->files.begin(), used->script->files.end());
    return files;
}

Json StudyInputs::describe(const std::filesystem::path& folder) const {
    std::set<std::string> named_by_path;
    Json scenario = scenario_.as_given();
    path_keys_.change_paths(scenario, [&](const std::string&, std::string& text) {
        // A path from --set may be relative to the working directory.
        for (const std::string& meant : {text, (scenario_.folder() / text).lexically_normal().string(),
                                         (std::filesystem::current_path() / text).lexically_normal().string()}) {
            if (!files_.contains(meant)) continue;
            named_by_path.insert(meant);
            text = path_from(folder, meant);
            return;
        }
    });
    Json inputs{{"program", program_version()}, {"is_own_program", !lab_.program_hash.empty()},
                {"scenario", scenario},         {"path_keys", path_keys_.to_json()},
                {"files", Json::object()},      {"parts", Json::object()},
                {"named_data", Json::object()}, {"components", Json::array()},
                {"code", Json::array()},        {"code_hashes", Json::object()}};
    for (const auto& [path, file] : files_) {
        if (named_by_path.contains(path)) {
            inputs["files"][path_from(folder, path)] = hex(file.hash);
            if (file.part) inputs["parts"][path_from(folder, path)] = file.part->to_json();
        } else {
            inputs["named_data"][hex(file.hash)] = std::filesystem::path(path).filename();
        }
    }
    for (const Component* used : scripted_) {
        inputs["components"].push_back({{"kind", used->kind}, {"name", used->name}, {"module", used->script->module}});
        inputs["environment"] = used->script->environment;
    }
    for (const auto& [name, text] : code()) {
        inputs["code"].push_back(name);
        inputs["code_hashes"][name] = hex(hash_text(text));
    }
    return inputs;
}

std::optional<std::string> StudyInputs::find_conflicting_file(const ResultFolder& folder) const {
    for (const auto& [name, text] : code()) {
        const std::filesystem::path copy = folder.path() / "code" / name;
        if (std::error_code ignored; !std::filesystem::exists(copy, ignored)) continue;
        const std::string found = read_file(copy, limits::kFileBytes);
        if (found == text) continue;
        const std::optional<Manifest> stored = folder.read_manifest();
        if (!stored || !lists_code(stored->inputs, name, found)) return "code/" + name;
    }
    return std::nullopt;
}

void StudyInputs::store(const std::filesystem::path& folder) const {
    for (const auto& [name, text] : code()) {
        make_folder((folder / "code" / name).parent_path());
        write_file(folder / "code" / name, text);
    }
    for (const auto& [path, bytes] : lab_.store.memory) {
        const std::filesystem::path copy = folder / path_from(folder, path);
        if (!files_.contains(path) || std::filesystem::exists(copy)) continue;  // it is named by its hash
        make_folder(copy.parent_path());
        write_file(copy, bytes);
    }
}

}  // namespace hearsay
