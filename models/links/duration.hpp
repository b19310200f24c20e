#pragma once

#include <functional>

#include "sim/config/settings.hpp"
#include "sim/numeric/random.hpp"

namespace hearsay {

/// Draws a span of time.
using Distribution = std::function<Time(Random&)>;

constexpr Kind<Distribution(const Settings&)> kDistribution{"distribution"};

/// A fixed time, or a distribution.
struct Duration {
    Time fixed{};
    Distribution distribution{};

    [[nodiscard]] Time operator()(const Streams& streams, const DrawKey& key) const {
        if (!distribution) return fixed;
        Random random = streams(key);
        return distribution(random);
    }
};

Type duration_type();
Duration read_duration(const Settings& settings);
void add_distributions(Registry& registry);

}  // namespace hearsay
