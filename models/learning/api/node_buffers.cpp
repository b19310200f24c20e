#include "models/learning/api/node_buffers.hpp"

#include <fmt/format.h>
#include "models/coding/compressor.hpp"

namespace hearsay {
namespace {

template <class Real>
Eigen::Map<const Vector<Real>> last_part(const Payload& payload) {
    const Part* last = payload.begin();
    while (last->next() != payload.end()) last = last->next();
    return {last->values<Real>().data(), last->count};
}

}  // namespace

template <class Real>
Vector<Real> NodeBuffers<Real>::start() const {
    return Eigen::Map<const Vector<Real>>(problem_.buffer_start.data(), std::ssize(problem_.buffer_start));
}

template <class Real>
Vector<Real>& NodeBuffers<Real>::own(std::uint32_t node) {
    if (by_node_[node].size() == 0) by_node_[node] = start();
    return by_node_[node];
}

template <class Real>
void NodeBuffers<Real>::attach(std::uint32_t node, Outbox& outbox, bool even_if_empty) {
    for (const MessageBuilder& builder : outbox.builders()) {
        if (builder.message->payload.empty() && !even_if_empty) continue;
        const Compressed written = size_.scale(append_plain(own(node), builder.message->payload));
        builder.message->bits += written.bits;
        builder.cost->nominal_bits += written.nominal_bits;
    }
}

template <class Real>
void NodeBuffers<Real>::mix(std::uint32_t node, double own_weight, std::span<const ReceivedMessage> received) {
    Vector<double> sum = own_weight * own(node).template cast<double>();
    double weight = own_weight;
    for (const ReceivedMessage& term : received) {
        if (term.message == nullptr) continue;
        sum += term.weight * last_part<Real>(term.message->payload).template cast<double>();
        weight += term.weight;
    }
    if (weight > 0) own(node) = (sum / weight).template cast<Real>();
}

template <class Real>
Vector<Real> NodeBuffers<Real>::to_measure(std::uint32_t node) const {
    if (has_data(node) || are_sent_) return by_node_[node].size() > 0 ? by_node_[node] : start();
    Vector<double> sum = Vector<double>::Zero(std::ssize(problem_.buffer_start));
    double weight = 0;
    for (std::uint32_t client = 0; has_data(client); ++client) {
        if (by_node_[client].size() == 0) continue;
        sum += problem_.shares[client] * by_node_[client].template cast<double>();
        weight += problem_.shares[client];
    }
    return weight > 0 ? Vector<Real>((sum / weight).template cast<Real>()) : start();
}

template <class Real>
std::string NodeBuffers<Real>::describe(std::uint32_t measured_node) const {
    const std::size_t count = problem_.buffer_start.size();
    if (are_sent_)
        return fmt::format("The model's buffers, {} values, are sent with its messages and counted in bits.", count);
    return fmt::format(
        R"(The model's buffers, {} values, stay at each node and cost no bits, yet {} is measured with {}. )"
        R"(To send them, set problem.buffers to "sent".)",
        count, has_data(measured_node) ? "the mean model" : "the server's model",
        has_data(measured_node) ? "their mean" : "their mean over the clients that have trained");
}

template class NodeBuffers<float>;
template class NodeBuffers<double>;

}  // namespace hearsay
