#include "models/learning/algorithms/private/dp_fedavg.hpp"

#include "models/learning/api/run_environment.hpp"
#include "models/network/runtime/selection.hpp"

namespace hearsay {
namespace {

void require_plain_sum(const RunEnvironment& environment, const PrivacyTerms& terms) {
    const Settings aggregator = environment.algorithm["aggregator"];
    if (terms.observer != Adversary::models) {
        terms.key["observer"].fail(
            "the clients' updates are sent without noise, so a whole node is protected only from observers of the "
            "server's "
            R"(models: use "models")");
    }
    if (aggregator && aggregator.type() != "mean")
        aggregator.fail(
            "one client can change its result by more than the clipping norm: remove it, or set privacy.unit to "
            "sample");
    if (environment.network.exchanges.on_missing() == OnMissing::last_received)
        environment.algorithm["on_missing"].fail(
            "would count a client in rounds for which it was not selected: use keep_own");
}

// Without a deadline, a round lasts as long as its slowest client, so the time reveals who took part. Nothing that
// affects the models may then depend on time. With a deadline, no client may delay another.
void require_independent_clients(const RunEnvironment& environment) {
    const Settings network = environment.scenario["network"];
    const Settings stop = environment.scenario["stop"];
    const Settings& algorithm = environment.algorithm;
    if (!selects_uniformly(algorithm))
        algorithm["selection"].fail(
            "the privacy proof needs each client to be selected independently and in secret: remove this key");
    if (algorithm["wait_for"])
        algorithm["wait_for"].fail(
            "one client's reply would decide whether another's is used, which the privacy proof does not cover: remove "
            "it");
    if (environment.network.exchanges.keeps_late())
        algorithm["on_late"].fail(
            "would count a client in a round for which it was not selected, which the privacy proof does not cover: "
            "use drop");
    const bool has_deadline = environment.network.exchanges.has_deadline();
    if (network["medium"] && network["medium"].type() != "links")
        network["medium"].fail("the proof needs each client's update to reach the server separately: use links");
    if (has_deadline &&
        environment.network.transport.shares_queue(static_cast<std::uint32_t>(environment.setup.nodes))) {
        environment.algorithm["deadline"].fail(
            "the clients share the server's uplink or downlink, so one of them can make others late: remove the "
            "deadline or the shared bandwidth");
    }
    const std::string metric = stop["metric"] ? stop["metric"].text() : "rounds";
    const bool stops_by_traffic = metric != "rounds" && metric != "epsilon" && metric != "seconds";
    if (stops_by_traffic || stop["events"])
        stop[stops_by_traffic ? "metric" : "events"].fail(
            "the traffic reveals which clients took part: stop by rounds or epsilon");
    if (has_deadline) return;
    if (environment.network.exchanges.on_missing() == OnMissing::retransmit)
        environment.algorithm["on_missing"].fail(
            "one client's message could block the run indefinitely: add algorithm.deadline");
    const char* reads_clock =
        "depends on the clock, which reveals which clients took part: remove it, or add algorithm.deadline";
    if (environment.availability().has_churn()) network["node"]["churn"].fail(reads_clock);
    if (!network["faults"].items().empty()) network["faults"].fail(reads_clock);
    if (stop["time"] || metric == "seconds") stop[stop["time"] ? "time" : "metric"].fail(reads_clock);
}

}  // namespace

NodeDesign design_dp_fedavg(const RunEnvironment& environment, const PrivacyTerms& terms) {
    require_plain_sum(environment, terms);
    require_independent_clients(environment);
    const Setup& setup = environment.setup;
    const double rate = static_cast<double>(setup.nodes_at_work()) / static_cast<double>(setup.nodes);
    const auto epsilon = [terms, rate, all = setup.rounds](double multiplier, std::size_t rounds) {
        return sampled_epsilon(terms.at_multiplier(multiplier), {rate, coarse_count(rounds, all)});
    };
    Lines notes{
        "The server is trusted, and epsilon applies to observers who see only its models. It does not cover which "
        "clients took part, the traffic, or the rounds' times, so it does not hold for the curves against bits or "
        "seconds.",
        "Each client is selected independently, so clients_per_round is their mean number. The clipped updates are "
        "summed without weighting by shares, and one that is not finite counts as lost."};
    if (environment.network.exchanges.has_deadline()) notes.emplace_back("Every round lasts until its deadline.");
    return {.epsilon = epsilon,
            .guarantee = {kSampledAccountant, "Poisson samples of clients that stay secret"},
            .rate = rate,
            .server = static_cast<std::uint32_t>(setup.nodes),
            .notes = notes};
}

}  // namespace hearsay
