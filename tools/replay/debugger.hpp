#pragma once

#include <iosfwd>

#include "tools/replay/replayer.hpp"

namespace hearsay {

/// A node's named state, one line for each name. If `name` is given, prints only that value, in full.
std::string describe_node(World& world, std::uint32_t node, const std::string& name = "");

/// Steps through a replay. Going back re-executes the run from a saved state or from its start.
class Debugger {
public:
    Debugger(TraceFile& trace, Replayer& replayer, std::ostream& out);

    /// Reads commands until `quit` or the end of the input. Returns whether all were understood.
    bool run_commands(std::istream& in, bool prompts);

private:
    struct Breakpoint {
        std::string text;
        std::optional<std::uint32_t> node{};
        std::optional<EventKind> kind{};
        std::optional<std::uint32_t> round{};
        std::string metric{};
        bool is_below = false;
        double threshold = 0;
    };

    void execute(const std::string& command, const Lines& words);
    void add_breakpoint(const Lines& words);
    void run_to_breakpoint();
    void print(const Lines& words);
    void show_position();
    [[nodiscard]] bool is_hit(const Breakpoint& breakpoint, bool is_metric_due);

    TraceFile& trace_;
    Replayer& replayer_;
    std::ostream& out_;
    std::vector<Breakpoint> breakpoints_;
};

}  // namespace hearsay
