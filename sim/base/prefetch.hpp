#pragma once

#include <cstddef>

namespace hearsay {

/// Begins to fetch the cache lines that hold `Count` values from `first` on. Some may lie past the end of the array.
template <std::size_t Count, class T>
void prefetch_values(const T* first) {
    constexpr std::size_t kLineBytes = 64;
    constexpr std::size_t kLastByte = Count * sizeof(T) - 1;
    const auto* bytes = reinterpret_cast<const char*>(first);
    for (std::size_t at = 0; at < kLastByte; at += kLineBytes) __builtin_prefetch(bytes + at);
    __builtin_prefetch(bytes + kLastByte);
}

}  // namespace hearsay
