#pragma once

#include <cstdint>

#include "models/coding/compressor.hpp"

namespace hearsay {

/// `problem.simulated_dimension`: each vector costs D/d times its own length.
struct SimulatedSize {
    [[nodiscard]] bool is_real() const { return simulated == dimension; }

    /// Rounded up to whole bits.
    [[nodiscard]] Bits scale(Bits bits) const {
        if (is_real()) return bits;
        __extension__ using Wide = unsigned __int128;
        return {static_cast<std::uint64_t>((Wide{bits.count} * simulated + dimension - 1) / dimension)};
    }

    [[nodiscard]] Compressed scale(const Compressed& written) const {
        if (is_real()) return written;
        return {scale(written.bits),
                written.nominal_bits * static_cast<double>(simulated) / static_cast<double>(dimension),
                written.variance};
    }

    std::uint64_t dimension = 1;
    std::uint64_t simulated = 1;
};

}  // namespace hearsay
