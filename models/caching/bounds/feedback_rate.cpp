#include <algorithm>
#include <cmath>

#include "models/caching/bounds/rates.hpp"

namespace hearsay {
namespace {

/// T = Σₖ mₖ / (1 − δᵏ).
double uses_with_equal_users(double erasure, const Placement& placement) {
    double uses = 0;
    double all_miss = 1;
    for (const double miss : placement.misses(identity_order(placement.users()))) {
        all_miss *= erasure;
        if (miss > 0) uses += miss / (1 - all_miss);
    }
    return uses;
}

/// Each set's phase lasts until its slowest queue is expected to be empty.
double uses_by_phases(const Numbers& erasures, const Placement& placement) {
    const UserSet everyone = only(erasures.size()) - 1;
    Numbers all_hear(everyone + 1, 1);
    Numbers all_miss(everyone + 1, 1);
    for (UserSet users = 1; users <= everyone; ++users) {
        const double erasure = erasures[std::countr_zero(users)];
        all_hear[users] = all_hear[users & (users - 1)] * (1 - erasure);
        all_miss[users] = all_miss[users & (users - 1)] * erasure;
    }
    Matrix queued(everyone + 1, Numbers(erasures.size()));  // by set and user, in files
    for (const auto& [holders, share] : placement.shares()) {
        for (const std::uint32_t user : members_of(everyone & ~holders)) queued[holders | only(user)][user] += share;
    }

    // A symbol moves only to a superset, which has a higher number.
    double uses = 0;
    for (UserSet set = 1; set <= everyone; ++set) {
        const UserSet outside = everyone & ~set;
        double phase = 0;
        for (const std::uint32_t user : members_of(set)) {
            if (queued[set][user] == 0) continue;
            if (erasures[user] == 1) return INFINITY;
            const double attempts = queued[set][user] / (1 - erasures[user] * all_miss[outside]);
            phase = std::max(phase, attempts);
            for (UserSet heard = outside; heard != 0; heard = (heard - 1) & outside)
                queued[set | heard][user] += attempts * erasures[user] * all_hear[heard] * all_miss[outside & ~heard];
        }
        uses += phase;
    }
    return uses;
}

}  // namespace

double feedback_rate(const Numbers& erasures, const Placement& placement, std::size_t max_users) {
    const auto [lowest, highest] = std::ranges::minmax(erasures);
    if (lowest == highest && placement.is_symmetric()) return 1 / uses_with_equal_users(lowest, placement);
    return erasures.size() <= max_users ? 1 / uses_by_phases(erasures, placement) : NAN;
}

}  // namespace hearsay
