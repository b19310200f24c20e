#pragma once

#include "models/learning/api/step.hpp"

namespace hearsay {

struct Mixing;
template <class Real>
class RingAllReduce;

/// One node's view of an exchange in a synchronous round.
template <class Real>
class Round final : public Step<Real> {
public:
    /// `exchanges` is where `set_exchanges` writes; null in an update.
    Round(NodeServices<Real>& services, unsigned thread, Time now, std::uint32_t node, std::uint32_t round,
          DrawCounts& draws, const Mixing& mixing, std::uint32_t exchange, std::uint32_t* exchanges = nullptr);

    /// Those that this node can send to in this round, ascending.
    [[nodiscard]] std::span<const std::uint32_t> neighbours() const;
    /// The same in the whole topology, active or not.
    [[nodiscard]] std::span<const std::uint32_t> all_neighbours() const;
    /// For a message to that neighbour alone.
    Addressee<Real> to(std::uint32_t neighbour) { return this->addressee(neighbours(), neighbour); }
    /// In `send`: how many exchanges this round has, each a `send` and an `update`. Neighbours must agree on it. With
    /// 0, nothing is sent and `update` follows at once.
    void set_exchanges(std::int64_t count);

    /// In `send`: makes this exchange an all-reduce, which all nodes must do together. See `declare_all_reduce`.
    void all_reduce(const Vector<Real>& values);
    /// The same for compressed vectors. Returns this node's own as the others decode it.
    const Vector<Real>& all_reduce(const Vector<Real>& values, const Compressor<Real>& compressor);
    /// In the `update` that follows: the sum of all nodes' vectors.
    [[nodiscard]] const Vector<Real>& reduced() const;

    /// The messages that came, by sender.
    std::vector<Letter<Real>> inbox() { return this->letters(heard); }

    /// Σ_j W_ij v_j over a part of the neighbours' messages, with `own` as this node's term. The weight of a missing
    /// message goes to `own`.
    Vector<Real>& mix(const Vector<Real>& own, std::size_t part = 0);
    /// own ← mix(own) + weight · vector, with the same bits, in one pass over memory.
    void mix_and_add(Vector<Real>& own, Real weight, const Vector<Real>& vector, std::size_t part = 0);
    /// The terms and weights of `mix`, combined by an aggregator.
    Vector<Real>& aggregate(const Aggregator<Real>& aggregator, const Vector<Real>& own, std::size_t part = 0);
    /// As `mix`, but a missing message's term is lost.
    Vector<Real>& collect(const Vector<Real>& own, std::size_t part = 0);
    double collect(double own, std::size_t part);

    /// Σ_j W_ij (v_j − own) over the messages that came, which is `mix` less `own`. Over all nodes these cancel, to
    /// the precision of a double. Add them up in doubles too, and a float32 run conserves its sums for any number of
    /// rounds. The result is valid until the next call.
    const Vector<double>& disagreement(const Vector<Real>& own, std::size_t part = 0);
    /// Adds `rate` times that to `total`.
    void add_disagreement(Vector<double>& total, double rate, const Vector<Real>& own, std::size_t part = 0);
    /// Adds `rate` times what this node has sent to `sum`, and `rate` times its disagreement to `disagreement`. If the
    /// messages are sparse, this touches only their positions.
    void accumulate_sent(Vector<double>& sum, Vector<double>& disagreement, double rate, std::size_t part = 0);
    /// c_i, where mixing conserves Σ c_i x_i: the relative share if W keeps the shares stationary, and otherwise 1.
    [[nodiscard]] double conserved_weight(std::uint32_t of_node) const;
    /// A part of one neighbour's message, which must not be missing.
    Vector<Real>& received(const ReceivedMessage& neighbour, std::size_t part = 0) {
        return this->read_vector(neighbour, part);
    }

    double own_weight = 1;                   ///< W_ii
    std::uint32_t exchange = 0;              ///< of this round, from 0
    std::span<const ReceivedMessage> heard;  ///< by sender; empty until `update`

    // For bindings, which have arrays of their own:
    /// `own_weight` and the weights of the missing messages.
    [[nodiscard]] double weight_with_missing() const;
    /// weight · own, plus the weighted messages.
    void sum_into(std::span<Real> total, std::span<const Real> own, double weight, std::size_t part);

private:
    friend class RingAllReduce<Real>;

    [[nodiscard]] RingAllReduce<Real>& ring() const;
    [[nodiscard]] std::span<const ReceivedMessage> combined_messages() const override { return heard; }
    Vector<Real>& sum(const Vector<Real>& own, double weight, std::size_t part);
    /// Whether every message that came has this part as positions and values, unchanged by noise or an attack.
    [[nodiscard]] bool are_all_sparse(std::size_t part, std::size_t length) const;

    const Mixing& mixing_;
    std::uint32_t* exchanges_;
    RingAllReduce<Real>* all_reduce_ = nullptr;
};

/// In the constructor of an algorithm that calls `all_reduce`. Unless it also sends other messages, a node's only
/// neighbour is the next on the ring.
void declare_all_reduce(Setup& setup, bool sends_other_messages = false);

/// An algorithm in synchronous rounds, as one node runs it. The first object is built from (settings, setup) and
/// copied to every node, which then sets x to its start.
template <class Real>
class Peer : public Role {
public:
    /// Writes this round's message to the neighbours. It leaves x as it is.
    virtual void send(Round<Real>& round) = 0;
    /// Runs once their messages are in.
    virtual void update(Round<Real>& round) = 0;
    /// Whether the messages in `inbox` are enough to close the exchange. It is asked as each one arrives, and changes
    /// nothing.
    virtual bool is_enough(Round<Real>& /*round*/) { return false; }
    /// The node's input to the algorithm's Negotiation, if it has one.
    [[nodiscard]] virtual double negotiation_input(double /*own_weight*/) const { return 0; }

    Vector<Real> x;
};

template <class Real>
std::unique_ptr<World> make_peer_world(RunContext& context, const std::function<Roles<Peer<Real>>(Setup&)>& build);

/// With several classes, one of their constructors sets `role_of`.
template <template <class> class... Classes>
void add_peer_algorithm(Registry& registry, const char* name, const char* description, const Parameters& parameters) {
    const auto make = []<class Real>(Real, const Settings& settings, RunContext& context) {
        return make_peer_world<Real>(context, [&](Setup& setup) {
            setup.scheduling.has_own_condition = (defines_is_enough<Classes<Real>, Peer<Real>> || ...);
            return Roles<Peer<Real>>::template of<Classes<Real>...>(settings, setup);
        });
    };
    add_algorithm(registry, name, description, parameters + peer_round_parameters(), make);
}

}  // namespace hearsay
