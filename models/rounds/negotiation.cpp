#include "models/rounds/negotiation.hpp"

#include "models/codecs/bit_allocation.hpp"

namespace hearsay {
namespace {

template <class Real>
Message& write_scalars(Session<Real>& session, std::uint32_t round, std::initializer_list<double> scalars) {
    Message& message = session.kernel.messages().acquire(round, Negotiation::kPhase);
    for (const double scalar : scalars) append_scalar<Real>(message, scalar);
    seal(message);
    return message;
}

double scalar_at(const Message& message, std::size_t part) {
    return (message.payload.begin() + 2 * part)->values<double>()[0];
}

/// The idealised reference: its messages take no time and count no bits.
template <class Real>
class Coordinator final : public Agent {
public:
    explicit Coordinator(Session<Real>& session) : session_(session), weights_(session.setup.nodes) {}

    void handle(const Event& event) override {
        weights_[index(event.peer)] = scalar_at(*event.message, 0);
        if (++heard_ < weights_.size()) return;
        heard_ = 0;
        const Numbers bits =
            water_fill(weights_, session_.setup.bit_budget, session_.algorithm["allocation"]["half_log"].flag());
        for (std::uint32_t node = 0; node < bits.size(); ++node) {
            session_.allot(event.round(), node, weights_[node], bits[node]);
            Message& share = write_scalars(session_, event.round(), {bits[node]});
            session_.transport.send_free(index(event.node), node, share);
            session_.kernel.messages().release(&share);
        }
    }

private:
    Session<Real>& session_;
    Numbers weights_;
    std::size_t heard_ = 0;
};

template <class Real>
class CentralNegotiation final : public Negotiation {
public:
    CentralNegotiation(Session<Real>& session, Agreed agreed) : session_(session), agreed_(std::move(agreed)) {}

    void spawn_agents() override { session_.kernel.template spawn<Coordinator<Real>>(session_); }
    void begin(std::uint32_t node, std::uint32_t round, double weight) override {
        Message& message = write_scalars(session_, round, {weight});
        session_.transport.send_free(node, awaited(node), message);
        session_.kernel.messages().release(&message);
    }
    void handle(const Event& event) override { agreed_(index(event.node), scalar_at(*event.message, 0)); }
    [[nodiscard]] std::uint32_t awaited(std::uint32_t /*node*/) const override {
        return session_.topology.graph.nodes();
    }

private:
    Session<Real>& session_;
    Agreed agreed_;
};

/// Algorithm 2. The round's gossip edges are public draws; a node takes those that touch it in order, and on each the
/// two ends swap their weights and bits.
template <class Real>
class GossipNegotiation final : public Negotiation {
public:
    GossipNegotiation(Session<Real>& session, Agreed agreed)
        : session_(session),
          agreed_(std::move(agreed)),
          exchanges_(session.algorithm["allocation"]["exchanges"].count()),
          streams_(session.context.seed(), "equalizing"),
          nodes_(session.setup.nodes) {
        session.transport.resend_phases(1U << kPhase);
    }

    void begin(std::uint32_t node, std::uint32_t round, double weight) override {
        NodeState& state = nodes_[node];
        state.round = round;
        state.weight = static_cast<Real>(weight);
        state.bits = static_cast<Real>(session_.setup.bit_budget / static_cast<double>(nodes_.size()));
        state.meetings = take_meetings(node, round);
        std::ranges::reverse(state.meetings);
        meet_next(node);
    }

    void handle(const Event& event) override {
        const std::uint32_t node = index(event.node);
        NodeState& state = nodes_[node];
        if (event.kind() == EventKind::activation) {
            Message& offer = write_scalars(session_, state.round, {state.weight, state.bits});
            offer.serial = event.detail();
            session_.transport.send(node, index(event.peer), offer);
            session_.charge(offer, {}, 0);
            session_.kernel.messages().release(&offer);
            state.has_offered = true;
        } else {
            state.offers[{event.round(), std::uint32_t{event.message->serial}}] = {scalar_at(*event.message, 0),
                                                                                   scalar_at(*event.message, 1)};
        }
        if (state.has_offered) try_to_equalize(node);
    }

    [[nodiscard]] std::uint32_t awaited(std::uint32_t node) const override {
        return nodes_[node].meetings.back().partner;
    }

private:
    struct Meeting {
        std::uint32_t number;
        std::uint32_t partner;
    };
    struct NodeState {
        std::uint32_t round = 0;
        double weight = 0;
        double bits = 0;
        bool has_offered = false;
        std::vector<Meeting> meetings;  ///< the next one last
        std::map<std::pair<std::uint32_t, std::uint32_t>, std::pair<double, double>> offers;
    };
    struct Calendar {
        std::vector<std::vector<Meeting>> by_node;
        std::size_t taken = 0;
    };

    std::vector<Meeting> take_meetings(std::uint32_t node, std::uint32_t round) {
        Calendar& calendar = calendars_[round];
        if (calendar.taken == 0) {
            calendar.by_node.resize(nodes_.size());
            for (std::uint32_t number = 1; number <= exchanges_; ++number) {
                Random random = streams_({0, 0, round, number});
                if (const auto edge = draw_gossip_edge(session_.topology.graph, random)) {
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
            session_.allot(state.round, node, state.weight, state.bits);
            return agreed_(node, state.bits);
        }
        const Meeting& meeting = state.meetings.back();
        session_.kernel.signal(session_.kernel.now(), EventKind::activation, NodeId{node}, state.round, meeting.number,
                               NodeId{meeting.partner});
    }

    void try_to_equalize(std::uint32_t node) {
        NodeState& state = nodes_[node];
        const Meeting meeting = state.meetings.back();
        const auto offer = state.offers.extract({state.round, meeting.number});
        if (offer.empty()) return;
        const auto [weight, bits] = offer.mapped();
        const double total = state.bits + bits;
        // Both ends work out the lower node's share, so that the two add up.
        state.bits = static_cast<Real>(node < meeting.partner ? equalize(state.weight, weight, state.bits, total)
                                                              : total - equalize(weight, state.weight, bits, total));
        state.has_offered = false;
        state.meetings.pop_back();
        meet_next(node);
    }

    Session<Real>& session_;
    Agreed agreed_;
    std::size_t exchanges_;
    Streams streams_;
    std::vector<NodeState> nodes_;
    std::map<std::uint32_t, Calendar> calendars_;
};

}  // namespace

template <class Real>
std::unique_ptr<Negotiation> make_negotiation(Session<Real>& session, const Negotiation::Agreed& agreed) {
    const Settings allocation = session.algorithm["allocation"];
    if (session.setup.bit_budget == 0 || allocation.type() == "uniform") return nullptr;
    if (session.deadline || session.context.scenario["network"]["node"]["churn"]) {
        allocation.fail("needs every node in every round: use uniform, or remove the deadline and the churn");
    }
    if (allocation.type() == "water_filling") return std::make_unique<CentralNegotiation<Real>>(session, agreed);
    if (session.topology.graph.directed()) allocation.fail("gossip needs replies: use an undirected topology");
    return std::make_unique<GossipNegotiation<Real>>(session, agreed);
}

template std::unique_ptr<Negotiation> make_negotiation(Session<float>&, const Negotiation::Agreed&);
template std::unique_ptr<Negotiation> make_negotiation(Session<double>&, const Negotiation::Agreed&);

}  // namespace hearsay
