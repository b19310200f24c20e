#include "models/network/links/rate_trace.hpp"

#include <algorithm>

namespace hearsay {

void RateTrace::add(Time start, double rate) {
    if (!rates.empty() && rates.back() == rate) return;
    starts.push_back(rates.empty() ? Time{} : start);
    rates.push_back(rate);
}

double RateTrace::rate_at(Time time) const {
    return rates[std::ranges::upper_bound(starts, Time{time.ns % period.ns}) - starts.begin() - 1];
}

Time RateTrace::next_change(Time time) const {
    const Time into_lap{time.ns % period.ns};
    const auto next = std::ranges::upper_bound(starts, into_lap);
    if (next != starts.end()) return time + (*next - into_lap);
    return period == Time::never() || rates.size() == 1 ? Time::never() : time + (period - into_lap);
}

double RateTrace::bits_until(Time time) const {
    const auto from_lap_start = [&](Time end) {
        double bits = 0;
        for (std::size_t step = 0; step < starts.size() && starts[step] < end; ++step) {
            const Time step_end = step + 1 < starts.size() ? std::min(starts[step + 1], end) : end;
            bits += rates[step] * (step_end - starts[step]).seconds();
        }
        return bits;
    };
    const std::int64_t laps = time.ns / period.ns;
    return static_cast<double>(laps) * from_lap_start(period) + from_lap_start(Time{time.ns % period.ns});
}

}  // namespace hearsay
