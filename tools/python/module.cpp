#include "models/learning/problems/relays.hpp"
#include "models/learning/robustness/byzantine.hpp"
#include "models/network/graph/topology.hpp"
#include "models/network/runtime/network.hpp"
#include "sim/base/interruption.hpp"
#include "tools/cli/commands.hpp"
#include "tools/python/remote_runs.hpp"
#include "tools/replay/payload_values.hpp"
#include "tools/replay/replayer.hpp"
#include "tools/report/report.hpp"
#include "tools/runner/tuning.hpp"
#include "tools/statistics/summary_files.hpp"

namespace hearsay {
namespace {

// The interpreter's lock is held throughout: built-in runs need none on their threads, and scripted ones use no
// threads.

struct PythonLab : Lab {
    PythonLab() { run_scripted_jobs = run_jobs_in_processes; }
};

/// `request` is a Request of the package's _scenarios.py.
Scenario read_request(const py::object& request, Lab& lab) {
    add_definitions(lab.registry, request.attr("definitions"));
    lab.store.memory = request.attr("memory").cast<std::map<std::string, std::string>>();
    const ScenarioEdits edits{request.attr("sets").cast<Lines>()};
    if (!request.attr("path").is_none())
        return Scenario::load(request.attr("path").cast<std::string>(), edits, lab.registry);
    const Origin origin{"scenario", std::filesystem::current_path(), {}};
    return {parse_json(request.attr("text").cast<std::string>(), origin.name), origin, edits, lab.registry};
}

/// Returns the results as text, and the warnings.
std::pair<std::string, Lines> run_request(const py::object& request, const std::string& out, unsigned threads,
                                          bool trace, bool force, bool checkpoint, bool resume,
                                          const py::object& dispatcher) {
    const InterruptionScope scope(poll_interpreter);
    PythonLab lab;
    const Scenario scenario = read_request(request, lab);
    StudyOptions options{.out = out, .threads = threads, .trace = trace, .force = force};
    options.checkpoints = {checkpoint, resume};
    if (!dispatcher.is_none()) options.delegate = delegate_to(dispatcher);
    options.poll = [](const Progress&) { poll_interpreter(); };
    options.announce = [](const std::string& sentence) {
        py::print(sentence, py::arg("file") = py::module_::import("sys").attr("stderr"));
    };
    const StudyOutcome outcome = Study(scenario, lab, options).run();
    const StudySummary summary = gather(outcome.folder);
    write_report(summary);
    Lines warnings = tuning_warnings(summary.manifest.tuning);
    for (const Lines& more : {scenario.warnings(), outcome.warnings})
        warnings.insert(warnings.end(), more.begin(), more.end());
    return {describe_results(summary), warnings};
}

std::string analyze_request(const py::object& request) {
    const InterruptionScope scope(poll_interpreter);
    PythonLab lab;
    return dump_json(analyze(read_request(request, lab), lab, true));
}

/// The problem of the scenario's first run, and whether it has more runs.
std::pair<ProblemHandle, bool> open_problem(const py::object& request) {
    struct Owner {
        PythonLab lab;
        std::optional<RunContext> context;
        std::tuple<ProblemPtr<float>, ProblemPtr<double>> problems;
    };
    const InterruptionScope scope(poll_interpreter);
    const auto owner = std::make_shared<Owner>();
    const Scenario scenario = read_request(request, owner->lab);
    const std::vector<Point> points = untuned_points(scenario);
    const Point& point = points[0];
    const Settings settings(scenario.resolve(point), scenario.origin_of(point), owner->lab.registry);
    RunContext& context = owner->context.emplace(RunContext{settings, Inputs(owner->lab.store)});
    if (!settings["problem"]) settings["problem"].fail("missing: this scenario has no problem to open");
    const Topology topology = read_topology(context);
    const std::size_t nodes = topology.workers();
    const Byzantine faulty_nodes(nodes, context);
    const auto build = [&]<class Real>(Real) {
        auto& problem = std::get<ProblemPtr<Real>>(owner->problems);
        problem = make_problem<Real>(topology, context);
        return std::pair(ProblemHandle{problem.get(), owner}, points.size() > 1 || point.repeats > 1);
    };
    return settings["precision"].text() == "float32" ? build(0.0F) : build(0.0);
}

std::string describe_folder(const std::string& folder) {
    const InterruptionScope scope(poll_interpreter);
    return describe_results(gather(ResultFolder(folder)));
}

/// Returns the chart as JSON.
std::string describe_plot(const std::string& folder, const std::string& keys) {
    constexpr int kAllDigits = 17;
    const InterruptionScope scope(poll_interpreter);
    const PythonLab lab;
    return dump_json(plot_results(ResultFolder(folder), parse_json(keys, "plot()"), lab.registry).as_json(kAllDigits));
}

/// An array for each part of a message, in the part's own type.
py::list arrays_of(const Payload& payload) {
    py::list arrays;
    for (const Part* part = payload.begin(); part != payload.end(); part = part->next()) {
        visit_values(*part, [&]<class T>(std::span<const T> values) {
            arrays.append(py::array_t<T>(std::ssize(values), values.data()));
        });
    }
    return arrays;
}

/// With `with_payloads`, "payload" is a list with the arrays of each event, or None.
py::dict read_events(const std::string& path, std::uint64_t first, std::uint64_t last, bool with_payloads,
                     const py::iterable& definitions) {
    constexpr std::array<const char*, 11> kColumns{"event", "parent", "time_ns", "kind", "node",  "peer",
                                                   "round", "phase",  "detail",  "bits", "digest"};
    const InterruptionScope scope(poll_interpreter);
    PythonLab lab;
    add_definitions(lab.registry, definitions);
    TraceFile trace(path);
    if (const auto loss = trace.reader().loss()) py::module_::import("warnings").attr("warn")(*loss);
    std::array<std::vector<std::int64_t>, kColumns.size()> columns;
    py::list payloads;
    scan_events(trace, lab, {.events = {first, last}}, with_payloads,
                [&](const EventRecord& event, const Payload* payload) {
                    const std::array<std::uint64_t, kColumns.size()> fields{
                        event.number,
                        event.parent,
                        static_cast<std::uint64_t>(event.time.ns),
                        static_cast<std::uint64_t>(event.kind),
                        index(event.node),
                        event.peer == NodeId::none ? ~std::uint64_t{0} : index(event.peer),
                        event.round,
                        event.phase,
                        event.detail,
                        event.bits.count,
                        event.digest & trace::kDigestMask};
                    for (std::size_t at = 0; at < fields.size(); ++at)
                        columns[at].push_back(static_cast<std::int64_t>(fields[at]));
                    if (with_payloads)
                        payloads.append(payload != nullptr ? py::object(arrays_of(*payload)) : py::none());
                });
    py::dict table;
    for (std::size_t at = 0; at < columns.size(); ++at)
        table[kColumns[at]] = py::array_t<std::int64_t>(std::ssize(columns[at]), columns[at].data());
    if (with_payloads) table["payload"] = payloads;
    return table;
}

/// Returns every node's state as JSON.
std::string replay_trace(const std::string& path, const py::iterable& definitions, std::uint64_t event) {
    constexpr std::uint64_t kSlice = 4096;
    const InterruptionScope scope(poll_interpreter);
    PythonLab lab;
    add_definitions(lab.registry, definitions);
    TraceFile trace(path);
    Replayer replayer(trace, lab);
    if (event > trace.reader().events()) replayer.require_whole_trace();
    while (replayer.position() < event && !replayer.has_ended()) {
        replayer.run_to(std::min(event, replayer.position() + kSlice));
        poll_interpreter();
    }
    if (replayer.has_ended()) replayer.verify_ending();
    Json states = Json::array();
    for (const Agent* agent : replayer.world().simulator().agents()) states.push_back(to_json(agent->state()));
    return dump_json(states);
}

/// `load` imports a module and returns what that defined.
int run_main(const Lines& arguments, const py::function& load) {
    PythonLab lab;
    const auto import_module = [&](const std::string& module, const std::string& folder) {
        add_definitions(lab.registry, load(module, folder));
    };
    return run_command_line(arguments, {lab, import_module});
}

void bind_module(py::module_& module) {
    py::register_exception<InputError>(module, "InputError", PyExc_ValueError);
    py::register_exception<Mismatch>(module, "Mismatch");
    // It passes through the user's handler, and the agent then ends the run as diverged.
    py::register_exception<NotFinite>(module, "NotFinite", PyExc_ArithmeticError);
    bind_values(module);
    bind_steps(module);
    bind_rows(module);
    bind_problem(module);
    bind_task_runner(module);
    module.attr("supports_numpy_2") = PYBIND11_VERSION_HEX >= 0x020C0000;
    module.attr("version") = program_version();
    module.attr("event_kinds") = Lines(events::kNames.begin(), events::kNames.end());
    module.def("built_in_names", [](const std::string& kind) { return built_in_components().names(kind); });
    module.def("run", run_request);
    module.def("analyze", analyze_request);
    module.def("open_problem", open_problem);
    module.def("describe", describe_folder);
    module.def("describe_plot", describe_plot);
    module.def("read_events", read_events);
    module.def("replay", replay_trace);
    module.def("main", run_main);
}

}  // namespace

PYBIND11_MODULE(_core, module) { bind_module(module); }

}  // namespace hearsay
