#pragma once

#include "sim/base/named_values.hpp"
#include "sim/core/message.hpp"

namespace hearsay {

/// Calls `visit` with a span of the part's values, in their own type.
template <class Visit>
auto visit_values(const Part& part, Visit visit) {
    switch (part.element) {
        case Element::float32:
            return visit(part.values<float>());
        case Element::position:
            return visit(part.values<std::uint32_t>());
        case Element::byte:
            return visit(part.values<std::uint8_t>());
        default:
            return visit(part.values<double>());
    }
}

inline Numbers values_of(const Part& part) {
    return visit_values(part, [](auto values) { return Numbers(values.begin(), values.end()); });
}

}  // namespace hearsay
