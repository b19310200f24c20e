#pragma once

#include <chrono>
#include <cstdio>
#include <functional>
#include <string>

#include <fmt/format.h>

#include "tools/runner/study.hpp"
#include "tools/scenario/catalog.hpp"
#include "tools/scenario/text.hpp"

namespace CLI {  // NOLINT(readability-identifier-naming): the library's name
class App;
}

namespace hearsay {

constexpr int kFailed = 1;
constexpr int kBadInput = 2;
constexpr int kInterrupted = 130;

/// Prints to standard error. If that cannot be written there is nobody left to tell, and the work goes on.
template <class... Arguments>
void tell(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
    std::fputs(fmt::format(format, std::forward<Arguments>(arguments)...).c_str(), stderr);
}

inline void warn(const Lines& warnings) {
    for (const std::string& warning : warnings) tell("warning: {}\n", terminal_text(warning));
}

/// What the commands share. Each command's callback sets `status`.
struct Shell {
    Lab& lab;
    /// Loads the user's code; empty unless the program is the Python package's.
    std::function<void(const std::string& module, const std::string& folder)> import{};
    int status = 0;
};

void add_study_commands(CLI::App& app, Shell& shell);
void add_bundle_commands(CLI::App& app, Shell& shell);
void add_trace_commands(CLI::App& app, Shell& shell);
void add_catalog_commands(CLI::App& app, Shell& shell);
void add_example_command(CLI::App& app);
void add_fetch_command(CLI::App& app);

/// Loads a file or a module, from a bundle's `folder` if that is given. Fails if the program has no Python.
void import_module(const Shell& shell, const std::string& module, const std::string& folder = "");
/// The option `--import`.
void add_import_option(CLI::App& command, Shell& shell);

/// The whole command line. `arguments` leaves out the program's name. Returns the exit status.
int run_command_line(Lines arguments, Shell shell);

/// Draws on standard error if that is a terminal, and erases itself.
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
    /// While it lives, those signals stop the study in good order.
    struct SignalGuard {
        SignalGuard();
        SignalGuard(const SignalGuard&) = delete;
        SignalGuard& operator=(const SignalGuard&) = delete;
        ~SignalGuard();
        void (*on_interrupt)(int);
        void (*on_terminate)(int);
    };

    SignalGuard guard_;
    Clock::time_point start_ = Clock::now();
    Clock::time_point drawn_ = start_;
    bool is_shown_ = false;
};

}  // namespace hearsay
