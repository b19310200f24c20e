#include "models/rounds/peer.hpp"

namespace hearsay {

template <class Real>
Vector<Real>& Round<Real>::sum(const Vector<Real>& own, double weight, std::size_t part) {
    this->require_dimension(own);
    Vector<Real>& total = this->temporary();
    if (own.size() == 1) {
        total[0] = static_cast<Real>(weight) * own[0];
    } else if (this->sum_at_once(total, own, static_cast<Real>(weight), heard, part)) {
        return total;
    } else {
        kernels<Real>().scale(total.data(), static_cast<Real>(weight), own.data(), span_of(own).size());
    }
    for (const Heard& term : heard) {
        if (term.message != nullptr) this->add_received(total, static_cast<Real>(term.weight), term, part);
    }
    return total;
}

template <class Real>
Vector<Real>& Round<Real>::mix(const Vector<Real>& own, std::size_t part) {
    double weight = own_weight;
    for (const Heard& term : heard) weight += term.message == nullptr ? term.weight : 0;
    return sum(own, weight, part);
}

template <class Real>
Vector<Real>& Round<Real>::collect(const Vector<Real>& own, std::size_t part) {
    return sum(own, own_weight, part);
}

template <class Real>
double Round<Real>::collect(double own, std::size_t part) {
    double total = own_weight * own;
    for (const Heard& term : heard) total += term.message != nullptr ? term.weight * this->read_scalar(term, part) : 0;
    return total;
}

template class Round<float>;
template class Round<double>;

}  // namespace hearsay
