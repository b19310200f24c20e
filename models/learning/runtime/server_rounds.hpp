#pragma once

#include "models/learning/api/node_services.hpp"
#include "models/learning/api/server.hpp"
#include "models/learning/runtime/server_tree.hpp"
#include "models/network/runtime/requester.hpp"

namespace hearsay {

/// Runs a Server's rounds with its children: it selects them, asks its questions, and updates the model.
template <class Real>
class ServerRounds {
public:
    ServerRounds(NodeServices<Real>& services, const ServerTree& tree, Server<Real>& server, std::uint32_t node);

    // These two return whether the round has ended, with its update.
    /// In a tree, `exchange` tells apart a middle node's rounds within one round of the root.
    bool begin(std::uint32_t round, std::uint32_t exchange = 0);
    bool take(const Event& event);

    [[nodiscard]] std::string describe_wait() const { return requester_.describe_wait(); }
    void visit(StateVisit& state);

    DrawCounts draws;
    bool has_heard = false;  ///< the last update had an answer
    bool ends_run = false;

private:
    [[nodiscard]] Choice make_choice() const;
    [[nodiscard]] std::vector<std::uint32_t> nodes_of(Clients clients) const;
    [[nodiscard]] std::uint32_t place_of(std::uint32_t child) const;
    [[nodiscard]] Clients sample_independently() const;
    bool poll();
    bool end_poll();
    bool begin_questions(Clients chosen);
    ServerRound<Real> view(std::span<ReceivedMessage> answers, DrawCounts& counts, std::uint32_t* exchange_count);
    void ask();
    bool has_enough();
    bool close_exchange();
    void update(bool has_asked_all);

    NodeServices<Real>& services_;
    const ServerTree& tree_;
    Server<Real>& server_;
    std::uint32_t node_;
    std::vector<std::uint32_t> children_;
    Numbers shares_;     ///< of the children
    std::size_t count_;  ///< of them that are asked in a round
    Streams streams_;
    std::unique_ptr<Selection> selection_;
    Requester requester_;

    std::uint32_t round_ = 0;
    std::uint32_t choices_ = 0;
    std::uint32_t first_exchange_ = 0;  ///< of the algorithm's questions in this round
    std::uint32_t exchange_count_ = 1;
    bool is_polling_ = false;
    Clients answered_;
};

/// The scenario's `selection`, for a server with this many clients.
std::unique_ptr<Selection> make_selection(const RunEnvironment& environment, std::size_t clients);

}  // namespace hearsay
