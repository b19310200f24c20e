#include "sim/core/types.hpp"

#include <cmath>

#include "sim/base/error.hpp"

namespace hearsay {

Time Time::from_seconds(double seconds) {
    const double ticks = seconds * 1e9;
    if (!(std::abs(ticks) < 9.2e18)) fail_time_overflow();
    return {std::llround(ticks)};
}

void fail_time_overflow() {
    throw InputError(
        "simulated time passed its limit of 292 years: shorten network.link.latency or network.node.compute, "
        "raise the bandwidth, or stop earlier");
}

}  // namespace hearsay
