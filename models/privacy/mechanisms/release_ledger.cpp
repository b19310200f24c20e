#include "models/privacy/mechanisms/release_ledger.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "sim/base/error.hpp"

namespace hearsay {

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
