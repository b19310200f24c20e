#include "models/learning/robustness/forgery.hpp"

#include "models/coding/compressor.hpp"
#include "models/coding/message_parts.hpp"

namespace hearsay {

template <class Real>
void Forgery<Real>::add(std::span<Real> sum, Real weight, const ReceivedMessage& received,
                        const ForgeryTarget& target) {
    const Attack& attack = target.byzantine.attack;
    const Message& message = *received.message;
    add_vector(sum, weight * static_cast<Real>(attack.own), find_part(message.payload, target.part, false));
    if (attack.is_omniscient())
        kernels<Real>().add_scaled(sum.data(), weight, omniscient_term(sum.size(), target).data(), sum.size());
    const DrawKey key{received.sender, 0, message.round, message.draw_phase(), static_cast<std::uint32_t>(target.part)};
    if (attack.noise > 0) target.byzantine.noise(key).add_normal(sum, weight * attack.noise);
}

template <class Real>
const Vector<Real>& Forgery<Real>::omniscient_term(std::size_t length, const ForgeryTarget& target) {
    if (std::exchange(cached_part_, target.part) == target.part && span_of(cached_).size() == length) return cached_;
    Vector<Real> mean = Vector<Real>::Zero(length);
    Vector<Real> squares = mean;
    Vector<Real> honest = mean;
    Real count = 0;
    const auto count_honest = [&] {  // Welford's sums
        const Vector<Real> offset = honest - mean;
        mean += offset / ++count;
        squares += offset.cwiseProduct(honest - mean);
    };
    if (own_term_.size() == length && !target.byzantine.is_faulty(target.receiver)) {
        std::ranges::copy(own_term_, honest.data());
        count_honest();
    }
    for (const ReceivedMessage& other : target.messages) {
        if (other.message == nullptr || target.byzantine.is_faulty(other.sender)) continue;
        const Part* values = find_part(other.message->payload, target.part, false);
        const std::size_t found = vector_length(values, other.message->payload, target.dimension);
        if (found != length) fail_lengths(length, found);
        honest.setZero();
        add_vector<Real>(span_of(honest), 1, values);
        count_honest();
    }
    const Attack& attack = target.byzantine.attack;
    const auto deviation = [&](Real sum) { return count > 1 ? std::sqrt(std::max<Real>(sum, 0) / (count - 1)) : 0; };
    cached_ =
        static_cast<Real>(attack.mean) * mean + static_cast<Real>(attack.deviation) * squares.unaryExpr(deviation);
    return cached_;
}

template class Forgery<float>;
template class Forgery<double>;

}  // namespace hearsay
