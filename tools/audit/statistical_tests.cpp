#include "tools/audit/statistical_tests.hpp"

#include <algorithm>
#include <deque>

#include "tools/statistics/averages.hpp"

namespace hearsay {
namespace {

constexpr double kStandardErrors = 6;

using ByBatch = std::map<std::size_t, double>;

/// The log density of each batch's noisy releases, up to a constant, given the noise-free values of `supposed`.
ByBatch log_densities(const Transcript& transcript, const Transcript& supposed, bool is_gaussian) {
    ByBatch densities;
    for (const auto& [place, seen] : transcript.releases) {
        const auto other = supposed.releases.find(place);
        if (other == supposed.releases.end() || !(seen.scale > 0)) continue;
        double& density = densities[seen.release.batch];
        for (std::size_t k = 0; k < seen.noise.size(); ++k) {
            const double noise = seen.noise[k] + (seen.release.clean[k] - other->second.release.clean[k]) / seen.scale;
            density -= is_gaussian ? noise * noise / 2 : std::abs(noise);
        }
    }
    return densities;
}

/// ln(rate · exp(with) + (1 − rate) · exp(without))
double log_mixture(double rate, double with, double without) {
    if (rate == 1) return with;
    const double larger = std::max(with, without);
    return larger + std::log(rate * std::exp(with - larger) + (1 - rate) * std::exp(without - larger));
}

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

double log_likelihood_ratio(const AuditRunner& runner, const std::array<Side, 2>& sides, std::size_t truth,
                            std::uint32_t trial, const Transcript& transcript) {
    const Claim& claim = runner.claim();
    const auto suppose = [&](const Side& side) {
        const bool is_what_ran = side == sides.at(truth) && (claim.rate == 1 || !side);
        if (is_what_ran) return log_densities(transcript, transcript, claim.is_gaussian);
        const std::optional<Transcript> supposed = runner.run(side, Attendance::always, trial, &transcript);
        return log_densities(transcript, supposed.value(), claim.is_gaussian);
    };
    ByBatch first = suppose(sides[0]);
    ByBatch without = claim.rate < 1 && sides[0] ? suppose({}) : first;
    double ratio = 0;
    for (const auto& [batch, second] : suppose(sides[1]))
        ratio +=
            log_mixture(claim.rate, second, without[batch]) - log_mixture(claim.rate, first[batch], without[batch]);
    return ratio;
}

// For any test, TPR ≤ e^ε · FPR + δ. The thresholds are fixed in advance, with a Bonferroni correction.
double epsilon_lower_bound(const std::array<Numbers, 2>& ratios, double delta) {
    constexpr std::array kThresholds{0.0, 1.0, 2.0, 3.0, 5.0};
    constexpr double kRisk = 0.05 / (4 * kThresholds.size());
    double epsilon = 0;
    for (const std::size_t guess : {0, 1}) {
        for (const double threshold : kThresholds) {
            const auto guesses_on = [&](const Numbers& side) {
                const auto is_guessed = [&](double ratio) { return (guess == 1 ? ratio : -ratio) > threshold; };
                return static_cast<std::size_t>(std::ranges::count_if(side, is_guessed));
            };
            const Numbers& right = ratios.at(guess);
            const Numbers& wrong = ratios.at(1 - guess);
            const double hits = clopper_pearson_lower(guesses_on(right), right.size(), kRisk);
            const double false_alarms =
                1 - clopper_pearson_lower(wrong.size() - guesses_on(wrong), wrong.size(), kRisk);
            if (hits > delta) epsilon = std::max(epsilon, std::log((hits - delta) / false_alarms));
        }
    }
    return epsilon;
}

}  // namespace hearsay
