#include "tools/scenario/catalog.hpp"

#include "models/caching/runtime/caching.hpp"
#include "models/coding/compressor.hpp"
#include "models/data/dataset.hpp"
#include "models/data/partition.hpp"
#include "models/learning/algorithms/algorithms.hpp"
#include "models/learning/metrics/learning_metrics.hpp"
#include "models/learning/problems/predictor.hpp"
#include "models/learning/robustness/aggregator.hpp"
#include "models/learning/robustness/byzantine.hpp"
#include "models/network/graph/topology.hpp"
#include "models/network/links/broadcast_channel.hpp"
#include "models/network/media/media.hpp"
#include "models/network/metrics/recording_schedule.hpp"
#include "models/network/mixing/mixing.hpp"
#include "models/network/nodes/churn.hpp"
#include "models/network/nodes/profiles.hpp"
#include "models/network/transport/faults.hpp"
#include "models/privacy/mechanisms/accountants.hpp"
#include "sim/config/limits.hpp"

namespace hearsay {
namespace {

Type overrides_type() { return type::map(type::anything()); }
Type grid_type() { return type::map(type::list(type::anything(), 1)); }

Parameter network_parameter() {
    const Parameters graph{
        {"topology", type::component("topology"), "Who can talk to whom", kOptional},
        {"activation", type::component("activation"), "Which links are up in each round", R"("static")"},
        {"weights", type::component("weights"), "The matrix W of each round's active graph",
         R"("metropolis_hastings")"},
        {"channel", type::component("channel"), "For caching, in place of all the rest", kOptional}};
    return {"network", type::object(graph + link_parameters() + Parameters{byzantine_parameter()}),
            "Nodes, links and faults"};
}

Parameter expect_parameter() {
    const Parameters choice{
        {"variant", type::text(), "Only this variant", kOptional},
        {"parameters", overrides_type(), "Only the points of the sweep with these values", kOptional},
        {"round", type::integer(0, 2e9), "The metric after this round, and not at the end", kOptional}};
    const Parameters test{
        {"metric", type::text(), "A metric, or analysis.NAME", kOptional},
        {"near", type::either({type::number(), type::list(type::number()), type::list(type::list(type::number()))}),
         "The expected value", kOptional},
        {"within", type::non_negative(), "The absolute tolerance of `near`", kOptional},
        {"between", type::list(type::number(), 2, 2), "[least, greatest]", kOptional},
        {"over", type::choice({"each", "mean", "median", "rms"}), "Across repeats", R"("each")"},
        {"relative_to", type::object(choice), "Divides by the same metric there", kOptional},
        {"status", type::choice({"ok", "diverged", "stalled"}), "How the runs end", kOptional},
        {"short", type::boolean(), "Tested by `check --short`, and only by it", "false"}};
    const Parameters golden{
        {"fingerprint", type::text(), "Of one run's events and payloads; `check --update` writes it and the keys below",
         kOptional},
        {"strictness", type::choice({"payloads", "timing"}), "timing ignores the values in messages", kOptional},
        {"seed", type::integer(0, 9e15), "Which repeat; the first by default", kOptional},
        {"timing", type::text(), "The fingerprint of timing and order alone", kOptional},
        {"behaviour", type::integer(1), "The behaviour version that it was recorded with", kOptional},
        {"spacing", type::integer(64, 1e15), "Events between checkpoints", kOptional},
        {"checkpoints", type::text(), "Short fingerprints along the run", kOptional},
        {"pins", overrides_type(), "Choices that another machine might make differently", kOptional},
        {"trace", type::path(), "A golden trace, by which a failure names the event", kOptional}};
    return {"expect", type::list(type::object(test + choice + golden)), "What `check` tests", kOptional};
}

Parameter tune_parameter() {
    return {"tune",
            type::object(
                {{"minimize", type::text(), "The final metric by which trials are compared", kOptional},
                 {"maximize", type::text(), "In place of minimize", kOptional},
                 {"grid", grid_type(), "{dotted.key: [values]}, searched for every variant", "{}"},
                 {"variants", type::map(grid_type()), "More keys to search, by variant", "{}"},
                 {"repeats", type::integer(1, 1e4), "Of each trial, on seeds of the search's own", "1"},
                 {"validation", type::between(0, 0.9),
                  "The fraction of the training rows that trials hold out and are scored on. With 0 they are scored on "
                  "the training rows",
                  "0.1"},
                 {"set", overrides_type(), "{dotted.key: value} for the trials alone, such as fewer rounds", "{}"}}),
            "A grid search for each variant and point of the sweep, before the repeats", kOptional};
}

Parameter plots_parameter() {
    return {"plots",
            type::list(
                type::object(
                    {{"y", type::either({type::text(), type::list(type::text(), 1)}),
                      "A metric or analysis.NAME, or several"},
                     {"x", type::text(), "A metric, for curves; or a swept key or `variant`, for final values",
                      R"("rounds")"},
                     {"final", type::boolean(), "With a metric as x: one point for each point of the sweep", "false"},
                     {"log", type::choice({"none", "x", "y", "xy"}), "Which axes are logarithmic", R"("none")"},
                     {"title", type::text(), "Shown above the plot", kOptional},
                     {"x_label", type::text(), "In place of the name of x", kOptional},
                     {"y_label", type::text(), "In place of the name of y", kOptional},
                     {"x_limits", type::list(type::number(), 2, 2),
                      "[least, greatest], in seconds, bits or bytes where x has a unit", kOptional},
                     {"y_limits", type::list(type::number(), 2, 2), "[least, greatest]", kOptional},
                     {"legend", type::map(type::text()),
                      "What to call a variant, a swept key or a metric: {name: text}", kOptional},
                     {"panels", type::text(),
                      "A swept key, or `variant`: one plot for each value, all with the same axes", kOptional},
                     {"variants", type::list(type::text(), 1), "Only these", kOptional},
                     {"target", type::number(), "Adds a table of each run's cost to reach this value of y, averaged",
                      kOptional}}),
                0, 100),
            "The report's plots; by default they suit the problem", kOptional};
}

}  // namespace

Registry built_in_components() {
    Registry registry;
    // The first four give a row's metrics their order.
    for (const auto add : {add_clock_metrics,
                           add_learning_metrics,
                           add_traffic_metrics,
                           add_state_metrics,
                           add_learning_algorithms,
                           add_accountants,
                           add_aggregators,
                           add_attacks,
                           add_synthetic_problems,
                           add_data_problems,
                           add_caching,
                           add_data_sources,
                           add_partitions,
                           add_layers,
                           add_quantizers,
                           add_sparsifiers,
                           add_scalar_codecs,
                           add_low_rank,
                           add_regular_topologies,
                           add_random_topologies,
                           add_file_topology,
                           add_activations,
                           add_weight_rules,
                           add_distributions,
                           add_impairments,
                           add_bandwidth_traces,
                           add_faults,
                           add_churn,
                           add_media,
                           add_channels}) {
        add(registry);
    }
    registry.mark_built_in();
    return registry;
}

const Parameters& study_parameters() {
    static const Parameters parameters{
        {"$schema", type::text(), "For editors", kOptional},
        {"name", type::text(), "Of the study; the file's name by default", kOptional},
        {"description", type::text(), "Shown in the report", kOptional},
        {"variants", type::map(overrides_type()), "Name → {dotted.key: value}; each value replaces what stood there",
         kOptional},
        {"sweep", grid_type(), "{dotted.key: [values]}: the full grid, for every variant", kOptional},
        {"repeats", type::integer(1, limits::kRuns), "Runs with seeds seed, seed + 1, ...; 1 by default", kOptional},
        tune_parameter(),
        plots_parameter(),
        {"table",
         type::object({{"columns", type::list(type::text(), 1, 100), "Metrics or analysis.NAME, in their order"},
                       {"headings", type::map(type::text()), "What to call some of them: {name: text}", "{}"}}),
         "The table of final values; by default it suits the problem", kOptional},
        expect_parameter(),
        {"short", overrides_type(), "{dotted.key: value} that `check --short` applies", kOptional}};
    return parameters;
}

MetricTraits traits_of(std::string_view name) {
    static const Registry kBuiltIn = built_in_components();
    return traits_of(kBuiltIn, name);
}

const Type& scenario_type() {
    static const Type type = type::object(
        Parameters{{"version", type::integer(1), "Of the scenario format", "1"},
                   {"seed", type::integer(0, 4e15), "Of the first repeat", "1"},
                   {"precision", type::choice({"float32", "float64"}), "Of models and messages", R"("float32")"},
                   network_parameter(),
                   {"problem", type::component("problem"), "What is learned or delivered", kOptional},
                   {"algorithm", type::component("algorithm"), "What the agents do"},
                   stop_parameter(),
                   record_parameter()} +
        study_parameters());
    return type;
}

std::string program_version() { return HEARSAY_VERSION; }

}  // namespace hearsay
