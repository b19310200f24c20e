#pragma once

#include "models/learning/api/peer.hpp"

namespace hearsay {

/// One node's part in all-reduces on the ring 0 → 1 → … → 0. It stands between the agent and the algorithm, to which
/// all the steps of an all-reduce are one exchange.
template <class Real>
class RingAllReduce {
public:
    explicit RingAllReduce(std::uint32_t nodes) : nodes_(nodes) {}

    /// In place of the algorithm's handlers, which they call at the start and the end of each of its exchanges.
    void send(Peer<Real>& peer, Round<Real>& round);
    void update(Peer<Real>& peer, Round<Real>& round);

    /// n − 1 steps of reduce-scatter and n − 1 of all-gather, each with one of n chunks.
    void begin(Round<Real>& round, const Vector<Real>& values);
    /// Compressed vectors cannot be added as they are, so each goes round the ring whole, in n − 1 steps. Returns this
    /// node's as the others decode it.
    const Vector<Real>& begin(Round<Real>& round, const Vector<Real>& values, const Compressor<Real>& compressor);
    [[nodiscard]] const Vector<Real>& result() const;

    void visit(StateVisit& state) {
        state.keep("phase", phase_, "step", step_, "exchange", exchange_, "exchanges", exchanges_, "values", values_,
                   "sum", sum_, "bits_to_forward", bits_to_forward_);
    }

private:
    enum class Phase : std::uint8_t { none, chunks, whole_vectors, done };

    [[nodiscard]] std::uint32_t steps() const;
    /// The chunk that a node sends in this step.
    [[nodiscard]] Eigen::VectorBlock<Vector<Real>> chunk_from(std::uint32_t node);
    void start(Round<Real>& round, Phase phase);
    void write_step(Round<Real>& round);
    void read_step(Round<Real>& round);
    void call(Peer<Real>& peer, void (Peer<Real>::*handler)(Round<Real>&), Round<Real>& round);

    std::uint32_t nodes_;
    Phase phase_ = Phase::none;
    std::uint32_t step_ = 0;
    std::uint32_t exchange_ = 0;  ///< as the algorithm counts them
    std::uint32_t exchanges_ = 1;
    Vector<Real> values_;  ///< the partial sums, or the vector to forward; at the end, the result
    Vector<double> sum_;   ///< of whole vectors, in doubles since each node adds them in another order
    std::optional<Bits> bits_to_forward_;
};

}  // namespace hearsay
