#pragma once

#include <algorithm>
#include <functional>

#include "sim/config/settings.hpp"
#include "sim/numeric/random.hpp"

namespace hearsay {

/// Draws a random duration.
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
    [[nodiscard]] bool is_given() const { return distribution || fixed > Time{}; }
    /// The fixed time, or the minimum of a hundred draws.
    [[nodiscard]] Time least(const Streams& streams) const {
        Time least = (*this)(streams, {});
        for (std::uint32_t draw = 1; draw < 100 && distribution; ++draw)
            least = std::min(least, (*this)(streams, {.attempt = draw}));
        return least;
    }
    /// The fixed time, or the mean of a hundred draws.
    [[nodiscard]] Time mean(const Streams& streams) const {
        if (!distribution) return fixed;
        double seconds = 0;
        for (std::uint32_t draw = 0; draw < 100; ++draw) seconds += (*this)(streams, {.attempt = draw}).seconds();
        return Time::from_seconds(seconds / 100);
    }
};

Type duration_type();
Duration read_duration(const Settings& settings);

}  // namespace hearsay
