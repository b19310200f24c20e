#pragma once

#include <type_traits>
#include <vector>

#include "sim/numeric/kernels.hpp"

namespace hearsay {

/// Every set of kernels that this processor can run, narrowest first.
std::vector<const Kernels*> available_kernels();

/// The widest of them that HEARSAY_SIMD allows.
const Kernels& choose_kernels();

inline const Kernels& kernels() {
    static const Kernels& chosen = choose_kernels();
    return chosen;
}

template <class Real>
const RealKernels<Real>& kernels(const Kernels& all = kernels()) {
    if constexpr (std::is_same_v<Real, float>) {
        return all.float32;
    } else {
        return all.float64;
    }
}

}  // namespace hearsay
