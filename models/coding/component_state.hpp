#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "sim/config/settings.hpp"
#include "sim/core/state_visit.hpp"
#include "sim/numeric/hash.hpp"
#include "sim/numeric/vector.hpp"

namespace hearsay {

/// What a compressor or an optimizer keeps at one node from call to call. It starts empty.
template <class Real>
struct ComponentState {
    void visit(StateVisit& state) {
        state.keep("vectors", vectors, "steps", steps, "round", round, "bytes", bytes, "parts", parts);
    }

    std::vector<Vector<Real>> vectors;
    std::uint64_t steps = 0;
    std::uint32_t round = 0;            ///< of its last use
    std::string bytes;                  ///< for a component in another language
    std::vector<ComponentState> parts;  ///< for a component that is made of others
};

/// How a component declares that it keeps state. All nodes share the component, so the run holds that for it.
struct StateDeclaration {
    static StateDeclaration of(const Settings& settings, std::size_t values) {
        return {hash_text(settings.path()), values};
    }
    explicit operator bool() const { return values > 0; }

    std::uint64_t owner = 0;
    std::size_t values = 0;  ///< at each node, for the memory estimate
};

}  // namespace hearsay
