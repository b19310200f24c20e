#pragma once

#include "models/rounds/step.hpp"

namespace hearsay {

/// One node's view of a synchronous round.
template <class Real>
class Round final : public Step<Real> {
public:
    using Step<Real>::Step;

    /// Σ_j W_ij v_j over a part of the neighbours' messages, with `own` as this node's term. The weight of a missing
    /// message goes to `own`.
    Vector<Real>& mix(const Vector<Real>& own, std::size_t part = 0);
    /// The same, but a missing message's term is lost.
    Vector<Real>& collect(const Vector<Real>& own, std::size_t part = 0);
    double collect(double own, std::size_t part);

    /// A part of one neighbour's message, which must not be missing.
    Vector<Real>& received(const Heard& neighbour, std::size_t part = 0) { return this->read_vector(neighbour, part); }

    double own_weight = 1;         ///< W_ii
    double bits = 0;               ///< this node's share of `Setup::bit_budget`
    std::span<const Heard> heard;  ///< by sender; empty until `update`

private:
    Vector<Real>& sum(const Vector<Real>& own, double weight, std::size_t part);
};

/// An algorithm in synchronous rounds, as one node runs it. The first object is built from (settings, setup) and
/// copied to every node, which then sets x to its start.
template <class Real>
class Peer {
public:
    virtual ~Peer() = default;
    /// Writes this round's message to the neighbours. It leaves x as it is.
    virtual void send(Round<Real>& round) = 0;
    /// Runs once their messages are in.
    virtual void update(Round<Real>& round) = 0;
    [[nodiscard]] virtual StateList<Real> state() const { return {}; }

    Vector<Real> x;
};

template <class Real>
std::unique_ptr<World> make_peer_world(const Settings& settings, RunContext& context,
                                       const std::function<Prototype<Peer<Real>>(Setup&)>& build);

template <template <class> class Algorithm>
void add_peer_algorithm(Registry& registry, const char* name, const char* description, const Parameters& parameters) {
    add_algorithm(registry, name, description, parameters + round_parameters(),
                  []<class Real>(Real, const Settings& settings, RunContext& context) {
                      return make_peer_world<Real>(settings, context, [&](Setup& setup) {
                          return Prototype<Peer<Real>>::of(Algorithm<Real>(settings, setup));
                      });
                  });
}

}  // namespace hearsay
