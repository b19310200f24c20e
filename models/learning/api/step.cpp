#include "models/learning/api/step.hpp"

#include "models/coding/message_parts.hpp"
#include "models/learning/api/node_services.hpp"

namespace hearsay {

template <class Real>
void Step<Real>::add_received(std::span<Real> sum, Real weight, const ReceivedMessage& received, std::size_t part) {
    const Message& message = *received.message;
    const Part* values = find_part(message.payload, part, false);
    const std::size_t length = vector_length(values, message.payload, services_.setup.dimension);
    if (length != sum.size()) fail_lengths(sum.size(), length);
    if (services_.byzantine.is_faulty(received.sender)) {
        this->workspace_.forgery.add(
            sum, weight, received,
            {services_.byzantine, this->node, combined_messages(), part, services_.setup.dimension});
    } else {
        add_vector(sum, weight, values);
    }
    if (!services_.network.transport.is_noisy()) return;
    const double deviation = services_.network.transport.medium().noise(received.sender, this->node);
    const DrawKey key{received.sender, this->node, message.round, message.draw_phase(),
                      static_cast<std::uint32_t>(part)};
    if (deviation > 0) services_.streams.link_noise(key).add_normal(sum, weight * deviation);
}

template <class Real>
const Part* Step<Real>::undisturbed_part(const ReceivedMessage& received, std::size_t part, std::size_t length) const {
    const Part* values = find_part(received.message->payload, part, false);
    const std::size_t found = vector_length(values, received.message->payload, services_.setup.dimension);
    if (found != length) fail_lengths(length, found);
    return services_.network.transport.is_noisy() || services_.byzantine.is_faulty(received.sender) ? nullptr : values;
}

template <class Real>
bool Step<Real>::sum_at_once(std::span<Real> sum, std::span<const Real> own, Real weight,
                             std::span<const ReceivedMessage> received, std::size_t part,
                             const ScaledVector<Real>* last) {
    constexpr std::size_t kMaxTerms = 16;
    if (received.size() >= kMaxTerms || services_.network.transport.is_noisy() || services_.byzantine.exist())
        return false;
    std::array<const Real*, kMaxTerms + 1> terms;
    std::array<Real, kMaxTerms + 1> weights;
    terms[0] = own.data();
    weights[0] = weight;
    std::size_t count = 1;
    for (const ReceivedMessage& term : received) {
        if (term.message == nullptr) continue;
        const Part* values = find_part(term.message->payload, part, false);
        if (values->element == Element::position || values->count != own.size()) return false;
        terms[count] = values->values<Real>().data();
        weights[count++] = static_cast<Real>(term.weight);
    }
    if (last != nullptr) {
        terms[count] = last->vector.data();
        weights[count++] = last->weight;
    }
    if (own.size() == 1) {
        Real total = weight * own[0];
        for (std::size_t k = 1; k < count; ++k) total += weights[k] * *terms[k];
        sum[0] = total;
        return true;
    }
    kernels<Real>().product({sum.data(), 0, weights.data(), 0, 1, terms.data(), 1, own.size(), count, nullptr});
    return true;
}

template <class Real>
Vector<Real>& Step<Real>::read_vector(const ReceivedMessage& received, std::size_t part) {
    Vector<Real>& values = this->temporary(this->length_of(*received.message, part));
    const Part* sent = undisturbed_part(received, part, span_of(values).size());
    if (sent != nullptr && sent->element != Element::position) {
        // One pass. Adding 0 turns −0 into 0, as the sum below does.
        return values = Eigen::Map<const Vector<Real>>(sent->values<Real>().data(), values.size()).array() + Real{0};
    }
    values.setZero();
    add_received(span_of(values), 1, received, part);
    return values;
}

template <class Real>
double Step<Real>::read_scalar(const ReceivedMessage& received, std::size_t part) {
    return find_part(received.message->payload, part, true)->values<double>()[0];
}

template <class Real>
Vector<Real>& Step<Real>::combine(const Aggregator<Real>& aggregator, Aggregation<Real> terms,
                                  std::span<const ReceivedMessage> received, double divisor, std::size_t part) {
    for (const ReceivedMessage& each : received) {
        if (each.message == nullptr) continue;
        terms.vectors.push_back(&read_vector(each, part));
        terms.weights.push_back(each.weight / divisor);
    }
    const std::size_t length = span_of(*terms.vectors[0]).size();
    for (const Vector<Real>* vector : terms.vectors) {
        if (span_of(*vector).size() != length) fail_lengths(length, span_of(*vector).size());
    }
    Vector<Real>& result = this->temporary(length);
    aggregator(terms, result);
    return result;
}

template <class Real>
std::vector<Letter<Real>> Step<Real>::letters(std::span<const ReceivedMessage> received) {
    std::vector<Letter<Real>> arrived;
    arrived.reserve(received.size());
    for (const ReceivedMessage& each : received) {
        if (each.message != nullptr) arrived.emplace_back(*this, each);
    }
    return arrived;
}

template class Step<float>;
template class Step<double>;

}  // namespace hearsay
