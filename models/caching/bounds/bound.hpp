#pragma once

#include "models/caching/bounds/rates.hpp"

namespace hearsay {

/// Theorem 2.3 for one order of the users. Every order gives a valid bound.
double order_bound(const Matrix& ccdf, const Placement& placement, const Order& order);

struct UpperBound {
    double rate;
    bool is_minimum;   ///< over all orders; if false, only over those that were tried
    Numbers by_order;  ///< in lexicographic order, for up to 6 users
};

UpperBound upper_bound(const Matrix& ccdf, const Placement& placement);

/// No scheme has a lower load on the shared link for all demands (Maddah-Ali and Niesen, 2014, Theorem 2).
double cut_set_load(Numbers caches, std::size_t files);

/// The order with the lowest bound, for a symmetric placement, and whether the search was completed.
std::pair<Order, bool> search_orders(const Matrix& ccdf, const Placement& placement);

}  // namespace hearsay
