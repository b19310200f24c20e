#include <iostream>

#include <unistd.h>
#include <CLI/CLI.hpp>

#include "sim/config/units.hpp"
#include "sim/io/atomic_file.hpp"
#include "tools/cli/commands.hpp"
#include "tools/replay/debugger.hpp"
#include "tools/replay/event_text.hpp"
#include "tools/replay/message_fates.hpp"
#include "tools/replay/trace_diff.hpp"
#include "tools/replay/trace_export.hpp"
#include "tools/scenario/text.hpp"

namespace hearsay {
namespace {

struct TraceArguments {
    std::string path;
    std::string other;
    std::string times;
    std::string rounds;
    std::string events;
    std::vector<std::uint32_t> nodes;
    Lines kinds;
    std::optional<std::uint64_t> limit;
    std::optional<std::uint64_t> event;
    std::string until;
    std::string format;
    std::string out;
    std::size_t depth = 20;
    std::size_t context = 3;
    std::optional<double> tolerance;
    std::optional<bool> delays;
    bool payloads = false;
    bool timing = false;
    bool interactive = false;
    bool force = false;
};

std::optional<std::uint64_t> parse_count(std::string_view text) {
    const std::optional<double> value = parse_decimal(text);
    if (!value || !(*value >= 0 && *value < 1e18) || *value != std::trunc(*value)) return std::nullopt;
    return static_cast<std::uint64_t>(*value);
}

/// Parses "A", "A..B", "A.." or "..B". An omitted end keeps its value.
template <class Value>
void read_range(const char* option, const std::string& text, std::optional<Value> (*parse)(std::string_view),
                const char* example, std::pair<Value, Value>& range) {
    const std::size_t dots = text.find("..");
    const auto read_end = [&](const std::string& end, Value& value) {
        const std::optional<Value> parsed = end.empty() ? value : parse(end);
        if (!parsed)
            throw InputError(fmt::format("{} {}: expected one value or a range, such as {}", option, text, example));
        value = *parsed;
    };
    read_end(text.substr(0, dots), range.first);
    read_end(dots == std::string::npos ? text : text.substr(dots + 2), range.second);
}

EventFilter filter_of(const TraceArguments& given) {
    EventFilter filter{.nodes = given.nodes};
    read_range("--time", given.times, parse_time, "1s..1.5s", filter.times);
    read_range("--round", given.rounds, parse_count, "10..20", filter.rounds);
    read_range("--event", given.events, parse_count, "100..200", filter.events);
    for (const std::string& kind : given.kinds) filter.kinds.push_back(parse_event_kind(kind));
    filter.limit = given.limit.value_or(filter.limit);
    return filter;
}

void warn_if_cut_off(TraceFile& trace) {
    if (const auto loss = trace.reader().loss()) print_stderr("warning: {}\n", *loss);
}

int show_command(const TraceArguments& given, CliContext& cli) {
    TraceFile trace(given.path);
    warn_if_cut_off(trace);
    const EventFilter filter = filter_of(given);
    const std::vector<EventRecord> causes =
        given.event ? trace.causes(*given.event, given.depth) : std::vector<EventRecord>();
    std::optional<MessageFates> fates;
    if (given.delays.value_or(false))
        fates.emplace(trace, cli.lab,
                      causes.empty() ? filter : EventFilter{.events = {causes.back().number, causes[0].number}});
    const auto print = [&](const EventRecord& event, const Payload* payload = nullptr) {
        fmt::print("{}\n", describe_event(event));
        if (const MessageFate* fate = fates ? fates->find(event.number) : nullptr)
            fmt::print("{:12}{}\n", "", terminal_text(fate->describe()));
        if (payload != nullptr) fmt::print("{:12}{}\n", "", describe_payload(*payload));
    };
    fmt::print("{}\n", kEventHeader);
    for (const EventRecord& cause : causes) print(cause);
    if (causes.empty()) scan_events(trace, cli.lab, filter, given.payloads, print);
    warn(trace.warnings_about(filter));
    return 0;
}

int diff_command(const TraceArguments& given, CliContext& cli) {
    if (given.tolerance && !(*given.tolerance >= 0 && std::isfinite(*given.tolerance)))
        throw InputError(
            fmt::format("--tolerance {}: expected a number that is 0 or more, such as 1e-6", *given.tolerance));
    TraceFile a(given.path);
    TraceFile b(given.other);
    warn_if_cut_off(a);
    warn_if_cut_off(b);
    const auto [difference, deviation] = compare_traces(a, b, cli.lab, {!given.timing, given.tolerance, given.context});
    if (!difference && (a.ending().is_null() || b.ending().is_null())) {
        fmt::print("The first {} events agree, but a trace is cut off there, so the runs may differ.\n",
                   a.reader().events());
        return kFailed;
    }
    std::string manner = given.timing ? ", in timing and order" : "";
    if (given.tolerance) manner = fmt::format(", within the tolerance; the largest deviation is {:.3g}", deviation);
    fmt::print("{}",
               difference.value_or(fmt::format("The traces match in all {} events{}.\n", a.reader().events(), manner)));
    return difference ? kFailed : 0;
}

int export_command(const TraceArguments& given, CliContext& cli) {
    TraceFile trace(given.path);
    warn_if_cut_off(trace);
    const std::string format = !given.format.empty()          ? given.format
                               : given.out.ends_with(".html") ? "html"
                               : given.out.ends_with(".json") ? "perfetto"
                                                              : "jsonl";
    if (!given.force && std::filesystem::exists(given.out))
        throw InputError(given.out + ": already exists: choose another --out, or add --force");
    std::optional<AtomicFile> file;
    if (!given.out.empty()) file.emplace(given.out);
    const TextSink write = [&](std::string_view text) {
        if (file) {
            file->write(text);
        } else {
            fmt::print("{}", text);
        }
    };
    const EventFilter filter = format == "perfetto" ? trace.overlapping(filter_of(given)) : filter_of(given);
    const ExportOptions options{given.payloads, given.delays.value_or(format == "html")};
    if (format == "jsonl") export_lines(trace, cli.lab, filter, options, write);
    if (format == "perfetto") export_perfetto(trace, cli.lab, filter, options, write);
    warn(format == "html" ? export_timeline(trace, cli.lab, filter, options, write) : trace.warnings_about(filter));
    if (file) file->commit();
    return 0;
}

/// The requested nodes; otherwise the node that caused a failure, or the first few if the replay stopped early.
std::vector<std::uint32_t> nodes_to_show(const TraceArguments& given, Replayer& replayer) {
    constexpr std::size_t kShownNodes = 8;
    const Simulator& kernel = replayer.world().simulator();
    if (!given.nodes.empty()) return given.nodes;
    if (kernel.outcome() && kernel.outcome()->culprit != NodeId::none) return {index(kernel.outcome()->culprit)};
    if (!given.event && given.until.empty()) return {};
    if (kernel.agents().size() > kShownNodes && replayer.position() > 0) return {index(replayer.last_event().node)};
    std::vector<std::uint32_t> nodes(std::min(kernel.agents().size(), kShownNodes));
    std::iota(nodes.begin(), nodes.end(), 0U);
    return nodes;
}

int replay_command(const TraceArguments& given, CliContext& cli) {
    const std::optional<Time> until = given.until.empty() ? Time::never() : parse_time(given.until);
    if (!until) throw InputError(fmt::format("--until {}: expected a time such as 2.5s", given.until));
    TraceFile trace(given.path);
    warn_if_cut_off(trace);
    Replayer replayer(trace, cli.lab);
    for (const std::uint32_t node : given.nodes) describe_node(replayer.world(), node);
    if (given.event || !given.until.empty() || !given.interactive)
        replayer.run_to(given.event.value_or(~std::uint64_t{0}), *until);
    if (given.interactive) {
        const bool is_terminal = isatty(STDIN_FILENO) != 0;
        return Debugger(trace, replayer, std::cout).run_commands(std::cin, is_terminal) || is_terminal ? 0 : kBadInput;
    }
    if (replayer.has_ended()) replayer.verify_ending();
    const std::optional<Outcome>& outcome = replayer.world().simulator().outcome();
    if (replayer.has_ended() && trace.ending().is_null() && given.event != replayer.position()) {
        fmt::print("Replayed {0} of {0} events that remain in the trace.\n", replayer.position());
        replayer.require_whole_trace();
    }
    fmt::print("Replayed {} of {} events, and all match{}.\n", replayer.position(), trace.reader().events(),
               outcome ? "; the fingerprint is " + trace.ending().value("fingerprint", "unknown") : "");
    const bool has_failed = outcome && outcome->status != Status::ok;
    if (has_failed) fmt::print("The run {}: {}\n", name(outcome->status), outcome->reason);
    const std::vector<std::uint32_t> nodes = nodes_to_show(given, replayer);
    if (!nodes.empty() && replayer.position() > 0)
        fmt::print("{}\n{}\n", kEventHeader, describe_event(replayer.last_event()));
    for (const std::uint32_t node : nodes) fmt::print("{}", describe_node(replayer.world(), node));
    return has_failed ? kFailed : 0;
}

}  // namespace

void add_trace_commands(CLI::App& app, CliContext& cli) {
    const auto given = std::make_shared<TraceArguments>();
    const auto add = [&](CLI::App& parent, const char* name, const char* description,
                         int (*action)(const TraceArguments&, CliContext&)) {
        CLI::App* command = parent.add_subcommand(name, description)->callback([given, action, &cli] {
            cli.status = action(*given, cli);
        });
        command->add_option("TRACE", given->path, "An events.trace file")->required();
        command->add_option("--data", cli.lab.store.other_folder,
                            "The folder that contains the run's input files, if they have moved");
        add_import_option(*command, cli);
        if (action == diff_command) return command;
        command->add_option("--node", given->nodes, "Show only these nodes, such as 3,4")
            ->delimiter(',')
            ->allow_extra_args(false);
        return command;
    };
    const auto add_filters = [&](CLI::App* command) {
        command->add_option("--time", given->times, "Select a time or a range of times, such as 1s..1.5s");
        command->add_option("--round", given->rounds, "Select a round or a range of rounds, such as 10..20");
        command->add_option("--event", given->events, "Select an event number or a range of them, such as 100..200");
        command->add_option("--kind", given->kinds, "Select only these kinds of event, such as erasure,drop")
            ->delimiter(',')
            ->allow_extra_args(false);
        command->add_option("--limit", given->limit,
                            "The maximum number of events; one million by default for a timeline page");
        command->add_flag("--payloads", given->payloads,
                          "Include the values in messages. If they were not recorded, the run is executed again");
        command->add_flag_function(
            "--delays,!--no-delays", [given](std::int64_t count) { given->delays = count > 0; },
            "Break down each message's delay and mark late messages. This executes the run again; on by default for a "
            "timeline page");
        return command;
    };

    CLI::App* replay =
        add(app, "replay", "Rerun a recorded run and verify each event against its trace", replay_command);
    add_usage_examples(*replay, {"hearsay replay events.trace --until 2.5s --node 3"});
    replay->add_option("--until", given->until, "Stop at this simulated time, and print the state");
    replay->add_option("--event", given->event, "Stop after this event, and print the state");
    replay->add_flag("--interactive", given->interactive,
                     "Start a debugger that reads commands from a terminal or a pipe");

    CLI::App* trace = app.add_subcommand("trace", "Show, compare or export traces")->require_subcommand(1);
    CLI::App* show = add_filters(add(*trace, "show", "Print the events of a trace", show_command));
    add_usage_examples(*show, {"hearsay trace show events.trace --node 3 --round 10..20"});
    show->add_option("--why", given->event, "Print the chain of events that caused this event");
    show->add_option("--depth", given->depth, "The maximum length of the chain of causes; 20 by default");

    CLI::App* diff = add(*trace, "diff", "Find the first event at which two traces differ", diff_command);
    add_usage_examples(*diff, {"hearsay trace diff a/events.trace b/events.trace"});
    diff->add_option("OTHER", given->other, "The second trace")->required();
    CLI::Option* timing =
        diff->add_flag("--timing", given->timing, "Compare only timing and order, and ignore payloads");
    diff->add_option("--tolerance", given->tolerance,
                     "The allowed difference between values: absolute, or relative for values larger than 1")
        ->excludes(timing);
    diff->add_option("--context", given->context,
                     "The number of events to show before and after the difference; 3 by default");

    CLI::App* output = add_filters(add(
        *trace, "export", "Export a trace as JSON Lines, a Perfetto trace or an HTML timeline page", export_command));
    add_usage_examples(*output, {"hearsay trace export events.trace --time 1s..1.5s --out timeline.html"});
    output
        ->add_option("--format", given->format,
                     "The output format; by default html for --out X.html, perfetto for X.json, and otherwise jsonl")
        ->check(CLI::IsMember({"jsonl", "perfetto", "html"}));
    output->add_option("--out", given->out, "The file to write; standard output by default");
    output->add_flag("--force", given->force, "Overwrite the output file if it exists");
}

}  // namespace hearsay
