#pragma once

#include <compare>
#include <cstdint>
#include <limits>

namespace hearsay {

/// A point in simulated time or a duration, in whole nanoseconds.
struct Time {
    std::int64_t ns = 0;

    static constexpr Time never() { return {std::numeric_limits<std::int64_t>::max()}; }
    /// Rounds to the nearest tick; a value past the clock's range is an error.
    static Time from_seconds(double seconds);
    [[nodiscard]] constexpr double seconds() const { return static_cast<double>(ns) / 1e9; }
    friend constexpr auto operator<=>(const Time&, const Time&) = default;
};

[[noreturn]] void fail_time_overflow();

inline Time operator+(Time a, Time b) {
    Time sum;
    if (__builtin_add_overflow(a.ns, b.ns, &sum.ns)) fail_time_overflow();
    return sum;
}

constexpr Time operator-(Time a, Time b) { return {a.ns - b.ns}; }

/// The length of a message on the wire.
struct Bits {
    std::uint64_t count = 0;

    constexpr Bits& operator+=(Bits other) {
        count += other.count;
        return *this;
    }
    friend constexpr Bits operator+(Bits a, Bits b) { return a += b; }
    friend constexpr auto operator<=>(const Bits&, const Bits&) = default;
};

enum class NodeId : std::uint32_t { none = 0xffffffffU };

constexpr std::uint32_t index(NodeId node) { return static_cast<std::uint32_t>(node); }

}  // namespace hearsay
