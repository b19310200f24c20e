#include "models/codecs/rateless.hpp"

#include <algorithm>
#include <bit>
#include <cstring>

namespace hearsay {
namespace {

constexpr std::uint64_t kGoldenRatio = 0x9e3779b97f4a7c15U;

// SplitMix64's mixer. A generator that is linear over GF(2), such as mt19937, would cap the code's rank.
constexpr std::uint64_t split_mix(std::uint64_t z) {
    z = (z ^ z >> 30U) * 0xbf58476d1ce4e5b9U;
    z = (z ^ z >> 27U) * 0x94d049bb133111ebU;
    return z ^ z >> 31U;
}

inline void xor_bytes(std::uint8_t* target, const std::uint8_t* source, std::size_t count) {
    using Chunk = std::uint8_t __attribute__((vector_size(16), aligned(1), may_alias));
    std::size_t at = 0;
    for (; at + 16 <= count; at += 16)
        *reinterpret_cast<Chunk*>(target + at) ^= *reinterpret_cast<const Chunk*>(source + at);
    for (; at < count; ++at) target[at] ^= source[at];
}

}  // namespace

std::size_t RatelessCode::centre(std::uint64_t id) const {
    const std::uint64_t fraction = id * kGoldenRatio + split_mix(seed_ + (id >> 48U));
    return (fraction >> 32U) * symbols_ >> 32U;
}

template <class Visit>
void RatelessCode::for_each_term(std::uint64_t id, Visit visit) const {
    const std::size_t middle = centre(id);
    const std::size_t first = std::max(middle, kWindow / 2) - kWindow / 2;
    const std::size_t width = std::min(middle + kWindow / 2, symbols_) - first;
    std::uint64_t state = split_mix(seed_ ^ split_mix(id));
    if ((state & 1U) != 0 || symbols_ == 1) visit(middle);
    for (int group = 0; group < 8; ++group) {
        const std::uint64_t draws = split_mix(state += kGoldenRatio);
        for (unsigned shift = 0; shift < 64; shift += 16) visit(first + ((draws >> shift & 0xffffU) * width >> 16U));
    }
}

void RatelessCode::add_symbol(std::span<const std::uint8_t> source, std::uint64_t id, std::uint8_t* out) const {
    if (symbol_bytes_ == 1) {
        std::uint8_t sum = *out;
        for_each_term(id, [&](std::size_t term) { sum ^= source[term]; });
        *out = sum;
    } else {
        for_each_term(id, [&](std::size_t term) { xor_bytes(out, &source[term * symbol_bytes_], symbol_bytes_); });
    }
}

bool RatelessDecoder::add(std::uint64_t id, const std::uint8_t* symbol) {
    const std::size_t bytes = code_.symbol_bytes();
    if (done()) return true;
    if (++received_ > code_.symbols()) {
        eliminate(id, symbol);
    } else {
        waiting_ids_.push_back(id);
        waiting_symbols_.insert(waiting_symbols_.end(), symbol, symbol + bytes);
    }
    if (received_ == code_.symbols()) {
        rows_.resize(received_);
        values_.resize(received_ * bytes);
        std::vector<std::uint64_t> order(received_);
        for (std::size_t at = 0; at < received_; ++at) order[at] = code_.centre(waiting_ids_[at]) << 32U | at;
        std::sort(order.begin(), order.end());
        for (const std::uint64_t entry : order)
            eliminate(waiting_ids_[entry & 0xffffffffU], &waiting_symbols_[(entry & 0xffffffffU) * bytes]);
        waiting_ids_ = std::vector<std::uint64_t>();
        waiting_symbols_ = std::vector<std::uint8_t>();
    }
    if (done()) substitute_back();
    return done();
}

void RatelessDecoder::eliminate(std::uint64_t id, const std::uint8_t* symbol) {
    const std::size_t bytes = code_.symbol_bytes();
    std::size_t word = (std::max(code_.centre(id), RatelessCode::kWindow / 2) - RatelessCode::kWindow / 2) / 64;
    Row terms{};
    code_.for_each_term(id, [&](std::size_t term) { terms[term / 64 - word] ^= std::uint64_t{1} << (term % 64); });
    value_.assign(symbol, symbol + bytes);
    std::uint8_t* const value = value_.data();
    std::uint8_t* const values = values_.data();
    Row* const rows = rows_.data();

    // The leading word and the rest are held apart so that they stay in registers.
    using Pair = std::uint64_t __attribute__((vector_size(16)));
    constexpr std::size_t kPairs = kRowWords / 2;
    for (std::size_t empty_words = 0; empty_words < kRowWords; ++word, ++empty_words) {
        std::uint64_t lead = terms[0];
        std::array<Pair, kPairs> rest;
        std::memcpy(rest.data(), &terms[1], sizeof(rest));
        std::uint8_t first_byte = value[0];
        for (; lead != 0; empty_words = 0) {
            const std::size_t pivot = word * 64 + static_cast<std::size_t>(std::countr_zero(lead));
            Row& row = rows[pivot];
            if (row[0] == 0) {
                row[0] = lead;
                std::memcpy(&row[1], rest.data(), sizeof(rest));
                value[0] = first_byte;
                std::memcpy(values + pivot * bytes, value, bytes);
                ++rank_;
                return;
            }
            lead ^= row[0];
#pragma GCC unroll 8
            for (std::size_t pair = 0; pair < kPairs; ++pair) {
                Pair other;
                std::memcpy(&other, &row[1 + 2 * pair], sizeof(other));
                rest[pair] ^= other;
            }
            first_byte ^= values[pivot * bytes];
            if (bytes > 1) xor_bytes(value, values + pivot * bytes, bytes);
        }
        value[0] = first_byte;
        std::memcpy(terms.data(), rest.data(), sizeof(rest));
        terms.back() = 0;
    }
}

// Single bytes are solved as eight planes of bits, so that a row costs 8 × 17 words and not a step for each term.
void RatelessDecoder::substitute_back() {
    const std::size_t bytes = code_.symbol_bytes();
    std::vector<std::array<std::uint64_t, 8>> planes(bytes == 1 ? rows_.size() / 64 + kRowWords : 0);
    for (std::size_t pivot = rows_.size(); pivot-- > 0;) {
        Row& row = rows_[pivot];
        row[0] &= row[0] - 1;
        std::array<std::uint64_t, 8> sums{};
        for (std::size_t word = 0; word < kRowWords; ++word) {
            for (std::size_t bit = 0; bytes == 1 && bit < 8; ++bit)
                sums[bit] ^= row[word] & planes[pivot / 64 + word][bit];
            for (std::uint64_t terms = bytes == 1 ? 0 : row[word]; terms != 0; terms &= terms - 1) {
                const std::size_t term = (pivot / 64 + word) * 64 + static_cast<std::size_t>(std::countr_zero(terms));
                xor_bytes(&values_[pivot * bytes], &values_[term * bytes], bytes);
            }
        }
        for (unsigned bit = 0; bytes == 1 && bit < 8; ++bit) {
            values_[pivot] ^= static_cast<std::uint8_t>(__builtin_parityll(sums[bit]) << bit);
            planes[pivot / 64][bit] |= std::uint64_t{values_[pivot] >> bit & 1U} << (pivot % 64);
        }
    }
    rows_ = std::vector<Row>();
}

}  // namespace hearsay
