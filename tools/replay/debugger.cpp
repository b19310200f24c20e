#include "tools/replay/debugger.hpp"

#include <algorithm>
#include <iterator>
#include <sstream>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <boost/algorithm/string/replace.hpp>

#include "sim/config/suggest.hpp"
#include "sim/config/units.hpp"
#include "tools/replay/event_text.hpp"
#include "tools/scenario/text.hpp"

namespace hearsay {
namespace {

constexpr const char* kDebuggerHelp = R"(step [N], back [N]    go N events forward or back
goto EVENT|TIME       go to an event number, or a time such as 2.5s
continue              run to a breakpoint or the end
break CONDITIONS      stop when all conditions are true: node N, kind KIND, round N, METRIC < X, METRIC > X
delete                remove all breakpoints
print [NODE] [NAME]   print a node's state; by default the node of the current event
payload               print the values in the current event's message
metrics               print the current metrics
why [EVENT]           print the chain of events that caused an event
quit
)";

std::uint64_t integer_argument(const Lines& words, std::size_t at, std::optional<std::uint64_t> fallback = {}) {
    if (at >= words.size() && fallback) return *fallback;
    const std::optional<double> value = at < words.size() ? parse_decimal(words[at]) : std::nullopt;
    if (!value || *value < 0 || *value > 1e15 || *value != std::trunc(*value))
        throw InputError("expected a whole number" + (at < words.size() ? ", found " + words[at] : ""));
    return static_cast<std::uint64_t>(*value);
}

/// The norm, or the first element that is not finite.
std::string describe_norm(const Numbers& values) {
    const auto odd = std::ranges::find_if_not(values, [](double element) { return std::isfinite(element); });
    if (odd != values.end()) return fmt::format("not finite at index {}", odd - values.begin());
    return fmt::format("norm {:.6g}", std::sqrt(std::inner_product(values.begin(), values.end(), values.begin(), 0.0)));
}

}  // namespace

std::string describe_node(World& world, std::uint32_t node, const std::string& name) {
    const std::vector<Agent*>& agents = world.simulator().agents();
    if (node >= agents.size())
        throw InputError(fmt::format("there is no node {}: expected 0 to {}", node, agents.size() - 1));
    const NamedValues state = agents[node]->state();
    std::string text;
    Lines names;
    for (const auto& [key, value] : state) {
        names.push_back(key);
        const auto* values = std::get_if<Numbers>(&value);
        if (key == name && values != nullptr)
            return fmt::format("node {} {} = [{}]\n", node, key, fmt::join(*values, ", "));
        if (key == name) return fmt::format("node {} {} = {}\n", node, key, measured_text(value));
        text += fmt::format("  {} = {}", key, measured_text(value));
        if (values != nullptr && values->size() > 1) text += ", " + describe_norm(*values);
        text += '\n';
    }
    if (!name.empty())
        throw InputError(fmt::format("node {} has no state \"{}\". {}", node, name, suggest(name, names)));
    return fmt::format("node {}\n{}", node, text);
}

Debugger::Debugger(TraceFile& trace, Replayer& replayer, std::ostream& out)
    : trace_(trace), replayer_(replayer), out_(out) {
    replayer_.keep_checkpoints();
}

bool Debugger::run_commands(std::istream& in, bool prompts) {
    bool understood = true;
    show_position();
    for (std::string line; out_ << (prompts ? "(hearsay) " : "") << std::flush, std::getline(in, line);) {
        boost::replace_all(line, "<", " < ");
        boost::replace_all(line, ">", " > ");
        std::istringstream spaced(line);
        Lines words{std::istream_iterator<std::string>(spaced), {}};
        if (words.empty() || words[0].starts_with('#')) continue;
        const Lines commands{"step",  "break",   "back",    "goto", "continue", "delete",
                             "print", "payload", "metrics", "why",  "help",     "quit"};
        const auto command =
            std::ranges::find_if(commands, [&](const std::string& name) { return name.starts_with(words[0]); });
        if (command != commands.end() && *command == "quit") break;
        try {
            if (command == commands.end())
                throw InputError(
                    fmt::format("unknown command \"{}\". {}", terminal_text(words[0]), suggest(words[0], commands)));
            execute(*command, words);
        } catch (const InputError& error) {
            out_ << "error: " << error.what() << '\n';
            understood = false;
        }
    }
    return understood;
}

void Debugger::execute(const std::string& command, const Lines& words) {
    const std::uint64_t here = replayer_.position();
    if (command == "help") out_ << kDebuggerHelp;
    if (command == "break") add_breakpoint(words);
    if (command == "delete") breakpoints_.clear();
    if (command == "print") print(words);
    if (command == "metrics") {
        for (const auto& [name, value] : replayer_.world().measure())
            out_ << fmt::format("  {} = {}\n", name, measured_text(value, name));
    }
    if (command == "why") {
        for (const EventRecord& cause : trace_.causes(integer_argument(words, 1, here), 12))
            out_ << describe_event(cause) << '\n';
    }
    if (command == "payload" && here > 0) {
        replayer_.run_to(here - 1);
        replayer_.listener = [&](const EventRecord&, const Payload* payload) {
            out_ << (payload != nullptr ? describe_payload(*payload) : "This event has no message.") << '\n';
        };
        replayer_.run_to(here);
        replayer_.listener = {};
    }

    if (command == "step") {
        replayer_.run_to(here + integer_argument(words, 1, 1));
    } else if (command == "back") {
        replayer_.run_to(here - std::min(here, integer_argument(words, 1, 1)));
    } else if (command == "goto") {
        const std::optional<Time> time =
            words.size() > 1 && !parse_decimal(words[1]) ? parse_time(words[1]) : std::nullopt;
        replayer_.run_to(time ? ~std::uint64_t{0} : integer_argument(words, 1), time.value_or(Time::never()));
    } else if (command == "continue") {
        run_to_breakpoint();
    } else {
        return;
    }
    show_position();
}

void Debugger::add_breakpoint(const Lines& words) {
    Breakpoint breakpoint{fmt::format("{}", fmt::join(words.begin() + 1, words.end(), " "))};
    if (words.size() < 3) throw InputError("expected conditions: node N, kind KIND, round N, METRIC < X or METRIC > X");
    for (std::size_t at = 1; at < words.size(); at += 2) {
        const std::string next = at + 1 < words.size() ? words[at + 1] : "";
        if (next == "<" || next == ">") {
            const Lines names = replayer_.world().metric_names();
            if (std::ranges::count(names, words[at]) == 0)
                throw InputError(
                    fmt::format("this run has no metric \"{}\". {}", words[at], suggest(words[at], names)));
            const std::optional<double> threshold = at + 2 < words.size() ? parse_number(words[at + 2]) : std::nullopt;
            if (!threshold) throw InputError("expected a number after " + next);
            breakpoint.metric = words[at++];
            breakpoint.is_below = next == "<";
            breakpoint.threshold = *threshold;
            replayer_.want(breakpoint.metric);
        } else if (words[at] == "kind") {
            breakpoint.kind = parse_event_kind(next);
        } else if (words[at] == "node") {
            breakpoint.node = static_cast<std::uint32_t>(integer_argument(words, at + 1));
        } else if (words[at] == "round") {
            breakpoint.round = static_cast<std::uint32_t>(integer_argument(words, at + 1));
        } else {
            throw InputError(fmt::format(
                "unknown condition \"{}\": expected node, kind, round, or a metric with < or >", words[at]));
        }
    }
    breakpoints_.push_back(breakpoint);
    out_ << fmt::format("Breakpoint {}: {}\n", breakpoints_.size(), breakpoint.text);
}

// Measuring visits every node, so a condition on only a metric is tested once per round. A protocol may never
// leave its first round, so there it is tested each time that the number of events has grown by a hundredth.
bool Debugger::is_hit(const Breakpoint& breakpoint, bool is_metric_due) {
    const EventRecord& event = replayer_.last_event();
    const bool matches_node = !breakpoint.node || *breakpoint.node == index(event.node);
    const bool matches_kind = !breakpoint.kind || *breakpoint.kind == event.kind;
    const bool matches_round = !breakpoint.round || *breakpoint.round == event.round;
    if (!matches_node || !matches_kind || !matches_round) return false;
    if (breakpoint.metric.empty()) return true;
    if (!is_metric_due && !breakpoint.node && !breakpoint.kind) return false;
    const double value = replayer_.world().measure().number(breakpoint.metric);
    return breakpoint.is_below ? value < breakpoint.threshold : value > breakpoint.threshold;
}

void Debugger::run_to_breakpoint() {
    if (breakpoints_.empty()) replayer_.run_to(~std::uint64_t{0});
    std::uint64_t next_test = 0;
    for (std::uint32_t latest_round = replayer_.last_event().round; !replayer_.has_ended();) {
        replayer_.run_to(replayer_.position() + 1);
        const bool is_new_round = replayer_.last_event().round > latest_round;
        latest_round = std::max(latest_round, replayer_.last_event().round);
        const bool is_metric_due = is_new_round || (latest_round <= 1 && replayer_.position() > next_test);
        if (is_metric_due) next_test = replayer_.position() + replayer_.position() / 100;
        for (const Breakpoint& breakpoint : breakpoints_) {
            if (!is_hit(breakpoint, is_metric_due)) continue;
            out_ << "Stopped at " << breakpoint.text << '\n';
            return;
        }
    }
}

void Debugger::print(const Lines& words) {
    std::size_t at = words.size() > 2 && words[1] == "node" ? 2 : 1;
    std::uint64_t node = replayer_.position() == 0 ? 0 : index(replayer_.last_event().node);
    if (at < words.size() && parse_decimal(words[at])) node = integer_argument(words, at++);
    out_ << describe_node(replayer_.world(), static_cast<std::uint32_t>(std::min<std::uint64_t>(node, ~0U)),
                          at < words.size() ? words[at] : "");
}

void Debugger::show_position() {
    if (replayer_.position() == 0) {
        out_ << fmt::format("At the start of {} events. Type help for the commands.\n", trace_.reader().events());
    } else {
        out_ << describe_event(replayer_.last_event()) << '\n';
    }
    if (const std::optional<Outcome>& outcome = replayer_.world().simulator().outcome()) {
        const std::string reason = outcome->reason.empty() ? "" : ", " + outcome->reason;
        out_ << fmt::format("The run has ended: {}{}\n", name(outcome->status), reason);
    } else if (replayer_.has_ended()) {
        out_ << "The trace ends here.\n";
    }
}

}  // namespace hearsay
