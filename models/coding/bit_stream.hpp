#pragma once

#include <bit>
#include <cstdint>
#include <type_traits>
#include <vector>

#include "sim/base/error.hpp"

namespace hearsay {

template <class Real>
using BitsOf = std::conditional_t<sizeof(Real) == 4, std::uint32_t, std::uint64_t>;

/// The length of Elias's gamma code for a value of at least 1.
constexpr std::uint64_t gamma_length(std::uint64_t value) {
    return 2 * static_cast<std::uint64_t>(std::bit_width(value)) - 1;
}

/// Bits, most significant first. Reading past the end is an InputError.
class BitStream {
public:
    [[nodiscard]] std::size_t size() const { return bits_.size(); }

    void write(std::uint64_t value, unsigned width) {
        while (width-- > 0) bits_.push_back((value >> width & 1U) != 0);
    }
    void write_gamma(std::uint64_t value) {
        write(0, std::bit_width(value) - 1);
        write(value, std::bit_width(value));
    }
    template <class Real>
    void write_real(Real value) {
        write(std::bit_cast<BitsOf<Real>>(value), 8 * sizeof(Real));
    }

    std::uint64_t read(unsigned width) {
        require(width <= bits_.size() - read_);
        std::uint64_t value = 0;
        while (width-- > 0) value = value << 1U | (bits_[read_++] ? 1U : 0U);
        return value;
    }
    std::uint64_t read_gamma() {
        unsigned zeros = 0;
        while (read(1) == 0) require(++zeros < 62);
        return std::uint64_t{1} << zeros | read(zeros);
    }
    template <class Real>
    Real read_real() {
        return std::bit_cast<Real>(static_cast<BitsOf<Real>>(read(8 * sizeof(Real))));
    }

    static void require(bool well_formed) {
        if (!well_formed) throw InputError("the bits are not an encoded vector");
    }

private:
    std::vector<bool> bits_;
    std::size_t read_ = 0;
};

}  // namespace hearsay
