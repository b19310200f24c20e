#include "models/coding/bit_allocation.hpp"
#include "models/learning/algorithms/bit_allocation/bit_budget.hpp"
#include "models/learning/api/run_environment.hpp"
#include "models/network/runtime/outbox.hpp"

namespace hearsay {
namespace {

constexpr std::uint32_t kNegotiationPhase = 1;

void record_share(RunEnvironment& environment, BitBudget& budget, std::uint32_t round, std::uint32_t node,
                  double weight, double bits) {
    const std::array<double, 2> costs = budget.allot(node, weight, bits);
    for (std::size_t slot = 0; slot < costs.size(); ++slot)
        environment.network.transport.ledger().of_round(round).tallies[slot] += costs[slot];
}

template <class Real>
Message& write_scalars(RunEnvironment& environment, std::uint32_t round, std::initializer_list<double> scalars) {
    Message& message = environment.kernel.messages().acquire(round, kNegotiationPhase);
    for (const double scalar : scalars) append_scalar<Real>(message, scalar);
    seal(message);
    return message;
}

double scalar_at(const Message& message, std::size_t part) {
    return (message.payload.begin() + 2 * part)->values<double>()[0];
}

/// An idealised central allocator: its messages take no time and count no bits.
template <class Real>
class Coordinator final : public Agent {
public:
    Coordinator(RunEnvironment& environment, BitBudget& budget)
        : environment_(environment), budget_(budget), weights_(environment.setup.nodes) {}

    void handle(const Event& event) override {
        weights_[index(event.peer)] = scalar_at(*event.message, 0);
        if (++heard_ < weights_.size()) return;
        heard_ = 0;
        const Numbers bits =
            water_fill(weights_, budget_.total(), environment_.algorithm["allocation"]["half_log"].flag());
        for (std::uint32_t node = 0; node < bits.size(); ++node) {
            record_share(environment_, budget_, event.round(), node, weights_[node], bits[node]);
            Message& share = write_scalars<Real>(environment_, event.round(), {bits[node]});
            environment_.network.transport.send_free(index(event.node), node, share);
            environment_.kernel.messages().release(&share);
        }
    }

    void visit(StateVisit& state) override { state.keep("weights", weights_, "heard", heard_); }

private:
    RunEnvironment& environment_;
    BitBudget& budget_;
    Numbers weights_;
    std::size_t heard_ = 0;
};

template <class Real>
class CentralNegotiation final : public Negotiation {
public:
    CentralNegotiation(RunEnvironment& environment, BitBudget& budget, Done done)
        : environment_(environment), budget_(budget), done_(std::move(done)) {}

    void populate() override { environment_.kernel.spawn<Coordinator<Real>>(environment_, budget_); }
    void begin(std::uint32_t node, std::uint32_t round, double weight) override {
        Message& message = write_scalars<Real>(environment_, round, {weight});
        environment_.network.transport.send_free(node, awaited(node), message);
        environment_.kernel.messages().release(&message);
    }
    void handle(const Event& event) override {
        budget_.receive(index(event.node), scalar_at(*event.message, 0));
        done_(index(event.node));
    }
    void visit(StateVisit& /*state*/) override {}
    [[nodiscard]] std::uint32_t awaited(std::uint32_t /*node*/) const override {
        return environment_.network.topology.graph.nodes();
    }

private:
    RunEnvironment& environment_;
    BitBudget& budget_;
    Done done_;
};

/// Algorithm 2 of the thesis. All nodes know each round's random gossip edges. A node goes through its own edges in
/// order, and on each the two ends exchange their weights and bits.
template <class Real>
class GossipNegotiation final : public Negotiation {
public:
    GossipNegotiation(RunEnvironment& environment, BitBudget& budget, Done done)
        : environment_(environment),
          budget_(budget),
          done_(std::move(done)),
          exchanges_(environment.algorithm["allocation"]["exchanges"].count()),
          streams_(environment.network.context.seed(), "equalizing"),
          nodes_(environment.setup.nodes) {
        environment.network.transport.resend_phases(1U << kNegotiationPhase);
    }

    void begin(std::uint32_t node, std::uint32_t round, double weight) override {
        NodeState& state = nodes_[node];
        state.round = round;
        state.weight = static_cast<Real>(weight);
        state.bits = static_cast<Real>(budget_.equal_share());
        state.meetings = take_meetings(node, round);
        std::ranges::reverse(state.meetings);
        meet_next(node);
    }

    void handle(const Event& event) override {
        const std::uint32_t node = index(event.node);
        NodeState& state = nodes_[node];
        if (event.kind() == events::kActivation) {
            Message& offer = write_scalars<Real>(environment_, state.round, {state.weight, state.bits});
            offer.serial = event.detail();
            environment_.network.transport.send(node, index(event.peer), offer);
            environment_.network.transport.charge(offer, {}, 0);
            environment_.kernel.messages().release(&offer);
            state.has_offered = true;
        } else {
            const Message& offer = *event.message;
            state.offers[{event.round(), std::uint32_t{offer.serial}}] = {scalar_at(offer, 0), scalar_at(offer, 1)};
        }
        if (state.has_offered) try_to_equalize(node);
    }

    [[nodiscard]] std::uint32_t awaited(std::uint32_t node) const override {
        return nodes_[node].meetings.back().partner;
    }

    void visit(StateVisit& state) override { state.keep("nodes", nodes_, "calendars", calendars_); }

private:
    struct Meeting {
        std::uint32_t number;
        std::uint32_t partner;

        void visit(StateVisit& state) { state.keep("number", number, "partner", partner); }
    };
    struct NodeState {
        std::uint32_t round = 0;
        // In the precision of messages. Not doubles, since GCC 12 skips rounding two adjacent doubles through float.
        Real weight = 0;
        Real bits = 0;
        bool has_offered = false;
        std::vector<Meeting> meetings;  ///< the next one last
        std::map<std::pair<std::uint32_t, std::uint32_t>, std::pair<double, double>> offers;

        void visit(StateVisit& state) {
            state.keep("round", round, "weight", weight, "bits", bits, "has_offered", has_offered, "meetings", meetings,
                       "offers", offers);
        }
    };
    struct Calendar {
        std::vector<std::vector<Meeting>> by_node;
        std::size_t taken = 0;

        void visit(StateVisit& state) { state.keep("by_node", by_node, "taken", taken); }
    };

    std::vector<Meeting> take_meetings(std::uint32_t node, std::uint32_t round) {
        Calendar& calendar = calendars_[round];
        if (calendar.taken == 0) {
            calendar.by_node.resize(nodes_.size());
            for (std::uint32_t number = 1; number <= exchanges_; ++number) {
                Random random = streams_({0, 0, round, number});
                if (const auto edge = draw_gossip_edge(environment_.network.topology.graph, random)) {
                    calendar.by_node[edge->from].push_back({number, edge->to});
                    calendar.by_node[edge->to].push_back({number, edge->from});
                }
            }
        }
        std::vector<Meeting> meetings = std::move(calendar.by_node[node]);
        if (++calendar.taken == nodes_.size()) calendars_.erase(round);
        return meetings;
    }

    void meet_next(std::uint32_t node) {
        const NodeState& state = nodes_[node];
        if (state.meetings.empty()) {
            record_share(environment_, budget_, state.round, node, state.weight, state.bits);
            budget_.receive(node, state.bits);
            return done_(node);
        }
        const Meeting& meeting = state.meetings.back();
        environment_.kernel.signal(environment_.kernel.now(), events::kActivation, NodeId{node}, state.round,
                                   meeting.number, NodeId{meeting.partner});
    }

    void try_to_equalize(std::uint32_t node) {
        NodeState& state = nodes_[node];
        const Meeting meeting = state.meetings.back();
        const auto offer = state.offers.extract({state.round, meeting.number});
        if (offer.empty()) return;
        const auto [weight, bits] = offer.mapped();
        const double total = state.bits + bits;
        // Both ends compute the share of the node with the lower id, so that the two shares add up to the total.
        state.bits = static_cast<Real>(node < meeting.partner ? equalize(state.weight, weight, state.bits, total)
                                                              : total - equalize(weight, state.weight, bits, total));
        state.has_offered = false;
        state.meetings.pop_back();
        meet_next(node);
    }

    RunEnvironment& environment_;
    BitBudget& budget_;
    Done done_;
    std::size_t exchanges_;
    Streams streams_;
    std::vector<NodeState> nodes_;
    std::map<std::uint32_t, Calendar> calendars_;
};

}  // namespace

template <class Real>
void negotiate(const Settings& allocation, const std::shared_ptr<BitBudget>& budget, Setup& setup) {
    if (allocation.type() == "uniform") return;
    setup.scheduling.make_negotiation = [allocation, budget](
                                            RunEnvironment& environment,
                                            const Negotiation::Done& done) -> std::unique_ptr<Negotiation> {
        if (environment.network.exchanges.may_close_early() || environment.availability().has_churn())
            allocation.fail(
                "needs every node in every round: use uniform, or remove the deadline, wait_for and the churn");
        if (environment.network.topology.contacts)
            allocation.fail("needs every node in every round, and these links change over time: use uniform");
        if (allocation.type() == "water_filling")
            return std::make_unique<CentralNegotiation<Real>>(environment, *budget, done);
        if (environment.network.topology.graph.directed())
            allocation.fail("gossip needs replies: use an undirected topology");
        return std::make_unique<GossipNegotiation<Real>>(environment, *budget, done);
    };
}

template void negotiate<float>(const Settings&, const std::shared_ptr<BitBudget>&, Setup&);
template void negotiate<double>(const Settings&, const std::shared_ptr<BitBudget>&, Setup&);

}  // namespace hearsay
