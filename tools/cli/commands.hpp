#pragma once

#include <chrono>
#include <cstdio>
#include <functional>
#include <string>

#include <fmt/format.h>

#include "tools/audit/audit.hpp"
#include "tools/runner/study.hpp"
#include "tools/scenario/catalog.hpp"
#include "tools/scenario/text.hpp"

namespace CLI {  // NOLINT(readability-identifier-naming): the library's name
class App;
class Option;
}  // namespace CLI

namespace hearsay {

constexpr int kFailed = 1;
constexpr int kBadInput = 2;
constexpr int kInterrupted = 130;

/// Prints to standard error. Write errors are ignored, since they cannot be reported anywhere.
template <class... Arguments>
void print_stderr(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
    std::fputs(fmt::format(format, std::forward<Arguments>(arguments)...).c_str(), stderr);
}

inline void warn(const Lines& warnings) {
    for (const std::string& warning : warnings) print_stderr("warning: {}\n", terminal_text(warning));
}

/// What the commands share. Each command's callback sets `status`.
struct CliContext {
    Lab& lab;
    /// Loads the user's code; empty unless the program is the Python package's.
    std::function<void(const std::string& module, const std::string& folder)> import{};
    int status = 0;
};

void add_study_commands(CLI::App& app, CliContext& cli);
void add_bundle_commands(CLI::App& app, CliContext& cli);
void add_trace_commands(CLI::App& app, CliContext& cli);
void add_catalog_commands(CLI::App& app, CliContext& cli);
void add_example_command(CLI::App& app);
void add_fetch_command(CLI::App& app);

/// Loads a file or a module, from a bundle's `folder` if that is given. Fails if the program has no Python.
void import_module(const CliContext& cli, const std::string& module, const std::string& folder = "");
/// Adds the option `--import`.
void add_import_option(CLI::App& command, CliContext& cli);
void add_threads_option(CLI::App& command, unsigned& threads);
/// Shows these command lines in the help, above the footer that the command already has.
void add_usage_examples(CLI::App& command, const Lines& examples);

/// The whole command line. `arguments` leaves out the program's name. Returns the exit status.
int run_command_line(Lines arguments, CliContext cli);

/// Draws on standard error if that is a terminal, and erases itself. While it exists, it handles SIGINT and SIGTERM.
class ProgressBar {
public:
    /// After a signal the process ends within a second, unless it `saves_first`.
    explicit ProgressBar(bool saves_first = false);
    ProgressBar(const ProgressBar&) = delete;
    ProgressBar& operator=(const ProgressBar&) = delete;
    ~ProgressBar();

    /// Throws Interrupted after Ctrl-C or SIGTERM.
    void operator()(const Progress& progress);

private:
    using Clock = std::chrono::steady_clock;

    void (*previous_on_interrupt_)(int);
    void (*previous_on_terminate_)(int);
    Clock::time_point start_ = Clock::now();
    Clock::time_point drawn_ = start_;
    bool is_shown_ = false;
};

/// A query without a scenario: the epsilon of some releases on Poisson samples, or the noise that they need.
struct AccountantQuery {
    std::optional<double> multiplier;
    std::optional<double> epsilon;
    std::optional<double> rate;
    std::optional<double> steps;
    double delta = 1e-5;
    std::string adjacency = "replace";
    std::string mechanism = "gaussian";
};

/// Adds the query's options, which exclude the scenario argument.
void add_accountant_options(CLI::App& command, CLI::Option& scenario, AccountantQuery& query);
int answer_accountant_query(const AccountantQuery& query, bool as_json);

/// Audits each private variant, and prints the findings. Returns the exit status.
int audit_scenario(const Scenario& scenario, Lab& lab, const AuditOptions& options, bool as_json);

}  // namespace hearsay
