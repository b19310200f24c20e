#pragma once

#include <fmt/format.h>

#include "sim/base/error.hpp"
#include "sim/core/payload.hpp"

// A sparse vector is its positions and then its values. If it is not as long as the model, four bytes with its length
// follow. All that counts as one part.
namespace hearsay {

inline const Part* part_after(const Part* part, const Payload& payload) {
    const Part* after = part->element == Element::position ? part->next()->next() : part->next();
    return after != payload.end() && after->element == Element::byte ? after->next() : after;
}

inline const Part* find_part(const Payload& payload, std::size_t part, bool is_scalar) {
    const Part* at = payload.begin();
    for (std::size_t passed = 0; passed < part && at != payload.end(); ++passed) at = part_after(at, payload);
    if (at == payload.end() || (at->element == Element::control) != is_scalar) [[unlikely]] {
        throw InputError(
            fmt::format("the algorithm reads part {} of a message as a {}, but the sender did not write one there",
                        part, is_scalar ? "scalar" : "vector"));
    }
    return at;
}

inline std::size_t vector_length(const Part* part, const Payload& payload, std::size_t dimension) {
    if (part->element != Element::position) return part->count;
    const Part* note = part->next()->next();
    return note != payload.end() && note->element == Element::byte ? note->values<std::uint32_t>()[0] : dimension;
}

[[noreturn]] inline void fail_lengths(std::size_t own, std::size_t other) {
    throw InputError(fmt::format("the algorithm adds a received vector of {} values to one of {}", other, own));
}

/// The values in all parts, once they are decoded.
inline std::size_t decoded_length(const Payload& payload, std::size_t dimension) {
    std::size_t length = 0;
    for (const Part* part = payload.begin(); part != payload.end(); part = part_after(part, payload))
        length += vector_length(part, payload, dimension);
    return length;
}

}  // namespace hearsay
