#include "models/privacy/mechanisms/gradient_ledger.hpp"

#include <algorithm>

namespace hearsay {
namespace {

/// The rounds in which each node works. If listing the draws would take too long, every round is counted.
std::vector<std::size_t> rounds_at_work(const PrivacyFacts& facts, std::size_t rounds) {
    constexpr double kMaxDraws = 2e7;
    const bool lists_draws =
        facts.participants &&
        static_cast<double>(rounds) * static_cast<double>(facts.participants(1).size()) <= kMaxDraws;
    std::vector<std::size_t> worked(facts.nodes.size(), lists_draws ? 0 : rounds);
    for (std::uint32_t round = 1; lists_draws && round <= rounds; ++round) {
        for (const std::uint32_t node : facts.participants(round)) ++worked[node];
    }
    return worked;
}

}  // namespace

GradientCounts declared_gradients(const PrivacyFacts& facts, std::size_t rounds) {
    GradientCounts counts = rounds_at_work(facts, rounds);
    for (std::size_t node = 0; node < counts.size(); ++node) {
        if (counts[node] > 0)
            counts[node] = counts[node] * facts.nodes[node].gradients_per_round + facts.initial_gradients;
    }
    return counts;
}

std::size_t GradientAccount::enter(std::uint32_t in_round) {
    if (std::exchange(round, in_round) != in_round) taken_before_round = taken;
    const std::size_t in_this_round = ++taken - taken_before_round;
    std::size_t& maximum = round == 1 ? in_first_round : max_in_later_round;
    maximum = std::max(maximum, in_this_round);
    return in_this_round - 1;
}

std::size_t GradientAccount::taken_in(std::size_t rounds) const {
    if (round <= rounds) return taken;
    return rounds == 0 ? 0 : std::min(taken_before_round, in_first_round + (rounds - 1) * max_in_later_round);
}

}  // namespace hearsay
