#pragma once

#include <optional>

#include "models/caching/placement/placement.hpp"

namespace hearsay {

// Rates, in file symbols per channel use, that need no list of messages. ccdf[k][l] is F_k(l).

/// The mean number of levels that a user receives in a channel use.
double strength(const Numbers& ccdf);
Order identity_order(std::size_t users);
Order by_rising_strength(const Matrix& ccdf);

/// The users from the weakest up, if each is at least as strong as the one before on every level.
std::optional<Order> degraded_order(const Matrix& ccdf);

/// Each level's time, divided among the users.
struct LevelSharing {
    double rate;
    Matrix shares;  ///< by user, then level
};

/// The maximum f with f · needs[k] ≤ Σ_l F_k(l) z(l, k) and Σ_k z(l, k) ≤ 1.
LevelSharing share_levels(const Matrix& ccdf, const Numbers& needs);

/// What each user misses of a file.
Numbers unicast_needs(const Placement& placement, std::size_t users);
/// Theorem 2.2: the k-th weakest user needs what the k weakest all miss.
Numbers degraded_needs(const Placement& placement, const Order& weakest_first);

double worst_user_rate(const Matrix& ccdf, const Placement& placement);
/// Theorem 2.1, for a symmetric placement.
double two_user_rate(const Matrix& ccdf, const Placement& placement);

/// The rate of delivery with feedback on an erasure channel (Ghorbel, Kobayashi and Yang, 2016). NaN for more than
/// `max_users`, unless their caches and erasure rates are equal.
double feedback_rate(const Numbers& erasures, const Placement& placement, std::size_t max_users);

/// Theorem 2.3 for one order of the users. Every order gives a valid bound.
double order_bound(const Matrix& ccdf, const Placement& placement, const Order& order);

struct UpperBound {
    double rate;
    bool is_minimum;    ///< over all orders; if false, only over those that were tried
    Numbers by_order;   ///< in lexicographic order, for up to 6 users
    Order order{};      ///< that attains `rate`
    Numbers weights{};  ///< ω by user, scaled so that the least positive one is 1; empty if the rate is 0 or infinite
};

UpperBound upper_bound(const Matrix& ccdf, const Placement& placement);

/// Equation (2.43), by user: the degraded channel on which the bound is the best rate.
Matrix enhanced_ccdf(const Matrix& ccdf, const UpperBound& bound);

/// No scheme has a lower load on the shared link for all demands (Maddah-Ali and Niesen, 2014, Theorem 2).
double cut_set_load(Numbers caches, std::size_t files);

/// The same with equal caches, and tighter (Yu, Maddah-Ali and Avestimehr, 2019, Theorem 2). `cache` is M/N.
double converse_load(std::size_t users, std::size_t files, double cache);

/// The order with the lowest bound, for a symmetric placement, and whether the search was completed.
std::pair<Order, bool> search_orders(const Matrix& ccdf, const Placement& placement);

}  // namespace hearsay
