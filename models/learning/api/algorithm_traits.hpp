#pragma once

#include "models/learning/api/negotiation.hpp"
#include "models/network/metrics/measure.hpp"
#include "models/network/metrics/node_logs.hpp"
#include "models/network/mixing/spectrum.hpp"
#include "models/network/runtime/prototype.hpp"
#include "models/network/runtime/reactive_group.hpp"
#include "models/privacy/mechanisms/design.hpp"
#include "models/privacy/mechanisms/node_noise.hpp"

namespace hearsay {

// What an algorithm declares about itself, grouped by the code that reads it.

struct RunEnvironment;

/// Read by the agents.
struct SchedulingTraits {
    bool needs_gradient = true;
    bool uses_compute_time = true;
    bool needs_common_start = false;  ///< the nodes take equal steps, and never average their models
    bool is_proximal = false;       ///< it calls `proximal_step`, so its gradients leave out a regularizer that has one
    bool is_row_wise = false;       ///< its objects are RowPeers
    std::uint32_t first_round = 1;  ///< the value of t in the first round
    std::size_t local_steps = 1;    ///< gradients in a round, from which its cost is estimated
    bool can_sample_clients = false;
    std::size_t clients_per_round = 0;  ///< 0 is all
    std::uint32_t exchanges = 1;        ///< between the server and a client in each round
    std::uint32_t edge_rounds = 1;      ///< that a middle node runs with its children, for each question of its parent
    bool has_own_condition = false;     ///< it defines `is_enough`
    bool ends_run = false;              ///< it calls `end_run`, or as an AsyncPeer `finish` or `mark_done`
    bool shares_rounds =
        false;           ///< without common rounds: one model passes between the nodes, and each update is a round
    RoleChoice role_of;  ///< if it has several classes
    std::function<std::unique_ptr<Negotiation>(RunEnvironment&, Negotiation::Done)> make_negotiation;
    /// For checkpoints: state that the algorithm's objects share.
    std::function<void(StateVisit&)> visit_shared;
};

/// Read where the network is built and checked.
struct NetworkTraits {
    bool needs_replies = false;    ///< every link must have its reverse
    bool uses_weights = true;      ///< among peers in rounds
    bool all_reduces = false;      ///< see `declare_all_reduce`
    bool uses_ring_alone = false;  ///< it sends only from each node to the next
    bool reads_weights = false;    ///< without common rounds: it calls `weight_of`
    bool runs_on_tiers = false;    ///< without common rounds: its server's class also suits the middle nodes of a tree
    bool corrects_imbalance = false;   ///< W's rows need not sum to 1
    bool needs_fixed_weights = false;  ///< a change of W breaks its conserved sum
    bool rescales_shares = false;      ///< of the sampled clients, so that they sum to 1
    std::uint32_t reliable_kinds = 0;  ///< of asynchronous messages, a bit for each: these are resent until they arrive
    LinkInterest link_interest = LinkInterest::none;  ///< without common rounds
    bool has_own_encoding = false;      ///< it compresses by a rule of its own, whose packets cannot be decoded alone
    bool answers_with_changes = false;  ///< its question starts with the model, and an answer of zeros changes nothing
    /// Why the server must read single answers, if it must, as in "its vote counts each client's signs".
    const char* reads_single_answers = nullptr;
};

/// Read by the privacy accountants.
struct PrivacyTraits {
    /// For an algorithm that adds noise to its state. Declaring it makes batches cyclic.
    std::optional<PrivacyDesign> state_noise;
    /// For one that can protect a node's whole data. It fails where its proof does not hold.
    std::function<NodeDesign(const RunEnvironment&, const PrivacyTerms&)> whole_node;
    bool reuses_batches = false;  ///< it calls `gradient_again` or `full_gradient`
    /// Each client is invited independently and in secret, and none can change the others' rounds.
    bool hides_clients = false;
};

/// Read by the memory estimate. The vectors have the model's length.
struct MemoryTraits {
    void count_state(std::size_t values, std::optional<std::size_t> holders) {
        (holders ? fixed_state : worker_state) += values * holders.value_or(1);
    }

    std::size_t message_vectors = 1;  ///< in a message
    std::size_t link_vectors = 0;     ///< that a node keeps or writes for each of its links
    std::size_t scratch_vectors = 0;  ///< that a node keeps, and its `visit` does not list
    std::size_t worker_state = 0;     ///< values that optimizers and compressors keep at each node that has worked
    std::size_t fixed_state = 0;      ///< values that they keep elsewhere, as at the server
};

/// What an algorithm's theory may ask about the run.
struct Conditions {
    const Settings& scenario;
    const Graph& graph;
    bool has_fixed_links = true;  ///< they do not come and go in time
    MixingFacts mixing{};
    bool is_convex;
    bool is_smooth;
    /// The minimum and the maximum over all f_i, as far as they are known; otherwise zeros.
    std::function<std::pair<double, double>()> curvature;
    bool has_equal_shares;
};

/// Read by the analysis and the recorder.
struct AnalysisTraits {
    std::function<void(const Conditions&, NamedValues& analysis)> describe;
    Lines notes;                     ///< that hold under all conditions
    std::vector<LoggedNumber> logs;  ///< the names that it passes to `log`
    bool publishes = false;          ///< it calls `publish`
                                     /// How to measure the registered metrics that only this algorithm has.
    std::vector<std::pair<std::string, Measure>> metrics;
};

}  // namespace hearsay
