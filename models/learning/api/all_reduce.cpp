#include "models/learning/api/all_reduce.hpp"

#include <algorithm>

#include "models/coding/message_parts.hpp"
#include "models/learning/api/node_services.hpp"

namespace hearsay {

template <class Real>
std::uint32_t RingAllReduce<Real>::steps() const {
    if (phase_ == Phase::chunks) return 2 * (nodes_ - 1);
    return phase_ == Phase::whole_vectors ? nodes_ - 1 : 0;
}

template <class Real>
Eigen::VectorBlock<Vector<Real>> RingAllReduce<Real>::chunk_from(std::uint32_t node) {
    const Eigen::Index chunk = (node + 2 * nodes_ - step_) % nodes_;
    const Eigen::Index first = chunk * values_.size() / nodes_;
    return values_.segment(first, (chunk + 1) * values_.size() / nodes_ - first);
}

template <class Real>
void RingAllReduce<Real>::call(Peer<Real>& peer, void (Peer<Real>::*handler)(Round<Real>&), Round<Real>& round) {
    std::uint32_t* const agents_count = round.exchanges_;
    const std::uint32_t agents_exchange = std::exchange(round.exchange, exchange_);
    if (agents_count != nullptr) round.exchanges_ = &exchanges_;
    round.all_reduce_ = this;
    (peer.*handler)(round);
    round.exchange = agents_exchange;
    round.exchanges_ = agents_count;
}

template <class Real>
void RingAllReduce<Real>::send(Peer<Real>& peer, Round<Real>& round) {
    if (round.exchange == 0) {
        step_ = exchange_ = 0;
        exchanges_ = 1;
    }
    if (step_ == 0) {
        phase_ = Phase::none;
        call(peer, &Peer<Real>::send, round);
    } else {
        write_step(round);
    }
    if (exchanges_ == 0 && phase_ != Phase::none)
        throw InputError("the algorithm calls all_reduce in a round with 0 exchanges");
    const std::uint32_t steps_left = std::max(steps() - step_, 1U);
    const std::uint32_t later = exchange_ + 1 < exchanges_ ? 1 : 0;
    round.set_exchanges(exchanges_ == 0 ? 0 : std::int64_t{round.exchange} + steps_left + later);
}

template <class Real>
void RingAllReduce<Real>::update(Peer<Real>& peer, Round<Real>& round) {
    if (steps() > 0) read_step(round);
    if (++step_ < steps()) return;
    if (phase_ == Phase::whole_vectors) values_ = narrowed<Real>(sum_);
    if (phase_ != Phase::none) {
        phase_ = Phase::done;
        round.heard = {};
    }
    call(peer, &Peer<Real>::update, round);
    step_ = 0;
    ++exchange_;
}

template <class Real>
void RingAllReduce<Real>::start(Round<Real>& round, Phase phase) {
    if (round.exchanges_ == nullptr) throw InputError("the algorithm calls all_reduce outside its send handler");
    if (phase_ != Phase::none || !round.unsent()->payload.empty())
        throw InputError(
            "an all_reduce uses a whole exchange: send other vectors in a separate exchange, with set_exchanges");
    phase_ = phase;
}

template <class Real>
void RingAllReduce<Real>::begin(Round<Real>& round, const Vector<Real>& values) {
    start(round, Phase::chunks);
    values_ = values;
    if (steps() > 0) write_step(round);
}

template <class Real>
const Vector<Real>& RingAllReduce<Real>::begin(Round<Real>& round, const Vector<Real>& values,
                                               const Compressor<Real>& compressor) {
    if (compressor.is_identity() || nodes_ == 1) {
        begin(round, values);
        return round.temporary(span_of(values).size()) = values;  // the caller's may be a temporary
    }
    start(round, Phase::whole_vectors);
    Addressee<Real> next = round.to((round.node + 1) % nodes_);
    next.send(values, compressor);
    values_ = next.sent();
    sum_ = widened(values_);
    return values_;
}

template <class Real>
void RingAllReduce<Real>::write_step(Round<Real>& round) {
    Addressee<Real> next = round.to((round.node + 1) % nodes_);
    if (phase_ == Phase::whole_vectors) {
        if (bits_to_forward_) next.forward(values_, *bits_to_forward_);
    } else if (const auto chunk = chunk_from(round.node); chunk.size() > 0) {
        Vector<Real>& values = round.temporary(chunk.size());
        values = chunk;
        const bool is_scalar = values_.size() == 1 && round.services_.setup.dimension > 1;
        if (is_scalar) return next.forward(values, Bits{8 * sizeof(Real)});  // a simulated size does not scale it
        next.send(values);
    }
}

template <class Real>
void RingAllReduce<Real>::read_step(Round<Real>& round) {
    const std::uint32_t previous = (round.node + nodes_ - 1) % nodes_;
    const auto received = std::ranges::find(round.heard, previous, &ReceivedMessage::sender);
    bits_to_forward_.reset();
    if (received == round.heard.end() || received->message == nullptr) return;
    const Vector<Real>& values = round.received(*received);
    const Eigen::Index expected = phase_ == Phase::chunks ? chunk_from(previous).size() : values_.size();
    if (values.size() != expected) fail_lengths(expected, values.size());
    if (phase_ == Phase::whole_vectors) {
        add_widened(sum_, 1, values);
        values_ = values;
        const Bits buffers = round.exchange == 0 ? round.services_.buffers.bits() : Bits{};
        bits_to_forward_ = Bits{received->message->bits.count - buffers.count};
    } else if (step_ + 1 < nodes_) {
        chunk_from(previous) += values;
    } else {
        chunk_from(previous) = values;
    }
}

template <class Real>
const Vector<Real>& RingAllReduce<Real>::result() const {
    if (phase_ != Phase::done) throw InputError("the algorithm reads `reduced` outside the update after an all_reduce");
    return values_;
}

template class RingAllReduce<float>;
template class RingAllReduce<double>;

void declare_all_reduce(Setup& setup, bool sends_other_messages) {
    setup.network.all_reduces = true;
    setup.network.uses_ring_alone = !sends_other_messages;
    setup.network.uses_weights = sends_other_messages;
    setup.memory.scratch_vectors += 3;
    setup.conserved_sum = "the nodes end an all-reduce with different sums";
}

}  // namespace hearsay
