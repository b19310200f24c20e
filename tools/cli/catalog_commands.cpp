#include <algorithm>

#include <fmt/ranges.h>
#include <CLI/CLI.hpp>
#include <boost/algorithm/string/replace.hpp>

#include "sim/config/resolve.hpp"
#include "sim/config/suggest.hpp"
#include "tools/cli/commands.hpp"

namespace hearsay {
namespace {

/// A key with its path, what it takes, its default and its meaning.
using KeyRow = std::array<std::string, 4>;

/// Maps the nested keys of a shared parameter to the first component that listed them.
using FirstListed = std::map<std::vector<KeyRow>, std::string>;

std::vector<KeyRow> list_keys(const Parameters& parameters, const std::string& prefix, const std::string& owner,
                              FirstListed& first_listed) {
    constexpr std::size_t kWorthReferring = 10;
    std::vector<KeyRow> rows;
    for (const Parameter& parameter : parameters) {
        std::string fallback = parameter.fallback.empty() ? "required" : parameter.fallback;
        if (parameter.fallback == kOptional || parameter.fallback == "{}") fallback = "optional";
        rows.push_back({prefix + parameter.name, describe(parameter.type), fallback, parameter.description});
        const bool is_list = parameter.type.form == Type::Form::list;
        const std::vector<KeyRow> within =
            list_keys((is_list ? parameter.type.parts[0] : parameter.type).fields,
                      prefix + parameter.name + (is_list ? "[]." : "."), owner, first_listed);
        const std::string& first =
            within.size() < kWorthReferring ? owner : first_listed.try_emplace(within, owner).first->second;
        if (first == owner) {
            rows.insert(rows.end(), within.begin(), within.end());
        } else {
            rows.back()[3] += fmt::format(". Its keys are as for `{}`", first);
        }
    }
    return rows;
}

std::string describe_keys(const Parameters& parameters, const std::string& owner, FirstListed& first_listed,
                          bool as_markdown) {
    std::vector<KeyRow> rows = list_keys(parameters, "", owner, first_listed);
    std::string text = as_markdown && !rows.empty() ? "\n| Key | Takes | Default | Meaning |\n|---|---|---|---|\n" : "";
    for (auto& [key, takes, fallback, meaning] : rows) {
        const char* prefix = fallback == "required" || fallback == "optional" ? "" : "default ";
        if (as_markdown) boost::replace_all(meaning, "|", "\\|");
        text += as_markdown ? fmt::format("| `{}` | {} | {} | {} |\n", key, takes, fallback, meaning)
                            : fmt::format("    {}: {}; {}{}\n        {}\n", key, takes, prefix, fallback, meaning);
    }
    return text;
}

Lines sorted(Lines names) {
    std::ranges::sort(names);
    return names;
}

std::string kind_heading(const Registry& registry, const std::string& kind, bool as_markdown) {
    const auto obstacle = registry.unscriptable_kinds.find(kind);
    const std::string python = obstacle == registry.unscriptable_kinds.end()
                                   ? "You can write your own in Python."
                                   : fmt::format("You cannot write your own in Python: {}.", obstacle->second);
    return as_markdown ? fmt::format("\n## {}\n\n{}\n", kind, python) : fmt::format("\n{}\n  ({})\n", kind, python);
}

void list_components(const Registry& registry, const std::string& name, bool as_markdown) {
    Lines known{"scenario"};
    FirstListed first_listed;
    if (as_markdown)
        fmt::print(
            "# Reference\n\nThe command `hearsay list --markdown` writes this page. In the manual, "
            "`docs/reference/scenarios.md` explains how to write values.\n");
    if (name.empty() || name == "scenario")
        fmt::print("{}scenario\n{}", as_markdown ? "\n## " : "",
                   describe_keys(scenario_type().fields, "scenario", first_listed, as_markdown));
    for (const std::string& kind : sorted(registry.kinds())) {
        known.push_back(kind);
        bool has_heading = false;
        for (const std::string& each : registry.names(kind)) {
            const Component& component = *registry.find(kind, each);
            known.push_back(component.name);
            if (!name.empty() && name != kind && name != component.name) continue;
            if (!std::exchange(has_heading, true)) fmt::print("{}", kind_heading(registry, kind, as_markdown));
            fmt::print("{}", as_markdown ? fmt::format("\n### `{}`\n\n{}.\n", component.name, component.description)
                                         : fmt::format("  {}: {}\n", component.name, component.description));
            fmt::print("{}", describe_keys(component.parameters, component.name, first_listed, as_markdown));
        }
    }
    if (!name.empty() && std::ranges::count(known, name) == 0)
        throw InputError(fmt::format("there is no component or kind \"{}\". {}", name, suggest(name, known)));
}

void add_completion_cases(const CLI::App& command, const std::string& path, std::string& cases) {
    Lines words;
    for (const CLI::App* child : command.get_subcommands({})) {
        words.push_back(child->get_name());
        add_completion_cases(*child, path + child->get_name() + " ", cases);
    }
    for (const CLI::Option* option : command.get_options()) {
        for (const std::string& flag : option->get_lnames()) words.push_back("--" + flag);
    }
    cases += fmt::format("        \"{}\"*) words=\"{}\" ;;\n", path, fmt::join(words, " "));
}

std::string completion_script(const CLI::App& app, const Registry& registry) {
    Lines names = registry.kinds();
    for (const Component& component : registry.components()) names.push_back(component.name);
    std::string cases = fmt::format("        \"list \") words=\"{}\" ;;\n", fmt::join(names, " "));
    add_completion_cases(app, "", cases);
    return fmt::format(R"script(# For bash, or for zsh after `autoload bashcompinit && bashcompinit`.
_hearsay() {{
    local words word="${{COMP_WORDS[COMP_CWORD]}}"
    case "${{COMP_WORDS[*]:1:COMP_CWORD-1}} " in
{}    esac
    [[ -z "$word" && "$words" == -* ]] || COMPREPLY=($(compgen -W "$words" -- "$word"))
}}
complete -o default -F _hearsay hearsay
)script",
                       cases);
}

}  // namespace

void add_catalog_commands(CLI::App& app, CliContext& cli) {
    const auto name = std::make_shared<std::string>();
    CLI::App* list = app.add_subcommand("list", "List the components with their parameters, units and defaults");
    list->add_option("NAME", *name, "One component, one kind such as algorithm, or scenario");
    const CLI::Option* markdown = list->add_flag("--markdown")->description("Print the list as Markdown");
    add_import_option(*list, cli);
    list->callback([name, markdown, &cli] { list_components(cli.lab.registry, *name, markdown->count() > 0); });

    CLI::App* schema = app.add_subcommand("schema", "Print the JSON Schema of a scenario, for editors");
    add_import_option(*schema, cli);
    schema->callback([&cli] { fmt::print("{}\n", dump_json(json_schema(scenario_type(), cli.lab.registry), 1)); });

    app.add_subcommand("completion", "Print a script for shell completion: source <(hearsay completion)")
        ->callback([&app, &cli] { fmt::print("{}", completion_script(app, cli.lab.registry)); });
}

}  // namespace hearsay
