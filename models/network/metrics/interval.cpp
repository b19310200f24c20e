#include "models/network/metrics/interval.hpp"

#include <algorithm>
#include <array>

namespace hearsay {

Interval read_interval(const Settings& every) {
    return every.is_number() ? Interval{static_cast<std::int64_t>(every.count())} : Interval{every.time().ns, true};
}

std::int64_t Interval::from(std::int64_t value) const {
    constexpr std::array<std::int64_t, 21> kDecade{10, 11, 12, 14, 16, 18, 20, 22, 25, 28, 32,
                                                   36, 40, 45, 50, 56, 63, 70, 80, 90, 100};
    std::int64_t steps = value / step + (value % step != 0 ? 1 : 0);
    if (logarithmic && steps > 10 && steps < Time::never().ns / 10) {
        std::int64_t unit = 1;
        while (steps > 100 * unit) unit *= 10;
        steps = unit * *std::ranges::lower_bound(kDecade, (steps + unit - 1) / unit);
    }
    return steps > Time::never().ns / step ? Time::never().ns : steps * step;
}

std::uint32_t Interval::round_from(std::uint32_t round) const {
    return step == 0 || by_time ? kNoRound : static_cast<std::uint32_t>(std::min<std::int64_t>(from(round), kNoRound));
}

Time Interval::time_after(Time time) const { return by_time ? Time{from(time.ns + 1)} : Time::never(); }

}  // namespace hearsay
