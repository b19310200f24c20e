#include <algorithm>
#include <cmath>

#include <CLI/CLI.hpp>

#include "models/privacy/composition/accountant.hpp"
#include "models/privacy/composition/sampled_accountant.hpp"
#include "tools/cli/commands.hpp"
#include "tools/report/report.hpp"
#include "tools/report/tables.hpp"

namespace hearsay {
namespace {

double checked(const char* option, const std::optional<double>& value, double minimum, double maximum) {
    if (!value)
        throw InputError(fmt::format("{} is missing: give a scenario, or --multiplier, --rate and --steps", option));
    if (!(*value >= minimum && *value <= maximum))
        throw InputError(fmt::format("{}: expected a number from {} to {}", option, minimum, maximum));
    return *value;
}

/// For a long run, lists only the releases that come closest to their bounds.
Table release_table(const PairAudit& pair) {
    constexpr std::size_t kMaxShown = 12;
    std::vector<AuditRow> rows = pair.rows;
    if (rows.size() > kMaxShown) {
        std::ranges::stable_sort(rows, std::greater(),
                                 [&](const AuditRow& row) { return row.is_within() ? row.ratio() : INFINITY; });
        rows.resize(kMaxShown);
        std::ranges::sort(rows, {}, [](const AuditRow& row) { return std::pair(row.round, row.release); });
    }
    Table table{"", "", {"round", "release", "distance", "bound", "distance/bound", "noise scale", ""}};
    for (const AuditRow& row : rows) {
        table.rows.push_back({std::to_string(row.round), std::to_string(row.release), number_text(row.distance),
                              number_text(row.bound), number_text(row.ratio()), number_text(row.scale),
                              row.is_within() ? "" : "over"});
    }
    return table;
}

void print_pairs(const Audit& result, std::uint32_t node) {
    Table table{"", "", {"neighbouring data", "releases", "distance/bound", "the observer's view", ""}};
    for (const PairAudit& pair : result.pairs) {
        table.rows.push_back({pair.name, std::to_string(pair.rows.size()), number_text(pair.worst()),
                              pair.transcript_held ? "same" : "differs", pair.passed() ? "" : "FAILS"});
    }
    const PairAudit& worst = *std::ranges::max_element(
        result.pairs, {}, [](const PairAudit& pair) { return std::pair(!pair.passed(), pair.worst()); });
    fmt::print("{}\nThe releases that come closest to their bounds, for {}:\n{}\n", table.as_text(), worst.name,
               release_table(worst).as_text());
    if (!result.transcripts_held())
        fmt::print("Node {} sends a value that depends on its data and has not passed through privatize once.\n", node);
}

void print_audit(const std::string& label, const Audit& result, std::uint32_t node) {
    fmt::print("{}\n", terminal_text(label));
    if (result.pairs[0].rows.empty() && result.transcripts_held()) {
        return fmt::print(
            "Node {} made no release, so nothing was tested: choose another node with --node, or make the run "
            "longer.\n\n",
            node);
    }
    print_pairs(result, node);
    if (!std::isnan(result.noise.size())) {
        fmt::print("The noise is {:.3f} times the claimed scale{}.\n", result.noise.size(),
                   result.noise.is_too_small() ? ", which is TOO LITTLE" : "");
    }
    if (result.noise.is_reused()) fmt::print("Noise is REUSED: it is correlated between releases.\n");
    const std::string upper =
        std::isnan(result.upper_epsilon) ? "no epsilon" : "epsilon ≤ " + number_text(result.upper_epsilon, "epsilon");
    if (result.trials == 0) {
        fmt::print("The run reports {}. No distinguishing game was played: set --trials to run one.\n", upper);
    } else {
        fmt::print(
            "The run reports {}. Distinguishing {} in {} runs of each proves epsilon ≥ {:.3f}, with 95% confidence.\n",
            upper, result.game, result.trials, std::floor(1000 * result.lower_epsilon) / 1000);
    }
    const double worst = std::ranges::max_element(result.pairs, {}, &PairAudit::worst)->worst();
    fmt::print("The audit {}: with the data of node {} changed, the distance is at most {:.4g} of its bound.\n\n",
               result.passed() ? "passes" : "FAILS", node, worst);
}

Json audit_json(const Audit& result) {
    const NoiseCheck& noise = result.noise;
    Json found{{"passed", result.passed()},
               {"transcript_held", result.transcripts_held()},
               {"epsilon", result.upper_epsilon},
               {"epsilon_lower", result.lower_epsilon},
               {"trials", result.trials},
               {"game", result.game},
               {"noise", {{"size", noise.size()}, {"too_small", noise.is_too_small()}, {"reused", noise.is_reused()}}},
               {"pairs", Json::array()},
               {"releases", Json::array()}};
    for (const PairAudit& pair : result.pairs) {
        found["pairs"].push_back({{"name", pair.name},
                                  {"passed", pair.passed()},
                                  {"transcript_held", pair.transcript_held},
                                  {"worst", pair.worst()}});
    }
    for (const AuditRow& row : result.pairs[0].rows) {
        found["releases"].push_back({{"round", row.round},
                                     {"release", row.release},
                                     {"distance", row.distance},
                                     {"bound", row.bound},
                                     {"scale", row.scale}});
    }
    return found;
}

}  // namespace

void add_accountant_options(CLI::App& command, CLI::Option& scenario, AccountantQuery& query) {
    const auto add = [&](const char* name, auto& value, const char* description) {
        return command.add_option(name, value, description)->excludes(&scenario);
    };
    CLI::Option* multiplier = add("--multiplier", query.multiplier,
                                  "Without a scenario: find epsilon for this ratio of noise scale to clipping norm");
    add("--epsilon", query.epsilon, "Without a scenario: find the noise multiplier for this epsilon")
        ->excludes(multiplier);
    add("--rate", query.rate, "The probability that a sample is in a batch");
    add("--steps", query.steps, "The number of noisy gradient steps");
    add("--delta", query.delta, "The delta of (epsilon, delta)-DP; 1e-5 by default");
    add("--adjacency", query.adjacency, "How neighbouring data sets differ; replace by default")
        ->check(CLI::IsMember({"replace", "add_remove"}));
    add("--mechanism", query.mechanism, "The noise distribution; gaussian by default")
        ->check(CLI::IsMember({"gaussian", "laplace"}));
}

int answer_accountant_query(const AccountantQuery& query, bool as_json) {
    SampledNoise noise{.is_gaussian = query.mechanism == "gaussian", .replaces = query.adjacency == "replace"};
    if (!query.epsilon) noise.multiplier = checked("--multiplier", query.multiplier, 1e-9, 1e9);
    noise.delta = checked("--delta", query.delta, noise.is_gaussian ? 1e-300 : 0, 0.5);
    const double rate = checked("--rate", query.rate, 1e-12, 1);
    const double steps = checked("--steps", query.steps, 0, 1e12);
    if (steps != std::floor(steps)) throw InputError("--steps: expected a whole number");
    const auto epsilon_at = [&](double multiplier) {
        noise.multiplier = multiplier;
        return sampled_epsilon(noise, {rate, static_cast<std::size_t>(steps)});
    };
    const double multiplier =
        query.epsilon ? min_multiplier(epsilon_at, checked("--epsilon", query.epsilon, 1e-6, 1e9)) : noise.multiplier;
    if (!std::isfinite(multiplier))
        throw InputError("--epsilon: the accountant cannot prove such a small epsilon with these settings: raise it");

    NamedValues answer;
    answer.set("epsilon", epsilon_at(multiplier));
    answer.set("delta", noise.delta);
    answer.set("multiplier", multiplier);
    answer.set("sampling_rate", rate);
    answer.set("releases", steps);
    answer.set("mechanism", query.mechanism);
    answer.set("adjacency", noise.replaces ? "replace one sample" : "add or remove one sample");
    answer.set("accountant", kSampledAccountant);
    answer.note("Epsilon holds for an observer of every noisy sum, if the Poisson batches stay secret.");
    Json summary{{"version", kSummaryVersion}};
    summary.update(to_json(answer));
    fmt::print("{}", as_json ? dump_json(summary, 1) + "\n" : describe_analysis(answer));
    return 0;
}

int audit_scenario(const Scenario& scenario, Lab& lab, const AuditOptions& options, bool as_json) {
    Json runs = Json::array();
    int status = 0;
    std::vector<Point> points = untuned_points(scenario);
    const auto is_public = [&](const Point& point) {
        return !scenario.resolve(point)["algorithm"].contains("privacy");
    };
    if (!std::ranges::all_of(points, is_public)) std::erase_if(points, is_public);
    for (Point& point : points) {
        std::optional<ProgressBar> bar(std::in_place);
        const auto poll = [&](double part) { (*bar)({part, 1, false}); };
        const Audit result = audit(identify(scenario, point), scenario.origin_of(point), lab, options, poll);
        bar.reset();
        if (!result.passed()) status = kFailed;
        if (!as_json) print_audit(scenario.origin_of(point), result, options.node);
        runs.emplace_back(name_run(point, 0)).update(audit_json(result));
    }
    const Json summary{
        {"version", kSummaryVersion}, {"name", scenario.study()["name"]}, {"node", options.node}, {"runs", runs}};
    if (as_json) fmt::print("{}\n", dump_json(summary, 1));
    return status;
}

}  // namespace hearsay
