#pragma once

#include "sim/config/settings.hpp"
#include "sim/core/state_visit.hpp"

namespace hearsay {

constexpr std::uint32_t kNoRound = 0xffffffffU;

/// How often something is measured: in rounds or in time, evenly spaced or about 20 times in a decade.
struct Interval {
    std::int64_t step = 0;  ///< 0 is never
    bool by_time = false;
    bool logarithmic = false;

    /// The first moment from `value` on.
    [[nodiscard]] std::int64_t from(std::int64_t value) const;
    [[nodiscard]] std::uint32_t round_from(std::uint32_t round) const;
    [[nodiscard]] Time time_after(Time time) const;
    friend bool operator==(const Interval&, const Interval&) = default;

    void visit(StateVisit& state) { state.keep("step", step, "by_time", by_time, "logarithmic", logarithmic); }
};

/// From a number of rounds or a time.
Interval read_interval(const Settings& every);

}  // namespace hearsay
