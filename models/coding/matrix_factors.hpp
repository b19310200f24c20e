#pragma once

#include <algorithm>
#include <cmath>
#include <limits>
#include <span>
#include <vector>

#include "models/coding/bit_stream.hpp"
#include "sim/numeric/vector.hpp"

namespace hearsay {

/// M ≈ P Qᵀ, for a matrix M that is stored row by row. Its last row may be short, and is then padded with zeros.
template <class Real>
class MatrixFactors {
public:
    MatrixFactors(std::size_t rows, std::size_t columns, std::size_t rank)
        : left(std::min({rank, rows, columns}), Vector<Real>::Zero(rows)),
          right(left.size(), Vector<Real>::Zero(columns)) {}

    /// One power iteration: P = orthonormal(M Q) and Q ← Mᵀ P. So P Qᵀ is a projection of M.
    void iterate(std::span<const Real> matrix) {
        orthonormalize(right);  // it leaves P as it is, and keeps M Q from overflowing
        for (std::size_t k = 0; k < left.size(); ++k) {
            for_each_row(matrix, [&](std::size_t row, std::span<const Real> values) {
                left[k][row] = kernels<Real>().dot(values.data(), right[k].data(), values.size());
            });
        }
        orthonormalize(left);
        for (std::size_t k = 0; k < left.size(); ++k) {
            right[k].setZero();
            for_each_row(matrix, [&](std::size_t row, std::span<const Real> values) {
                kernels<Real>().add_scaled(right[k].data(), left[k][row], values.data(), values.size());
            });
        }
    }

    /// matrix += P Qᵀ
    void add_product(std::span<Real> matrix) const {
        for (std::size_t k = 0; k < left.size(); ++k) {
            for_each_row(matrix, [&](std::size_t row, std::span<Real> values) {
                kernels<Real>().add_scaled(values.data(), left[k][row], right[k].data(), values.size());
            });
        }
    }

    [[nodiscard]] std::uint64_t bits() const {
        return 8 * sizeof(Real) * left.size() * (left[0].size() + right[0].size());
    }
    void write(BitStream& stream) {
        for_each_value([&](Real value) { stream.write_real(value); });
    }
    void read(BitStream& stream) {
        for_each_value([&](Real& value) { value = stream.read_real<Real>(); });
    }

    std::vector<Vector<Real>> left;   ///< the columns of P
    std::vector<Vector<Real>> right;  ///< the columns of Q

private:
    template <class Visit>
    void for_each_value(Visit visit) {
        for (auto* side : {&left, &right}) {
            for (Vector<Real>& column : *side) std::ranges::for_each(span_of(column), visit);
        }
    }

    template <class Value, class Visit>
    void for_each_row(std::span<Value> matrix, Visit visit) const {
        const std::size_t columns = span_of(right[0]).size();
        for (std::size_t row = 0; row * columns < matrix.size(); ++row)
            visit(row, matrix.subspan(row * columns, std::min(columns, matrix.size() - row * columns)));
    }

    /// Gram–Schmidt. A nearly dependent column becomes 0, since its remainder is rounding error.
    static void orthonormalize(std::vector<Vector<Real>>& columns) {
        for (auto column = columns.begin(); column != columns.end(); ++column) {
            const Real before = std::sqrt(squared_norm(*column));
            for (auto earlier = columns.begin(); earlier != column; ++earlier)
                *column -= dot(*earlier, *column) * *earlier;
            const Real norm = std::sqrt(squared_norm(*column));
            *column *= norm > std::sqrt(std::numeric_limits<Real>::epsilon()) * before ? 1 / norm : 0;
        }
    }
};

}  // namespace hearsay
