#include "models/privacy/mechanisms/ledgers.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "sim/base/error.hpp"

namespace hearsay {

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

ReleaseLedger::ReleaseLedger(std::size_t nodes, std::size_t releases_a_round)
    : accounts_(nodes, Account{0, std::vector<bool>(releases_a_round)}) {}

std::size_t ReleaseLedger::charge(std::uint32_t node, std::size_t t, std::optional<std::size_t> part) {
    Account& account = accounts_.at(node);
    std::vector<bool>& is_made = account.is_made;
    if (account.step != t) std::fill(is_made.begin(), is_made.end(), false);
    account.step = t;
    const auto first_free =
        static_cast<std::size_t>(std::find(is_made.begin(), is_made.end(), false) - is_made.begin());
    const std::size_t release = part.value_or(first_free);
    if (release >= is_made.size() || is_made[release]) {
        throw InputError(fmt::format(
            "the algorithm calls privatize more often in a round than the {} that it declares, or twice for one part "
            "(node {}): raise `releases`, and bound each one in `sensitivity`",
            is_made.size(), node));
    }
    is_made[release] = true;
    account.reached = std::max(account.reached, t * is_made.size() + release + 1);
    return release;
}

bool ReleaseLedger::is_bypassed() const {
    return furthest() == 0 && std::ranges::any_of(accounts_, &Account::has_read_data);
}

std::size_t ReleaseLedger::furthest() const {
    return std::ranges::max_element(accounts_, {}, &Account::reached)->reached;
}

}  // namespace hearsay
