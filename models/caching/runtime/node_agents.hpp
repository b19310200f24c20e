#pragma once

#include "models/caching/runtime/agents.hpp"

namespace hearsay {

/// The XORs that one node of a topology sends, each to the users that need it. The transport resends what is lost.
class Outgoing {
public:
    Outgoing(const SharedKnowledge& shared, const Graph& graph, std::uint32_t node)
        : shared_(shared), graph_(graph), node_(node) {}

    void add(std::uint32_t message, Users receivers) { messages_.emplace_back(message, std::move(receivers)); }
    /// Schedules the node's activation for the first moment at which it is present.
    void schedule() const;

    template <class Store>
    void send_all(const Store& store) const {
        for (const auto& [number, receivers] : messages_) {
            Message& message = shared_.kernel.messages().acquire(number + 1, 0);
            write_xor(shared_.plan.delivery.sent.messages[number], store, message);
            send(message, receivers);
        }
    }

private:
    void send(Message& message, const Users& receivers) const;

    const SharedKnowledge& shared_;
    const Graph& graph_;
    std::uint32_t node_;
    std::vector<std::pair<std::uint32_t, Users>> messages_;
};

class CachingServer final : public Agent {
public:
    CachingServer(const Library& library, Outgoing outgoing) : library_(library), outgoing_(std::move(outgoing)) {}

    void start() override { outgoing_.schedule(); }
    void handle(const Event& /*activation*/) override { outgoing_.send_all(library_); }
    void visit(StateVisit& /*state*/) override {}

private:
    const Library& library_;
    Outgoing outgoing_;
};

/// A user on a topology. It knows the demands from the start, and what it sends comes from its cache.
class NodeUser final : public LinkUser {
public:
    /// `delivered` is called after each message that arrives.
    NodeUser(const SharedKnowledge& shared, std::uint32_t id, const Cache& cache, std::function<void()> settled,
             Outgoing outgoing, std::function<void()> delivered)
        : LinkUser(shared, id, cache, std::move(settled)),
          outgoing_(std::move(outgoing)),
          delivered_(std::move(delivered)) {}

    void start() override;
    void handle(const Event& event) override;
    /// A user whose messages cannot come any more has not decoded, which is no stall.
    [[nodiscard]] std::optional<std::string> waiting() const override { return std::nullopt; }

private:
    Outgoing outgoing_;
    std::function<void()> delivered_;
};

}  // namespace hearsay
