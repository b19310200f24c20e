#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

namespace hearsay {

/// Identifies a random stream. Streams with different keys are independent.
struct DrawKey {
    std::uint32_t sender = 0;
    std::uint32_t receiver = 0;
    std::uint32_t round = 0;
    std::uint32_t phase = 0;
    std::uint32_t attempt = 0;
};

/// Philox4x32-10 (Salmon, Moraes, Dror and Shaw, 2011) as a standard random engine.
class Random {
public:
    using result_type = std::uint32_t;  // NOLINT(readability-identifier-naming): the standard's name

    Random(std::uint64_t key, const std::array<std::uint32_t, 4>& counter) : key_(key), counter_(counter) {}

    static constexpr result_type min() { return 0; }
    static constexpr result_type max() { return 0xffffffffU; }
    result_type operator()() {
        if (used_ == 4) next_block();
        return block_[used_++];
    }

    /// The part of this stream for one of many items, which has 64 words. Item 0's is the stream's start.
    [[nodiscard]] Random for_item(std::uint32_t item) const {
        return {key_, {item << 4U, counter_[1], counter_[2], counter_[3]}};
    }
    /// The sender, receiver and round that this stream belongs to.
    [[nodiscard]] DrawKey owner() const { return {counter_[1], counter_[2], counter_[3]}; }

    /// Uniform on [0, 1), with 53 random bits.
    double uniform() {
        const std::uint64_t high = (*this)();
        return static_cast<double>((high << 32U | (*this)()) >> 11U) * 0x1p-53;
    }
    bool chance(double probability) { return uniform() < probability; }
    /// Uniform on 0, ..., bound − 1.
    std::uint32_t below(std::size_t bound);
    /// `count` distinct values below `bound`, ascending, in time that does not depend on the bound.
    std::vector<std::uint32_t> distinct_below(std::size_t bound, std::size_t count);
    /// Chooses each of 0, ..., bound − 1 independently, in time proportional to the number chosen.
    void each_with_chance(std::size_t bound, double probability, std::vector<std::uint32_t>& chosen);
    double normal();
    /// With mean 1.
    double exponential();
    /// The logarithm of a Gamma(shape, 1) value, which would itself underflow for a small shape.
    double log_gamma(double shape);

    template <class T>
    void shuffle(std::span<T> values) {
        for (std::size_t left = values.size(); left > 1; --left) std::swap(values[left - 1], values[below(left)]);
    }

    /// The words of the next whole blocks. The span's size must be a multiple of 32.
    void fill(std::span<std::uint32_t> words);
    /// Adds noise with this standard deviation, or this Laplace scale, to each value.
    template <class Real>
    void add_normal(std::span<Real> values, double deviation);
    template <class Real>
    void add_laplace(std::span<Real> values, double scale);

private:
    void next_block();

    std::uint64_t key_;
    std::array<std::uint32_t, 4> counter_;
    std::array<std::uint32_t, 4> block_{};
    unsigned used_ = 4;
};

/// The streams of one seed and purpose. It holds no state, so one draw never affects another.
class Streams {
public:
    Streams(std::uint64_t seed, std::string_view purpose);

    Random operator()(const DrawKey& key = {}) const {
        return {key_ ^ (std::uint64_t{key.phase} << 32U | key.attempt), {0, key.sender, key.receiver, key.round}};
    }

private:
    std::uint64_t key_;
};

constexpr std::size_t whole_random_groups(std::size_t words) { return (words + 31) / 32 * 32; }

}  // namespace hearsay
