#include "tools/audit/noise_check.hpp"

#include <algorithm>
#include <deque>

namespace hearsay {
namespace {

constexpr double kStandardErrors = 6;

}  // namespace

void NoiseCheck::Correlation::add(const Numbers& one, const Numbers& other) {
    for (std::size_t k = 0; k < one.size(); ++k) {
        const double product = one[k] * other[k];
        if (!std::isfinite(product)) continue;
        sum += product;
        squares += product * product;
    }
}

void NoiseCheck::add(const Transcript& transcript, const AuditRunner& runner) {
    const double variance = runner.claim().is_gaussian ? 1 : 2;
    variance_of_square_ = runner.claim().is_gaussian ? 2 : 5;
    std::deque<const Numbers*> earlier;
    for (const auto& [place, seen] : transcript.releases) {
        const bool is_lost_in_rounding = !(seen.scale > 10 * runner.rounding(seen.release));
        if (is_lost_in_rounding) continue;
        for (const double value : seen.noise) squares_ += value * value / variance;
        values_ += static_cast<double>(seen.noise.size());
        for (std::size_t lag = 0; lag < earlier.size(); ++lag) with_earlier_.at(lag).add(seen.noise, *earlier[lag]);
        earlier.push_front(&seen.noise);
        earlier.resize(std::min(earlier.size(), with_earlier_.size()));
    }
    for (const auto& [own, other] : transcript.noise_pairs) with_other_node_.add(own, other);
}

bool NoiseCheck::is_too_small() const {
    return squares_ < values_ - kStandardErrors * std::sqrt(variance_of_square_ * values_);
}

bool NoiseCheck::is_reused() const {
    const auto is_significant = [](const Correlation& products) {
        return std::abs(products.sum) > kStandardErrors * std::sqrt(products.squares);
    };
    return is_significant(with_other_node_) || std::ranges::any_of(with_earlier_, is_significant);
}

}  // namespace hearsay
