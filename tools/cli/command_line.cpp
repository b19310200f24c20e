#include <algorithm>
#include <iostream>
#include <map>

#include <fcntl.h>
#include <unistd.h>
#include <CLI/CLI.hpp>

#include "sim/config/limits.hpp"
#include "sim/config/suggest.hpp"
#include "sim/numeric/hash.hpp"
#include "tools/cli/commands.hpp"
#include "tools/cli/program.hpp"
#include "tools/replay/replayer.hpp"

namespace hearsay {
namespace {

int report_error(std::string_view message, int status) {
    std::fflush(stdout);
    print_stderr("hearsay: {}\n", message);
    return status;
}

/// Otherwise a result file could get a closed stream's descriptor and receive its text. Writes still fail.
void occupy_closed_streams() {
    for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
        if (fcntl(stream, F_GETFD) == -1) open("/dev/null", O_RDONLY);
    }
}

int with_output_checked(int status) {
    const bool is_written = std::cout.flush().good() && std::fflush(stdout) == 0 && std::ferror(stdout) == 0;
    return is_written ? status : report_error("standard output cannot be written", kBadInput);
}

void require_command(const CLI::App& app, const std::string& word) {
    Lines names;
    for (const CLI::App* command : app.get_subcommands({})) names.push_back(command->get_name());
    if (!word.starts_with('-') && std::ranges::count(names, word) == 0)
        throw InputError(fmt::format("unknown command \"{}\". {}", word, suggest(word, names)));
}

/// Replaces the library's type names in the help, such as "UINT:INT in [1 - 4096]", with what the user types.
void name_option_values(CLI::App& command) {
    const std::map<std::string, std::string> names{{"--checkpoint-every", "SECONDS"},
                                                   {"--data", "DIR"},
                                                   {"--from", "URL"},
                                                   {"--import", "MODULE"},
                                                   {"--junit", "FILE"},
                                                   {"--out", "PATH"},
                                                   {"--set", "KEY=VALUE"},
                                                   {"--shard", "K/N"},
                                                   {"--until", "TIME"}};
    for (CLI::Option* option : command.get_options()) {
        const std::string type = option->get_type_name();
        if (const auto name = names.find(option->get_name()); name != names.end()) {
            option->option_text(name->second);
        } else if (type.starts_with("UINT") || type.starts_with("INT") || type.starts_with("FLOAT")) {
            option->option_text("N");
        }
    }
    for (CLI::App* inner : command.get_subcommands({})) name_option_values(*inner);
}

}  // namespace

void import_module(const CliContext& cli, const std::string& module, const std::string& folder) {
    if (!cli.import) {
        throw InputError(
            fmt::format("{}: this program has no Python support: use the hearsay command that `pip install` provides, "
                        "or `python -m hearsay`",
                        folder.empty() ? "--import" : folder));
    }
    cli.import(module, folder);
}

void add_import_option(CLI::App& command, CliContext& cli) {
    const auto import = [&cli](const Lines& modules) {
        for (const std::string& module : modules) import_module(cli, module);
    };
    command.add_option_function<Lines>("--import", import, "Load your own components from a Python file or module")
        ->allow_extra_args(false);
}

void add_threads_option(CLI::App& command, unsigned& threads) {
    command.add_option("--threads", threads, "The number of threads; by default one for each processor")
        ->check(CLI::Range(1, 4096));
}

void add_usage_examples(CLI::App& command, const Lines& examples) {
    std::string text = examples.size() == 1 ? "Example:\n" : "Examples:\n";
    for (const std::string& example : examples) text += "  " + example + "\n";
    command.footer(text + "\n" + command.get_footer());
}

int run_command_line(Lines arguments, CliContext cli) {
    occupy_closed_streams();
    CLI::App app(
        "A discrete-event simulator for distributed learning, coded caching and other protocols over imperfect "
        "networks.",
        "hearsay");
    app.set_version_flag("--version", "hearsay " + program_version());
    app.require_subcommand(1);
    app.footer(
        "Exit status: 0 success; 1 a failed expectation, differing traces, or a run that diverged or stalled; 2 bad "
        "input.");
    add_study_commands(app, cli);
    add_bundle_commands(app, cli);
    add_trace_commands(app, cli);
    add_catalog_commands(app, cli);
    add_example_command(app);
    add_fetch_command(app);
    // Added last, since a command inherits the footer that its parent has when the command is created.
    add_usage_examples(app, {"hearsay example first", "hearsay run first.json", "hearsay run --help"});
    name_option_values(app);
    try {
        if (arguments.empty()) return report_error("expected a command.\n" + app.help(), kBadInput);
        require_command(app, arguments[0]);
        kernels();  // a mistake in HEARSAY_SIMD is reported first
        std::ranges::reverse(arguments);
        app.parse(arguments);
    } catch (const CLI::ParseError& error) {
        return app.exit(error) == 0 ? with_output_checked(0) : kBadInput;
    } catch (const Mismatch& mismatch) {
        std::puts(mismatch.what());
        return with_output_checked(kFailed);
    } catch (const Interrupted&) {
        return report_error("interrupted. Finished runs are kept: repeat the command to do the remaining runs.",
                            kInterrupted);
    } catch (const std::bad_alloc&) {
        return report_error("out of memory: make the scenario smaller, or lower --threads", kBadInput);
    } catch (const InputError& error) {
        return report_error(error.what(), kBadInput);
    } catch (const std::system_error& error) {
        return report_error(error.what(), kBadInput);
    } catch (const Json::exception& error) {
        return report_error(
            fmt::format("a stored result or trace is damaged ({}): delete it and run again", error.what()), kBadInput);
    }
    return with_output_checked(cli.status);
}

int run_program(int argc, const char* const* argv, const std::function<void(Registry&)>& add_components) {
    Lab lab;
    if (add_components) {
        add_components(lab.registry);
        lab.program_hash = hex(hash_text(read_file("/proc/self/exe", limits::kFileBytes)));
    }
    return run_command_line(Lines(argv + 1, argv + argc), {lab});
}

}  // namespace hearsay
