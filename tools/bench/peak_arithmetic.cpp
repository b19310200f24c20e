// peak_arithmetic: prints the most float32 operations that one core does in a second, with all values in registers.
// It is compiled for the processor at hand, and may fuse multiplications and additions, as the peers do.

#include <algorithm>
#include <array>
#include <chrono>
#include <cstddef>
#include <iostream>

namespace {

#if defined(__AVX512F__)
constexpr std::size_t kVectorBytes = 64;
#elif defined(__AVX__)
constexpr std::size_t kVectorBytes = 32;
#else
constexpr std::size_t kVectorBytes = 16;
#endif
using Floats = float __attribute__((vector_size(kVectorBytes)));

double operations_per_second() {
    constexpr std::size_t kSums = 12;  // enough to hide the latency of each
    constexpr std::size_t kSteps = 20'000'000;
    volatile float unknown = 0.5F;
    const Floats factor = Floats{} + unknown;
    std::array<Floats, kSums> sums{};
    for (Floats& sum : sums) sum += unknown;

    const auto start = std::chrono::steady_clock::now();
    for (std::size_t step = 0; step < kSteps; ++step) {
#pragma GCC unroll 12
        for (Floats& sum : sums) sum = sum * factor + factor;
    }
    for (const Floats& sum : sums) unknown = sum[0];
    const std::chrono::duration<double> took = std::chrono::steady_clock::now() - start;
    constexpr std::size_t kOperations = 2 * kSteps * kSums * kVectorBytes / sizeof(float);
    return kOperations / took.count();
}

}  // namespace

int main() {
    double best = 0;
    for (int attempt = 0; attempt < 10; ++attempt) best = std::max(best, operations_per_second());
    std::cout << best << '\n';
}
