#include "models/coding/bit_allocation.hpp"

#include <algorithm>
#include <cmath>

#include "sim/numeric/elementary.hpp"

namespace hearsay {

Numbers water_fill(const Numbers& weights, double budget, bool half_log) {
    const double slope = half_log ? 0.5 : 1;
    Numbers logs;
    for (const double weight : weights) {
        if (weight > 0) logs.push_back(slope * portable::log2(weight));
    }
    std::sort(logs.rbegin(), logs.rend());
    double level = -INFINITY;
    double sum = -budget;
    for (std::size_t k = 0; k < logs.size(); ++k) {
        sum += logs[k];
        level = std::max(level, sum / static_cast<double>(k + 1));
    }
    Numbers bits;
    for (const double weight : weights) {
        const double idle = logs.empty() ? budget / static_cast<double>(weights.size()) : 0;
        bits.push_back(weight > 0 ? std::max(slope * portable::log2(weight) - level, 0.0) : idle);
    }
    return bits;
}

double equalize(double own_weight, double other_weight, double own, double total) {
    if (own_weight == 0 || other_weight == 0) return own_weight > 0 ? total : other_weight > 0 ? 0 : own;
    return std::clamp((total + portable::log2(own_weight) - portable::log2(other_weight)) / 2, 0.0, total);
}

}  // namespace hearsay
