#include <algorithm>

#include <CLI/CLI.hpp>

#include "sim/config/limits.hpp"
#include "sim/config/suggest.hpp"
#include "sim/io/atomic_file.hpp"
#include "tools/cli/commands.hpp"
#include "tools/scenario/embedded.hpp"

namespace hearsay {
namespace {

constexpr std::string_view kShippedFolder = "scenarios/";

struct ExampleArguments {
    std::string name;
    std::string out = ".";
};

/// As in "tutorial/first".
Lines example_names() {
    Lines names;
    for (const auto& [path, bytes] : embedded_files()) {
        if (path.starts_with(kShippedFolder) && path.ends_with(".json"))
            names.push_back(std::filesystem::path(path.substr(kShippedFolder.size())).replace_extension());
    }
    return names;
}

std::string path_of(const std::string& example) { return fmt::format("{}{}.json", kShippedFolder, example); }
Json scenario_of(const std::string& example) { return parse_json(embedded_file(path_of(example)), example); }

std::set<std::string> strings_in(const Json& scenario) {
    std::set<std::string> strings;
    for (const Json& value : scenario.flatten()) {
        if (value.is_string()) strings.insert(value.get<std::string>());
    }
    return strings;
}

/// Empty if it needs no download.
std::string data_set_of(const std::string& example) {
    const std::set<std::string> strings = strings_in(scenario_of(example));
    for (const char* set : {"fashion_mnist", "mnist", "cifar10"}) {
        if (strings.contains(set)) return set;
    }
    return "";
}

void list_examples() {
    for (const std::string& name : example_names()) {
        const std::string description = scenario_of(name).value("description", "");
        const std::string set = data_set_of(name);
        const std::size_t full_stop = description.find(". ");
        fmt::print("{}{}\n", name, set.empty() ? "" : " (needs " + set + ")");
        for (const std::string& line : wrapped(description.substr(0, std::min(full_stop, description.size()) + 1), 96))
            fmt::print("    {}\n", line);
    }
    fmt::print("\nTo copy an example to the current folder: hearsay example first\n");
}

/// The scenario and the shipped files that it names, by their paths from its folder.
std::map<std::string, std::string_view> files_of(const std::string& example) {
    const std::filesystem::path scenario = path_of(example);
    std::set<std::string> named = strings_in(scenario_of(example));
    named.insert(scenario.filename());
    std::map<std::string, std::string_view> files;
    for (const auto& [path, bytes] : embedded_files()) {
        const std::filesystem::path from_folder =
            std::filesystem::path(path).lexically_relative(scenario.parent_path());
        if (named.contains(from_folder) || (from_folder.has_parent_path() && named.contains(from_folder.parent_path())))
            files[from_folder] = bytes;
    }
    return files;
}

void copy_example(const ExampleArguments& given) {
    const Lines names = example_names();
    const std::string wanted = given.name.ends_with(".json") ? given.name.substr(0, given.name.size() - 5) : given.name;
    const auto example =
        std::ranges::find_if(names, [&](const std::string& name) { return ("/" + name).ends_with("/" + wanted); });
    if (example == names.end()) {
        Lines short_names;
        for (const std::string& name : names) short_names.push_back(std::filesystem::path(name).filename());
        throw InputError(fmt::format("there is no example \"{:.80}\". {}", wanted, suggest(wanted, short_names)));
    }

    const std::filesystem::path folder = given.out;
    const auto files = files_of(*example);
    for (const auto& [name, bytes] : files) {
        if (std::filesystem::exists(folder / name) && read_file(folder / name, limits::kFileBytes) != bytes)
            throw InputError((folder / name).string() +
                             ": already exists with different contents: move it, or choose another folder with --out");
    }
    for (const auto& [name, bytes] : files) {
        make_folder((folder / name).parent_path());
        write_file(folder / name, bytes);
        fmt::print("Wrote {}\n", (folder / name).lexically_normal().string());
    }
    if (const std::string set = data_set_of(*example); !set.empty())
        fmt::print("Download its data set (needed only once): hearsay fetch {}\n", set);
    const std::filesystem::path scenario = folder / std::filesystem::path(path_of(*example)).filename();
    fmt::print("Run it: hearsay run {}\n", shell_quote(scenario.lexically_normal().string()));
}

}  // namespace

void add_example_command(CLI::App& app) {
    const auto given = std::make_shared<ExampleArguments>();
    CLI::App* command = app.add_subcommand("example", "List the example scenarios, or copy one to a folder");
    add_usage_examples(*command, {"hearsay example", "hearsay example first"});
    command->add_option("NAME", given->name, "The example to copy, such as first");
    command->add_option("--out", given->out, "The folder to copy it to; the current folder by default");
    command->callback([given] {
        if (given->name.empty()) {
            list_examples();
        } else {
            copy_example(*given);
        }
    });
}

}  // namespace hearsay
