#pragma once

#include <initializer_list>
#include <span>
#include <string_view>

#include "sim/numeric/dispatch.hpp"

namespace hearsay {

/// XXH3 of the values' bytes.
template <class T>
std::uint64_t hash_values(std::span<T> values) {
    return kernels().hash(values.data(), values.size_bytes());
}

inline std::uint64_t hash_text(std::string_view text) { return kernels().hash(text.data(), text.size()); }

inline std::uint64_t hash_words(std::initializer_list<std::uint64_t> words) {
    return hash_values(std::span(words.begin(), words.size()));
}

}  // namespace hearsay
