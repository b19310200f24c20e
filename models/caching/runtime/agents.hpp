#pragma once

#include <functional>
#include <numeric>
#include <optional>

#include "models/caching/delivery/interactive.hpp"
#include "models/caching/delivery/streams.hpp"
#include "models/coding/band_solver.hpp"
#include "models/network/links/broadcast_channel.hpp"
#include "models/network/runtime/outbox.hpp"

namespace hearsay {

/// What the transmitter and the users all know. The plan is a public function of the demands, computed once.
struct SharedKnowledge {
    Simulator& kernel;
    Transport& transport;
    const BroadcastChannel& channel;
    const Demands& demands;
    const DeliveryPlan& plan;
    const std::vector<std::size_t>& lengths;  ///< of the plan's messages, in symbols
    BandSolver::Scratch& solver_scratch;      ///< scratch space; it passes no information between users
    InteractiveScheme* scheme;  ///< null unless the delivery uses feedback; the users get only their decoders from it
};

/// The last node. It collects the demands, announces them, and then transmits.
///
/// A payload is the symbols and then their labels, which are public and count no bits: for each level the stream's or
/// the message's number (−1 if idle), its count on that level, and its users as two halves.
class Transmitter : public Agent {
public:
    static constexpr std::size_t kLabelFields = 4;

    Transmitter(const SharedKnowledge& shared, const Library& library, std::uint32_t max_uses)
        : shared_(shared), library_(library), max_uses_(max_uses), users_(shared.demands.size()) {
        std::iota(users_.begin(), users_.end(), 0U);
    }

    void handle(const Event& event) final;
    [[nodiscard]] NamedValues state() const final;
    void visit(StateVisit& state) override { state.keep("uses", uses_, "demands_received", demands_received_); }
    /// Whether its next action depends on the stop condition.
    [[nodiscard]] virtual bool is_near_end() const = 0;

protected:
    virtual void use_channel() = 0;
    /// For its own timers, and the users' acknowledgements.
    virtual void handle_feedback(const Event& /*event*/) {}
    /// Sends the message to all users, and releases it.
    void broadcast(Message& message);
    [[nodiscard]] NodeId id() const { return NodeId{static_cast<std::uint32_t>(shared_.demands.size())}; }
    static std::array<double, kLabelFields> label(std::size_t number, std::uint64_t count, UserSet users) {
        return {static_cast<double>(number), static_cast<double>(count), high_half(users), low_half(users)};
    }

    const SharedKnowledge& shared_;
    const Library& library_;
    std::uint32_t max_uses_;
    std::uint32_t uses_ = 0;

private:
    Users users_;
    std::size_t demands_received_ = 0;
};

/// Rebuilds its file from its cache and the messages that it gets.
class User : public Agent {
public:
    /// `settled` is called when nothing more can be decoded.
    User(const SharedKnowledge& shared, std::uint32_t id, const Cache& cache, std::function<void()> settled)
        : shared_(shared), id_(id), cache_(cache), settled_(std::move(settled)) {}

    void start() override;
    void handle(const Event& event) override;
    [[nodiscard]] std::optional<std::string> waiting() const override;
    [[nodiscard]] NamedValues state() const override;
    void visit(StateVisit& state) override {
        state.keep("open", open_, "useful", useful_, "received", received_, "file", file_, "finished_at", finished_at_,
                   "is_settled", is_settled_);
    }

    /// The decoded file, padded to whole symbols; empty until it is decoded.
    [[nodiscard]] const std::optional<Bytes>& file() const { return file_; }
    [[nodiscard]] double finished_at() const { return finished_at_; }
    /// The useful symbols received, and the minimum that it needs.
    [[nodiscard]] std::pair<double, double> progress() const { return {useful_, needed_}; }

protected:
    virtual void receive(const Event& delivery) = 0;
    /// By message of the plan.
    [[nodiscard]] std::vector<bool> needed_messages() const;
    /// The file, once nothing is open.
    virtual Bytes decode();
    /// Decodes, and tells the world, if nothing more can arrive that the user needs.
    void settle_if_complete();

    const SharedKnowledge& shared_;
    std::uint32_t id_;
    Cache cache_;
    Received received_;
    std::size_t open_ = 0;         ///< streams or messages that it still needs
    std::size_t unreachable_ = 0;  ///< how many of them it cannot receive
    double useful_ = 0;
    double needed_ = 0;

private:
    std::function<void()> settled_;
    std::optional<Bytes> file_;
    double finished_at_ = 0;
    bool is_settled_ = false;
};

/// Gets each message whole and uncoded. A message's round is its number, counted from 1.
class LinkUser : public User {
public:
    LinkUser(const SharedKnowledge& shared, std::uint32_t id, const Cache& cache, std::function<void()> settled);

private:
    void receive(const Event& delivery) final;

    std::vector<bool> is_needed_ = needed_messages();
};

/// Writes the XOR of the terms, from the library or from a cache, as a message's first part.
template <class Store>
void write_xor(const Xor& terms, const Store& store, Message& message) {
    const std::span<std::uint8_t> bytes =
        message.payload.append<std::uint8_t>(Element::byte, store.length(terms) * store.symbol_bytes());
    std::ranges::fill(bytes, 0);
    for (const Term& term : terms) store.add(term, bytes);
    message.bits = Bits{8 * bytes.size()};
}

/// Creates the agents for one kind of channel.
struct AgentMaker {
    template <class UserType, class TransmitterType>
    static AgentMaker of() {
        return {[](const SharedKnowledge& shared, std::uint32_t id, const Cache& cache, std::function<void()> settled)
                    -> User& { return shared.kernel.spawn<UserType>(shared, id, cache, std::move(settled)); },
                [](const SharedKnowledge& shared, const Library& library, std::uint32_t max_uses) -> Transmitter& {
                    return shared.kernel.spawn<TransmitterType>(shared, library, max_uses);
                }};
    }

    User& (*user)(const SharedKnowledge&, std::uint32_t id, const Cache&, std::function<void()> settled);
    Transmitter& (*transmitter)(const SharedKnowledge&, const Library&, std::uint32_t max_uses);
};

/// For the error-free shared link, where each message is sent whole and uncoded.
AgentMaker link_agents();
/// For lossy channels, where each channel use carries one coded symbol of a stream on each level.
AgentMaker stream_agents();
/// For an InteractiveScheme, where the users acknowledge what they hear.
AgentMaker feedback_agents();

}  // namespace hearsay
