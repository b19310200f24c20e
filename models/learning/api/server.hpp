#pragma once

#include "models/learning/api/step.hpp"
#include "models/network/runtime/selection.hpp"

namespace hearsay {

/// The server's view of a round, which is one or more questions, each with its answers.
template <class Real>
class ServerRound final : public Step<Real> {
public:
    /// `exchanges` is where `set_exchanges` writes; null in an update.
    ServerRound(NodeServices<Real>& services, std::uint32_t node, std::uint32_t round, DrawCounts& draws,
                std::span<const std::uint32_t> clients, std::uint32_t* exchanges);

    /// Those that get this question, ascending: the round's clients, and later those of them that have answered.
    [[nodiscard]] std::span<const std::uint32_t> clients() const { return clients_; }
    /// For a question to that client alone.
    Addressee<Real> to(std::uint32_t client) { return this->addressee(clients_, client); }
    /// In `ask`: how many questions this round has.
    void set_exchanges(std::int64_t count);

    /// The latest answers, by client.
    std::vector<Letter<Real>> inbox() {
        require_single_answers();
        return this->letters(heard);
    }
    /// Σ r_i v_i over a part of the answers that came.
    const Vector<Real>& sum(std::size_t part = 0) { return scaled_sum(1, part); }
    /// The same with r renormalised over them; zero if there are none.
    const Vector<Real>& mean(std::size_t part = 0) { return scaled_sum(total_share(), part); }
    /// The same answers and weights, combined by an aggregator.
    const Vector<Real>& aggregate(const Aggregator<Real>& aggregator, std::size_t part = 0);
    [[nodiscard]] double scalar(const ReceivedMessage& answer, std::size_t part = 0) const {
        require_single_answers();
        return this->read_scalar(answer, part);
    }

    std::uint32_t exchange = 0;
    /// The latest answers, by client. Only these clients get the round's next question.
    std::span<const ReceivedMessage> heard;

private:
    [[nodiscard]] std::span<const ReceivedMessage> combined_messages() const override { return heard; }
    [[nodiscard]] double total_share() const;
    const Vector<Real>& scaled_sum(double divisor, std::size_t part);
    void add_channel_noise(Vector<Real>& total, double divisor, std::size_t part);
    void require_single_answers() const;

    std::span<const std::uint32_t> clients_;
    std::uint32_t* exchanges_;
};

template <class Real>
class ClientRound final : public Step<Real> {
public:
    using Step<Real>::Step;

    Vector<Real>& received(std::size_t part = 0) { return this->read_vector(question, part); }
    [[nodiscard]] double scalar(std::size_t part = 0) const { return this->read_scalar(question, part); }

    std::uint32_t exchange = 0;
    ReceivedMessage question{};
};

template <class Real>
class Server : public Role {
public:
    virtual void ask(ServerRound<Real>& round) { round.send(x); }
    virtual void update(ServerRound<Real>& round) = 0;
    /// Whether the answers in `inbox` are enough to close the exchange. It is asked as each one arrives, and changes
    /// nothing.
    virtual bool is_enough(ServerRound<Real>& /*round*/) { return false; }

    Vector<Real> x;
};

/// The first is built from (settings, setup) and copied. A round's first answer takes the node's compute time.
template <class Real>
class Client : public Role {
public:
    virtual void answer(ClientRound<Real>& round) = 0;
};

/// A middle node of a tree. For each question of its parent it runs `edge_rounds` rounds with its children, as a Server
/// does, and then answers. A child's share is the sum of the shares below it.
template <class Real>
class EdgeServer : public Server<Real> {
public:
    /// Reads the parent's question, before those rounds.
    virtual void on_question(ClientRound<Real>& round) { this->x = round.received(); }
    /// After them. The question can still be read.
    virtual void answer(ClientRound<Real>& round) = 0;
};

template <class Real>
struct Federation {
    Prototype<Server<Real>> server;
    Roles<Client<Real>> clients;
    Prototype<EdgeServer<Real>> edge_server{};  ///< empty if the algorithm has no rule for a tree
};

template <class Real>
std::unique_ptr<World> make_server_world(RunContext& context, const std::function<Federation<Real>(Setup&)>& build);

inline Parameters server_round_parameters() { return round_parameters() + Parameters{selection_parameter()}; }

/// With several classes of client, one of the constructors sets `role_of`.
template <template <class> class ServerSide, template <class> class... ClientSides>
void add_server_algorithm(Registry& registry, const char* name, const char* description, const Parameters& parameters) {
    const auto make = []<class Real>(Real, const Settings& settings, RunContext& context) {
        return make_server_world<Real>(context, [&](Setup& setup) {
            setup.scheduling.has_own_condition = defines_is_enough<ServerSide<Real>, Server<Real>>;
            return Federation<Real>{Prototype<Server<Real>>::of(ServerSide<Real>(settings, setup)),
                                    Roles<Client<Real>>::template of<ClientSides<Real>...>(settings, setup)};
        });
    };
    add_algorithm(registry, name, description, parameters + server_round_parameters(), make);
}

/// The same for an algorithm that also runs on a tree.
template <template <class> class Root, template <class> class Edge, template <class> class... ClientSides>
void add_tiered_algorithm(Registry& registry, const char* name, const char* description, const Parameters& parameters) {
    const auto make = []<class Real>(Real, const Settings& settings, RunContext& context) {
        return make_server_world<Real>(context, [&](Setup& setup) {
            setup.scheduling.has_own_condition =
                defines_is_enough<Root<Real>, Server<Real>> || defines_is_enough<Edge<Real>, Server<Real>>;
            return Federation<Real>{Prototype<Server<Real>>::of(Root<Real>(settings, setup)),
                                    Roles<Client<Real>>::template of<ClientSides<Real>...>(settings, setup),
                                    Prototype<EdgeServer<Real>>::of(Edge<Real>(settings, setup))};
        });
    };
    add_algorithm(registry, name, description, parameters + server_round_parameters(), make);
}

}  // namespace hearsay
