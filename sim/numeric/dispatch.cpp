#include "sim/numeric/dispatch.hpp"

#include <fmt/format.h>

#include <cstdlib>
#include <string_view>

#include "sim/base/error.hpp"

namespace hearsay {

std::vector<const Kernels*> available_kernels() {
    std::vector<const Kernels*> available{&kBaselineKernels};
#if defined(__x86_64__)
    if (__builtin_cpu_supports("avx2")) available.push_back(&kAvx2Kernels);
    if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq") &&
        __builtin_cpu_supports("avx512vl")) {
        available.push_back(&kAvx512Kernels);
    }
#endif
    return available;
}

const Kernels& choose_kernels() {
    const char* variable = std::getenv("HEARSAY_SIMD");
    const std::string_view cap = variable != nullptr && *variable != '\0' ? variable : "avx512";
    if (cap != "baseline" && cap != "avx2" && cap != "avx512") {
        throw InputError(fmt::format("HEARSAY_SIMD is \"{}\": expected baseline, avx2 or avx512", cap));
    }
    const auto available = available_kernels();
    for (const Kernels* candidate : available) {
        if (candidate->instruction_set == cap) return *candidate;
    }
    return *available.back();
}

}  // namespace hearsay
