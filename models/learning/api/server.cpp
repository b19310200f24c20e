#include "models/learning/api/server.hpp"

#include "models/learning/api/node_services.hpp"

namespace hearsay {

template <class Real>
ServerRound<Real>::ServerRound(NodeServices<Real>& services, std::uint32_t node, std::uint32_t round, DrawCounts& draws,
                               std::span<const std::uint32_t> clients, std::uint32_t* exchanges)
    : Step<Real>(services, 0, services.kernel.now(), node, round, draws), clients_(clients), exchanges_(exchanges) {}

template <class Real>
const Vector<Real>& ServerRound<Real>::scaled_sum(double divisor, std::size_t part) {
    Vector<Real>& total =
        this->temporary(heard.empty() ? this->services_.setup.dimension : this->length_of(*heard[0].message, part));
    total.setZero();
    for (const ReceivedMessage& answer : heard) {
        if (answer.weight > 0)
            this->add_received(span_of(total), static_cast<Real>(answer.weight / divisor), answer, part);
    }
    if (this->services_.network.transport.summing_medium() != nullptr && total_share() > 0)
        add_channel_noise(total, divisor, part);
    return total;
}

template <class Real>
void ServerRound<Real>::add_channel_noise(Vector<Real>& total, double divisor, std::size_t part) {
    Vector<Real>& values = this->temporary(span_of(total).size());
    std::vector<SummingMedium::Signal> signals;
    for (const ReceivedMessage& answer : heard) {
        values.setZero();
        this->add_received(span_of(values), 1, answer, part);
        double squares = 0;
        for (const double value : values) squares += value * value;
        const double mean_square = answer.weight * answer.weight * squares / static_cast<double>(values.size());
        signals.push_back({answer.message, mean_square});
    }
    const DrawKey key{this->node, this->node, this->round_, heard[0].message->draw_phase(),
                      static_cast<std::uint32_t>(part)};
    const double deviation = this->services_.network.transport.summing_medium()->noise_of_sum(signals) / divisor;
    if (deviation > 0) this->services_.streams.link_noise(key).add_normal(span_of(total), deviation);
}

template <class Real>
void ServerRound<Real>::require_single_answers() const {
    if (this->services_.network.transport.summing_medium() == nullptr) return;
    throw InputError(
        "the algorithm reads individual replies, but this medium gives the server only their sum: use the round's sum "
        "or mean, or another medium");
}

template <class Real>
double ServerRound<Real>::total_share() const {
    double shares = 0;
    for (const ReceivedMessage& answer : heard) shares += answer.weight;
    return shares;
}

template <class Real>
const Vector<Real>& ServerRound<Real>::aggregate(const Aggregator<Real>& aggregator, std::size_t part) {
    if (!aggregator || heard.empty()) return mean(part);
    require_single_answers();
    return this->combine(aggregator, {this->node, this->t}, heard, total_share(), part);
}

template <class Real>
void ServerRound<Real>::set_exchanges(std::int64_t count) {
    if (exchanges_ == nullptr) throw InputError("the algorithm calls set_exchanges outside its ask handler");
    if (count > 1 && this->services_.setup.tiers > 1)
        throw InputError("the algorithm calls set_exchanges in a tree, where a round has one request");
    *exchanges_ = this->checked_exchanges(count, exchange + 1);
}

template class ServerRound<float>;
template class ServerRound<double>;

}  // namespace hearsay
