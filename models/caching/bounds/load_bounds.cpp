#include <algorithm>

#include "models/caching/bounds/rates.hpp"

namespace hearsay {

double cut_set_load(Numbers caches, std::size_t files) {
    std::ranges::sort(caches);
    double maximum = 0;
    double memory = 0;  // in files
    for (std::size_t users = 1; users <= std::min(files, caches.size()); ++users) {
        memory += caches[users - 1] * static_cast<double>(files);
        const std::size_t deliveries = files / users;
        maximum = std::max(maximum, static_cast<double>(users) - memory / static_cast<double>(deliveries));
    }
    return maximum;
}

// For each s and l, the bound is linear in α over the interval in which l is the least feasible one.
double converse_load(std::size_t users, std::size_t files, double cache) {
    const auto n = static_cast<double>(files);
    double maximum = 0;
    for (std::size_t served = 1; served <= std::min(users, files); ++served) {
        const auto s = static_cast<double>(served);
        double first_alpha = 0;
        for (std::size_t least = 1; least <= served; ++least) {
            const auto l = static_cast<double>(least);
            const double pairs = (s * (s - 1) - l * (l - 1)) / 2;
            const double last_alpha = std::min(((n - l + 1) * l - pairs) / s, 1.0);
            if (last_alpha < first_alpha) continue;
            for (const double alpha : {first_alpha, last_alpha})
                maximum = std::max(maximum, s - 1 + alpha - cache * n * (pairs + alpha * s) / (n - l + 1));
            if (last_alpha == 1) break;
            first_alpha = last_alpha;
        }
    }
    return maximum;
}

}  // namespace hearsay
