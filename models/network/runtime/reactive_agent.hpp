#pragma once

#include <span>

#include "models/network/runtime/outbox.hpp"
#include "models/network/runtime/reactive_group.hpp"

namespace hearsay {

/// A node without common rounds, which reacts to each message and timer. Events that fall due while it is away wait
/// for its return.
class ReactiveAgent : public Agent {
public:
    ReactiveAgent(ReactiveGroup& group, std::uint32_t id);

    void start() final { network().kernel.signal({}, events::kActivation, NodeId{node()}, 1); }
    void handle(const Event& event) final;
    void prepare(const Event& event) const final;
    [[nodiscard]] std::optional<std::string> waiting() const final;
    void visit(StateVisit& state) override;

    [[nodiscard]] std::uint32_t node() const { return own_.node; }
    /// The number of its updates, or of all updates if the nodes share their rounds.
    [[nodiscard]] std::uint32_t updates() const { return progress_->updates; }
    [[nodiscard]] Time updated_at() const { return progress_->updated_at; }
    /// Whether its updates are among those that make a round.
    [[nodiscard]] bool counts_rounds() const { return group_.world.recorder->rounds().counts(node()); }
    [[nodiscard]] bool has_halted() const { return updates() >= group_.world.stop.rounds && counts_rounds(); }
    [[nodiscard]] RecordedWorld& world() const { return group_.world; }
    [[nodiscard]] Network& network() const { return group_.world.network; }

protected:
    /// `has_forgotten`: the node has returned from an absence with its memory reset.
    virtual void react(const Event& event, bool has_forgotten) = 0;
    /// What the protocol says that it waits for; empty if it can rest as it is.
    [[nodiscard]] virtual std::string awaited() const = 0;

private:
    friend class NodeActions;

    void postpone(const Event& event, Time until) const;

    ReactiveGroup& group_;
    NodeProgress own_;
    NodeProgress* progress_ = &own_;
    Time unspent_work_;         ///< from before its last update
    std::uint32_t first_link_;  ///< for prefetching
    std::uint32_t posted_ = 0;
    std::uint32_t computations_ = 0;
    bool is_done_ = false;
    bool has_finished_ = false;
};

/// What a handler of such a node can do.
class NodeActions {
public:
    explicit NodeActions(ReactiveAgent& agent) : agent_(agent), network_(agent.network()) {}
    NodeActions(const NodeActions&) = delete;
    NodeActions& operator=(const NodeActions&) = delete;
    virtual ~NodeActions() { network_.kernel.messages().release(draft_); }

    /// Those of the moment, ascending.
    [[nodiscard]] std::span<const std::uint32_t> neighbours() const {
        LinkEvents* links = network_.transport.link_events();
        return links != nullptr ? links->current().receivers(agent_.node())
                                : network_.topology.graph.receivers(agent_.node());
    }
    [[nodiscard]] bool is_neighbour(std::uint32_t other) const {
        return std::ranges::binary_search(neighbours(), other);
    }
    /// Posts what `send` has gathered, and starts a new message. `kind` is below 32.
    void post(std::uint32_t receiver, std::uint32_t kind = 0);
    /// The same to all neighbours, or to all but one. On a wireless medium it is a single transmission.
    void broadcast(std::uint32_t kind = 0, std::optional<std::uint32_t> except = {});
    /// Calls `on_computed` after the node's compute time. This and a timer are delayed by the gradients taken before.
    void compute();
    TimerId set_timer(Time delay, std::uint32_t tag = 0);
    /// Calls `on_presence` when that neighbour next leaves, or returns if it is away now.
    TimerId watch_presence(std::uint32_t neighbour);
    void cancel(TimerId timer) { network_.kernel.cancel(timer); }
    [[nodiscard]] bool is_away(std::uint32_t neighbour) const;
    /// Counts an update, and returns whether more may follow. After `stop.rounds` the node starts no more work.
    virtual bool count_update();
    /// Adds to the metric `staleness`.
    void count_staleness(double staleness) { world().recorder->count_staleness(staleness); }

    /// Says that this node has done its work. The run ends when all nodes have. Until then its handlers still run.
    virtual void mark_done();
    /// The same, but none of its handlers runs again.
    void finish();

    /// The message of the event in hand, for agents.
    ReceivedMessage delivered{};

protected:
    [[nodiscard]] RecordedWorld& world() const { return agent_.world(); }
    /// The message that `post` will send.
    MessageBuilder draft();
    [[nodiscard]] const ReceivedMessage& in_hand() const;
    /// The time of the work that the handler has done since it was last asked.
    virtual Time take_work() { return {}; }

    ReactiveAgent& agent_;
    Network& network_;
    Message* draft_ = nullptr;

private:
    void transmit(const Recipients& recipients, std::uint32_t kind);
    Time take_unspent_work() { return std::exchange(agent_.unspent_work_, {}) + take_work(); }

    MessageCost draft_cost_;
};

/// The handlers of such a node. `View` is what they act through.
template <class View>
class EventHandlers {
public:
    virtual ~EventHandlers() = default;
    virtual void on_start(View& view) = 0;
    virtual void on_message(View& view, std::uint32_t sender, std::uint32_t kind) = 0;
    virtual void on_timer(View& /*view*/, std::uint32_t /*tag*/) {}
    virtual void on_computed(View& /*view*/) {}
    /// A message of this node's was lost, and is not resent.
    virtual void on_lost(View& /*view*/, std::uint32_t /*receiver*/, std::uint32_t /*kind*/) {}
    /// Follows `watch_presence`.
    virtual void on_presence(View& /*view*/, std::uint32_t /*neighbour*/) {}
    /// On a topology that changes in time. The links that are up at the start come up after `on_start`.
    virtual void on_link_up(View& /*view*/, std::uint32_t /*neighbour*/) {}
    virtual void on_link_down(View& /*view*/, std::uint32_t /*neighbour*/) {}
    /// The node has returned from an absence that resets its memory.
    virtual void on_reset() {}
    /// What the node waits for. If this is not empty when nothing is left to happen, the run has stalled.
    [[nodiscard]] virtual std::string waits_for() const { return ""; }

    /// Calls the handler for this event.
    void dispatch(View& view, const Event& event) {
        const std::uint32_t peer = index(event.peer);
        if (event.kind() == events::kDelivery) {
            view.delivered = {event.message, 1, peer};
            on_message(view, peer, event.message->phase);
        } else if (event.kind() == events::kNack) {
            on_lost(view, peer, event.message->phase);
        } else if (event.kind() == events::kActivation) {
            on_start(view);
        } else if (event.kind() == events::kCompute) {
            on_computed(view);
        } else if (event.kind() == events::kLinkUp) {
            on_link_up(view, peer);
        } else if (event.kind() == events::kLinkDown) {
            on_link_down(view, peer);
        } else if (event.peer == NodeId::none) {
            on_timer(view, event.detail());
        } else {
            on_presence(view, peer);
        }
    }
};

template <class Class, class Base>
constexpr bool defines_link_handlers = !std::is_same_v<decltype(&Class::on_link_up), decltype(&Base::on_link_up)> ||
                                       !std::is_same_v<decltype(&Class::on_link_down), decltype(&Base::on_link_down)>;

}  // namespace hearsay
