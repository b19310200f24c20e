#include "models/learning/api/peer.hpp"

#include "models/coding/message_parts.hpp"
#include "models/learning/api/all_reduce.hpp"
#include "models/learning/api/node_services.hpp"

namespace hearsay {
namespace {

template <class Real>
void add_sparse(Vector<double>& total, double weight, const Part& positions) {
    const std::uint32_t* places = positions.values<std::uint32_t>().data();
    const std::span<const Real> values = positions.next()->values<Real>();
    double* sums = total.data();
    for (std::size_t at = 0; at < values.size(); ++at) sums[places[at]] += weight * static_cast<double>(values[at]);
}

}  // namespace

template <class Real>
Round<Real>::Round(NodeServices<Real>& services, unsigned thread, Time now, std::uint32_t node, std::uint32_t round,
                   DrawCounts& draws, const Mixing& mixing, std::uint32_t exchange, std::uint32_t* exchanges)
    : Step<Real>(services, thread, now, node, round, draws),
      own_weight(mixing.own[node]),
      exchange(exchange),
      mixing_(mixing),
      exchanges_(exchanges) {}

template <class Real>
std::span<const std::uint32_t> Round<Real>::neighbours() const {
    return mixing_.out->receivers(this->node);
}

template <class Real>
std::span<const std::uint32_t> Round<Real>::all_neighbours() const {
    return this->services_.network.topology.graph.receivers(this->node);
}

template <class Real>
void Round<Real>::set_exchanges(std::int64_t count) {
    if (exchanges_ == nullptr) throw InputError("the algorithm calls set_exchanges outside its send handler");
    *exchanges_ = this->checked_exchanges(count, exchange == 0 ? 0 : exchange + 1);
}

template <class Real>
RingAllReduce<Real>& Round<Real>::ring() const {
    if (all_reduce_ == nullptr) throw InputError("the algorithm uses all_reduce, but has not declared that it uses it");
    return *all_reduce_;
}

template <class Real>
void Round<Real>::all_reduce(const Vector<Real>& values) {
    ring().begin(*this, values);
}

template <class Real>
const Vector<Real>& Round<Real>::all_reduce(const Vector<Real>& values, const Compressor<Real>& compressor) {
    return ring().begin(*this, values, compressor);
}

template <class Real>
const Vector<Real>& Round<Real>::reduced() const {
    return ring().result();
}

template <class Real>
void Round<Real>::sum_into(std::span<Real> total, std::span<const Real> own, double weight, std::size_t part) {
    if (this->sum_at_once(total, own, static_cast<Real>(weight), heard, part)) return;
    kernels<Real>().scale(total.data(), static_cast<Real>(weight), own.data(), own.size());
    this->workspace_.forgery.set_own_term(own);
    for (const ReceivedMessage& term : heard) {
        if (term.message != nullptr) this->add_received(total, static_cast<Real>(term.weight), term, part);
    }
    this->workspace_.forgery.set_own_term({});
}

template <class Real>
Vector<Real>& Round<Real>::sum(const Vector<Real>& own, double weight, std::size_t part) {
    Vector<Real>& total = this->temporary(span_of(own).size());
    sum_into(span_of(total), span_of(own), weight, part);
    return total;
}

template <class Real>
double Round<Real>::weight_with_missing() const {
    double weight = own_weight;
    for (const ReceivedMessage& term : heard) weight += term.message == nullptr ? term.weight : 0;
    return weight;
}

template <class Real>
Vector<Real>& Round<Real>::mix(const Vector<Real>& own, std::size_t part) {
    return sum(own, weight_with_missing(), part);
}

template <class Real>
void Round<Real>::mix_and_add(Vector<Real>& own, Real weight, const Vector<Real>& vector, std::size_t part) {
    if (vector.size() != own.size()) fail_lengths(span_of(own).size(), span_of(vector).size());
    const ScaledVector<Real> last{weight, vector};
    const auto own_share = static_cast<Real>(weight_with_missing());
    if (this->sum_at_once(span_of(own), span_of(own), own_share, heard, part, &last)) return;
    set_to_sum(own, {{1, mix(own, part)}, last});
}

template <class Real>
Vector<Real>& Round<Real>::aggregate(const Aggregator<Real>& aggregator, const Vector<Real>& own, std::size_t part) {
    if (!aggregator) return mix(own, part);
    this->workspace_.forgery.set_own_term(span_of(own));
    Vector<Real>& result =
        this->combine(aggregator, {this->node, this->t, {&own}, {weight_with_missing()}}, heard, 1, part);
    this->workspace_.forgery.set_own_term({});
    return result;
}

template <class Real>
Vector<Real>& Round<Real>::collect(const Vector<Real>& own, std::size_t part) {
    return sum(own, own_weight, part);
}

template <class Real>
double Round<Real>::collect(double own, std::size_t part) {
    double total = own_weight * own;
    for (const ReceivedMessage& term : heard)
        total += term.message != nullptr ? term.weight * this->read_scalar(term, part) : 0;
    return total;
}

template <class Real>
const Vector<double>& Round<Real>::disagreement(const Vector<Real>& own, std::size_t part) {
    Vector<double>& total = this->workspace_.disagreement;
    total.setZero(own.size());
    add_disagreement(total, 1, own, part);
    return total;
}

template <class Real>
void Round<Real>::add_disagreement(Vector<double>& total, double rate, const Vector<Real>& own, std::size_t part) {
    const std::size_t length = span_of(own).size();
    double weight_of_sparse = 0;
    this->workspace_.forgery.set_own_term(span_of(own));
    for (const ReceivedMessage& term : heard) {
        if (term.message == nullptr) continue;
        const double weight = rate * term.weight;
        const Part* sent = this->undisturbed_part(term, part, length);
        if (sent != nullptr && sent->element == Element::position) {
            add_sparse<Real>(total, weight, *sent);
            weight_of_sparse += weight;
            continue;
        }
        const Real* values = sent != nullptr ? sent->values<Real>().data() : this->read_vector(term, part).data();
        kernels<Real>().add_difference(total.data(), weight, values, own.data(), length);
    }
    this->workspace_.forgery.set_own_term({});
    if (weight_of_sparse != 0) add_widened(total, -weight_of_sparse, own);
}

template <class Real>
bool Round<Real>::are_all_sparse(std::size_t part, std::size_t length) const {
    return std::ranges::all_of(heard, [&](const ReceivedMessage& term) {
        if (term.message == nullptr) return true;
        const Part* sent = this->undisturbed_part(term, part, length);
        return sent != nullptr && sent->element == Element::position;
    });
}

template <class Real>
void Round<Real>::accumulate_sent(Vector<double>& sum, Vector<double>& disagreement, double rate, std::size_t part) {
    const Message& message = this->sent_message({});
    const Part* own = find_part(message.payload, part, false);
    const std::size_t length = this->length_of(message, part);
    for (const Vector<double>* total : {&sum, &disagreement}) {
        if (span_of(*total).size() != length) fail_lengths(span_of(*total).size(), length);
    }
    if (own->element != Element::position || !are_all_sparse(part, length)) {
        const Vector<Real>& dense = this->sent(part);
        add_widened(sum, rate, dense);
        return add_disagreement(disagreement, rate, dense, part);
    }
    double weight_of_others = 0;
    for (const ReceivedMessage& term : heard) {
        if (term.message == nullptr) continue;
        add_sparse<Real>(disagreement, rate * term.weight, *find_part(term.message->payload, part, false));
        weight_of_others += rate * term.weight;
    }
    add_sparse<Real>(sum, rate, *own);
    add_sparse<Real>(disagreement, -weight_of_others, *own);
}

template <class Real>
double Round<Real>::conserved_weight(std::uint32_t of_node) const {
    return this->services_.conserved_weights[of_node];
}

template class Round<float>;
template class Round<double>;

}  // namespace hearsay
