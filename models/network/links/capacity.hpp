#pragma once

#include <memory>
#include <vector>

#include "models/network/links/rate_trace.hpp"
#include "sim/core/state_visit.hpp"
#include "sim/run/run_context.hpp"

namespace hearsay {

/// A time with a fractional nanosecond part.
struct Instant {
    Time whole{};
    double remainder = 0;

    /// A millionth of a tick is rounding error, and does not round up.
    [[nodiscard]] Time rounded_up() const { return remainder > 1e-6 ? whole + Time{1} : whole; }
    [[nodiscard]] Instant after(double ticks) const {
        const double total = remainder + ticks;
        if (total > 9e18) fail_time_overflow();
        const auto whole_ticks = static_cast<std::int64_t>(total);
        return {whole + Time{whole_ticks}, total - static_cast<double>(whole_ticks)};
    }
    friend bool operator<(const Instant& a, const Instant& b) {
        return a.whole < b.whole || (a.whole == b.whole && a.remainder < b.remainder);
    }

    void visit(StateVisit& state) { state.keep("whole", whole, "remainder", remainder); }
};

/// When the first and the last bit of a message leave a queue.
struct Passage {
    Instant first;
    Instant last;
};

/// How fast a first-in first-out, cut-through queue drains.
struct Capacity {
    double rate = 0;  ///< in bit/s; 0 is no limit, unless there is a trace
    std::shared_ptr<const RateTrace> trace{};
    /// For a packet trace: the times at which 1500 bytes can pass. They repeat, the last being the period.
    std::shared_ptr<const std::vector<Time>> packets{};

    [[nodiscard]] bool is_limited() const { return rate > 0 || trace; }
    /// `queue` is when the queue is next free; with `packets`, its remainder counts the bits of the trace used up.
    /// Returns false if the message never passes, since the trace ends at a rate of 0.
    [[nodiscard]] bool carry(Passage& passage, Bits bits, Instant& queue) const {
        if (trace) return packets ? carry_in_packets(passage, bits, queue) : carry_by_trace(passage, bits, queue);
        if (rate > 0) carry_at(rate, passage, bits, queue);
        return true;
    }

    /// Undoes a `carry` from `end` on. A packet trace keeps its count of bits, and so is not freed.
    void cut_short(Instant& queue, Instant before, Instant end, bool has_begun) const {
        if (!has_begun) {
            queue = before;
        } else if (!packets && end < queue) {
            queue = std::max(before, end);
        }
    }

    /// How long these bits would take from `start` on, if the queue were empty.
    [[nodiscard]] Time time_alone(Time start, Bits bits) const {
        Passage passage{{start}, {start}};
        Instant empty;
        return carry(passage, bits, empty) ? passage.last.rounded_up() - start : Time::never();
    }

    static double ticks_for(Bits bits, double rate) { return static_cast<double>(bits.count) * 1e9 / rate; }

    static void carry_at(double rate, Passage& passage, Bits bits, Instant& queue) {
        if (passage.first < queue) passage.first = queue;
        const Instant end = passage.first.after(ticks_for(bits, rate));
        queue = end;
        // Field by field: copying it whole would wait for the two stores above.
        const bool ends_later = passage.last < end;
        passage.last.whole = ends_later ? end.whole : passage.last.whole;
        passage.last.remainder = ends_later ? end.remainder : passage.last.remainder;
    }

private:
    bool carry_in_packets(Passage& passage, Bits bits, Instant& queue) const;
    bool carry_by_trace(Passage& passage, Bits bits, Instant& queue) const;
};

constexpr Kind<Capacity(const Settings&, Inputs&)> kBandwidthTrace{"bandwidth"};

Type capacity_type();
Capacity read_capacity(const Settings& settings, Inputs& inputs);
std::vector<Time> parse_mahimahi(std::string_view text, const std::string& file);

}  // namespace hearsay
