#include "models/rounds/server.hpp"

#include "models/rounds/session.hpp"

namespace hearsay {

template <class Real>
const Vector<Real>& ServerRound<Real>::scaled_sum(double divisor, std::size_t part) {
    Vector<Real>& total = this->temporary();
    total.setZero();
    for (const Heard& answer : heard) {
        if (answer.weight > 0) this->add_received(total, static_cast<Real>(answer.weight / divisor), answer, part);
    }
    return total;
}

template <class Real>
const Vector<Real>& ServerRound<Real>::mean(std::size_t part) {
    double shares = 0;
    for (const Heard& answer : heard) shares += answer.weight;
    return scaled_sum(shares, part);
}

template <class Real>
void ServerRound<Real>::allot(const Numbers& weights, Numbers bits) {
    std::ranges::fill(this->session_.bit_allocation, 0);
    for (std::size_t at = 0; at < heard.size(); ++at)
        this->session_.allot(this->round_, heard[at].sender, weights[at], bits[at]);
    allotted = std::move(bits);
}

template class ServerRound<float>;
template class ServerRound<double>;

}  // namespace hearsay
