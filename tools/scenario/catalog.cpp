#include "tools/scenario/catalog.hpp"

#include "models/learning/metrics/learning_metrics.hpp"
#include "models/learning/robustness/byzantine.hpp"
#include "models/network/metrics/recording_schedule.hpp"
#include "models/network/nodes/profiles.hpp"
#include "models/network/transport/faults.hpp"
#include "sim/config/limits.hpp"

namespace hearsay {
namespace {

Type overrides_type() { return type::map(type::anything()); }
Type range_type() { return type::list(type::number(), 2, 2); }
Type grid_type() { return type::map(type::list(type::anything(), 1)); }

Parameter network_parameter() {
    const Parameters graph{
        {"topology", type::component("topology"), "Communication graph: which nodes can send to which", kOptional},
        {"activation", type::component("activation"), "Rule for which links are active in each round", R"("static")"},
        {"weights", type::component("weights"), "Rule for the mixing matrix W of each round",
         R"("metropolis_hastings")"},
        {"positions", type::list(type::list(type::between(-1e15, 1e15), 2, 2), 1),
         "Position [x, y] of each node, used for radio path loss", kOptional},
        {"relays", type::list(type::integer(0, limits::kNodes)),
         "Nodes that run the algorithm but have no data. The problem's data goes to the other nodes, in order",
         kOptional},
        {"channel", type::component("channel"), "Broadcast channel for caching, in place of graph and links",
         kOptional}};
    return {"network", type::object(graph + link_parameters() + Parameters{byzantine_parameter()}),
            "The network's nodes, links and faults"};
}

Parameter expect_parameter() {
    const Parameters choice{
        {"variant", type::text(), "Selects the runs of this variant", kOptional},
        {"parameters", overrides_type(), "Selects the sweep points that have these values", kOptional},
        {"round", type::integer(0, 2e9), "Reads the metric after this round instead of at the end", kOptional}};
    const Parameters test{
        {"metric", type::text(), "Metric or analysis.NAME to test", kOptional},
        {"near", type::either({type::number(), type::list(type::number()), type::list(type::list(type::number()))}),
         "Expected value of the metric", kOptional},
        {"within", type::non_negative(), "Absolute tolerance around the expected value `near`", kOptional},
        {"between", range_type(), "Expected range of the metric: [minimum, maximum]", kOptional},
        {"over", type::choice({"each", "mean", "median", "rms"}), "Statistic of the repeats to test", R"("each")"},
        {"slope", type::text(), "Tests the fitted slope of log `metric` against the log of this metric or swept key",
         kOptional},
        {"relative_to", type::object(choice), "Divides the metric by its value in these reference runs", kOptional},
        {"status", type::choice({"ok", "diverged", "stalled"}), "Expected final status of the runs", kOptional},
        {"short", type::boolean(), "Tests this expectation only under `check --short`", "false"}};
    const Parameters golden{
        {"fingerprint", type::text(),
         "Expected hash of one run's events and payloads. `check --update` writes it and the related keys", kOptional},
        {"strictness", type::choice({"payloads", "timing"}),
         "Which fingerprint is compared; timing ignores the values in messages", kOptional},
        {"seed", type::integer(0, 9e15), "Seed of the fingerprinted run; the first repeat by default", kOptional},
        {"timing", type::text(), "Expected fingerprint of the events' timing and order only", kOptional},
        {"behaviour", type::integer(1), "Behaviour version that recorded the fingerprint", kOptional},
        {"spacing", type::integer(64, 1e15), "Number of events between intermediate fingerprints", kOptional},
        {"checkpoints", type::text(), "Short intermediate fingerprints, which locate a difference", kOptional},
        {"pins", overrides_type(), "Recorded choices, such as a solver's, that might differ on another machine",
         kOptional},
        {"trace", type::path(), "Path of a reference trace, used to find the first differing event", kOptional}};
    return {"expect", type::list(type::object(test + choice + golden)), "Expected results that `check` tests",
            kOptional};
}

Parameter tune_parameter() {
    const Parameters keys{
        {"minimize", type::text(), "Final metric that the search minimizes", kOptional},
        {"maximize", type::text(), "Final metric that the search maximizes", kOptional},
        {"grid", grid_type(), "Values to search for every variant: {dotted.key: [values]}", "{}"},
        {"variants", type::map(grid_type()), "Additional search grids, by variant name", "{}"},
        {"repeats", type::integer(1, 1e4), "Number of runs per trial, on seeds that only tuning uses", "1"},
        {"validation", type::between(0, 0.9),
         "Fraction of the training rows held out to score trials. With 0, trials are scored on the training rows",
         "0.1"},
        {"set", overrides_type(), "Overrides for the trials only, such as fewer rounds: {dotted.key: value}", "{}"}};
    return {"tune", type::object(keys), "Grid search for each variant and sweep point, before the repeats", kOptional};
}

Parameter table_parameter() {
    const Parameters keys{{"columns", type::list(type::text(), 1, 100), "Metric or analysis.NAME of each column"},
                          {"headings", type::map(type::text()), "Custom column headings: {name: text}", "{}"}};
    return {"table", type::object(keys), "Table of final values; the problem sets the default", kOptional};
}

Parameter compare_parameter() {
    const Parameters keys{
        {"baseline", type::text(), "Variant that the others are compared with; the first by default", kOptional},
        {"metrics", type::list(type::text(), 1, 100),
         "Metrics whose final values are compared; the main one by default", kOptional}};
    return {"compare", type::object(keys), "Paired comparisons of the variants", kOptional};
}

}  // namespace

Registry built_in_components() {
    Registry registry;
    // A row has its metrics in this order.
    for (const auto add : {add_clock_metrics, add_learning_metrics, add_traffic_metrics, add_state_metrics})
        add(registry);
    add_model_components(registry);
    registry.mark_built_in();
    registry.unscriptable_kinds = {
        {"accountant", "hearsay reports an epsilon only for its built-in, proven accountants"},
        {"allocation", "an allocation is a protocol among the nodes; write an algorithm with several exchanges"},
        {"attack", "attacks read the other nodes' messages; write an algorithm in which some nodes misbehave"},
        {"bandwidth",
         "a queue needs the whole bandwidth trace in advance; write the rates to a table for `throughput`"},
        {"churn", "the network needs the absences in advance; give `random` a Python distribution, or use a table"},
        {"data", "the data must be stored with a trace; pass NumPy arrays in place of the component"},
        {"demands", "a scheme is planned for known demands; list the demands in the scenario"},
        {"fault", "faults are indexed by link and time; list them, or write an erasure model"},
        {"layer", "built-in neural networks run compiled kernels; write the whole model in NumPy or PyTorch"},
        {"medium", "a medium schedules the kernel's events; write an access rule, or a medium in C++"},
        {"noise", "a noise component only sets a standard deviation; write other distortions as a compressor"},
        {"server", "it is only the update step of the built-in servers; write a Server class"}};
    return registry;
}

Type plot_type() {
    const Type one_or_more = type::either({type::text(), type::list(type::text(), 1)});
    const Parameters keys{
        {"y", one_or_more, "Metric or analysis.NAME on the y axis, or a list of them"},
        {"x", type::text(),
         "The x axis: a metric for curves, a swept key or `variant` for final values, or `index` for lists",
         R"("rounds")"},
        {"final", type::boolean(), "Plots one final value per sweep point, when x is a metric", "false"},
        {"log", type::choice({"none", "x", "y", "xy"}), "Which axes are logarithmic", R"("none")"},
        {"title", type::text(), "Title shown above the plot", kOptional},
        {"x_label", type::text(), "Label of the x axis; the name of x by default", kOptional},
        {"y_label", type::text(), "Label of the y axis; the name of y by default", kOptional},
        {"x_limits", range_type(), "Range of the x axis: [minimum, maximum], in seconds, bits or bytes if x has a unit",
         kOptional},
        {"y_limits", range_type(), "Range of the y axis: [minimum, maximum]", kOptional},
        {"legend", type::map(type::text()), "Labels for variants, swept keys or metrics: {name: text}", kOptional},
        {"panels", type::text(), "Draws a panel for each value of this swept key or `variant`, all with the same axes",
         kOptional},
        {"variants", type::list(type::text(), 1), "Variants to plot; all by default", kOptional},
        {"target", type::number(), "Adds a table of the runs' mean cost to reach this value of y", kOptional}};
    return type::object(keys);
}

const Parameters& study_parameters() {
    static const Parameters parameters{
        {"$schema", type::text(), "Location of the JSON Schema, for editors", kOptional},
        {"name", type::text(), "Name of the study; the file's name by default", kOptional},
        {"description", type::text(), "Description of the study, shown in the report", kOptional},
        {"variants", type::map(overrides_type()), "Variants by name, each a set of replacements: {dotted.key: value}",
         kOptional},
        {"sweep", grid_type(), "Values to run in all combinations, for every variant: {dotted.key: [values]}",
         kOptional},
        {"repeats", type::integer(1, limits::kRuns), "Number of runs, with seeds seed, seed + 1, ...; 1 by default",
         kOptional},
        tune_parameter(),
        {"plots", type::list(plot_type(), 0, 100), "Plots in the report; the problem sets the default", kOptional},
        table_parameter(),
        compare_parameter(),
        expect_parameter(),
        {"short", overrides_type(), "Overrides that `check --short` applies: {dotted.key: value}", kOptional}};
    return parameters;
}

MetricTraits traits_of(std::string_view name) {
    static const Registry kBuiltIn = built_in_components();
    return traits_of(kBuiltIn, name);
}

const Type& scenario_type() {
    static const Parameters of_run{
        {"version", type::integer(1), "Version of the scenario format", "1"},
        {"seed", type::integer(0, 4e15), "Random seed of the first repeat", "1"},
        {"precision", type::choice({"float32", "float64"}), "Floating-point type of models and messages",
         R"("float32")"},
        network_parameter(),
        {"problem", type::component("problem"), "The learning or caching problem to solve", kOptional},
        {"algorithm", type::component("algorithm"), "The algorithm that the nodes run"},
        stop_parameter(),
        record_parameter()};
    static const Type type = type::object(of_run + study_parameters());
    return type;
}

std::string program_version() { return HEARSAY_VERSION; }

}  // namespace hearsay
