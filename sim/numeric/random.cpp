#include "sim/numeric/random.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include <boost/random/uniform_int_distribution.hpp>

#include "sim/numeric/elementary.hpp"
#include "sim/numeric/hash.hpp"

namespace hearsay {
namespace {

template <class Real, class Transform>
void add_noise(Random& random, std::span<Real> values, double scale, Transform transform) {
    constexpr std::size_t kBatch = 512;
    alignas(64) std::array<std::uint32_t, kBatch> words;
    alignas(64) std::array<float, kBatch> noise;
    for (std::size_t at = 0; at < values.size(); at += kBatch) {
        const std::size_t count = std::min(kBatch, values.size() - at);
        random.fill(std::span(words.data(), whole_random_groups(count)));
        transform(noise.data(), words.data(), whole_random_groups(count));
        if constexpr (std::is_same_v<Real, float>) {
            kernels<float>().add_scaled(&values[at], static_cast<float>(scale), noise.data(), count);
        } else {
            for (std::size_t k = 0; k < count; ++k) values[at + k] += scale * noise[k];
        }
    }
}

}  // namespace

Streams::Streams(std::uint64_t seed, std::string_view purpose) : key_(hash_words({seed, hash_text(purpose)})) {}

void Random::next_block() {
    auto [c0, c1, c2, c3] = counter_;
    auto key_low = static_cast<std::uint32_t>(key_);
    auto key_high = static_cast<std::uint32_t>(key_ >> 32U);
    for (int round = 0; round < 10; ++round) {
        const std::uint64_t left = std::uint64_t{0xD2511F53U} * c0;
        const std::uint64_t right = std::uint64_t{0xCD9E8D57U} * c2;
        c0 = static_cast<std::uint32_t>(right >> 32U) ^ c1 ^ key_low;
        c1 = static_cast<std::uint32_t>(right);
        c2 = static_cast<std::uint32_t>(left >> 32U) ^ c3 ^ key_high;
        c3 = static_cast<std::uint32_t>(left);
        key_low += 0x9E3779B9U;
        key_high += 0xBB67AE85U;
    }
    block_ = {c0, c1, c2, c3};
    ++counter_[0];
    used_ = 0;
}

std::uint32_t Random::below(std::size_t bound) {
    return boost::random::uniform_int_distribution<std::uint32_t>(0, static_cast<std::uint32_t>(bound - 1))(*this);
}

// Floyd's sampling algorithm.
std::vector<std::uint32_t> Random::distinct_below(std::size_t bound, std::size_t count) {
    std::set<std::uint32_t> chosen;
    for (auto last = static_cast<std::uint32_t>(bound - count); last < bound; ++last) {
        if (count == bound || !chosen.insert(below(last + 1)).second) chosen.insert(chosen.end(), last);
    }
    return {chosen.begin(), chosen.end()};
}

// The gaps between chosen numbers are geometrically distributed.
void Random::each_with_chance(std::size_t bound, double probability, std::vector<std::uint32_t>& chosen) {
    chosen.clear();
    const double mean_gap = probability < 1 ? -1 / portable::log(1 - probability) : 0;
    const auto gap = [&] { return mean_gap > 0 ? std::floor(mean_gap * exponential()) : 0; };
    double next = gap();  // a gap may be too long for any integer type
    while (next < static_cast<double>(bound)) {
        chosen.push_back(static_cast<std::uint32_t>(next));
        next += 1 + gap();
    }
}

// Marsaglia's polar method.
double Random::normal() {
    while (true) {
        const double u = 2 * uniform() - 1;
        const double v = 2 * uniform() - 1;
        const double s = u * u + v * v;
        if (s > 0 && s < 1) return u * std::sqrt(-2 * portable::log(s) / s);
    }
}

double Random::exponential() { return 0 - portable::log(1 - uniform()); }

// Marsaglia and Tsang's method, with Gamma(a) = Gamma(a + 1) · U^(1/a) below shape 1.
double Random::log_gamma(double shape) {
    if (shape < 1) {
        const double larger = log_gamma(shape + 1);
        return larger - exponential() / shape;
    }
    const double d = shape - 1.0 / 3;
    while (true) {
        const double z = normal();
        const double root = 1 + z / std::sqrt(9 * d);
        if (root <= 0) continue;
        const double v = root * root * root;
        if (-exponential() < z * z / 2 + d * (1 - v + portable::log(v))) return portable::log(d * v);
    }
}

void Random::fill(std::span<std::uint32_t> words) {
    kernels().philox(words.data(), words.size(), key_, counter_.data());
    counter_[0] += static_cast<std::uint32_t>(words.size() / 4);
    used_ = 4;
}

template <class Real>
void Random::add_normal(std::span<Real> values, double deviation) {
    add_noise(*this, values, deviation, kernels().normal);
}

template <class Real>
void Random::add_laplace(std::span<Real> values, double scale) {
    add_noise(*this, values, scale, kernels().laplace);
}

template void Random::add_normal(std::span<float>, double);
template void Random::add_normal(std::span<double>, double);
template void Random::add_laplace(std::span<float>, double);
template void Random::add_laplace(std::span<double>, double);

}  // namespace hearsay
