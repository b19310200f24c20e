#pragma once

#include <cstddef>

namespace hearsay {

/// Begins to fetch the cache lines that hold at least one byte from `first` on. Some may lie past the end of the array.
inline void prefetch_bytes(const void* first, std::size_t count) {
    constexpr std::size_t kLineBytes = 64;
    const auto* bytes = static_cast<const char*>(first);
    for (std::size_t at = 0; at + 1 < count; at += kLineBytes) __builtin_prefetch(bytes + at);
    __builtin_prefetch(bytes + count - 1);
    asm volatile("");  // GCC removes the calls of a function that only prefetches
}

template <std::size_t Count, class T>
void prefetch_values(const T* first) {
    prefetch_bytes(first, Count * sizeof(T));
}

}  // namespace hearsay
