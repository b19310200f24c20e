#include "models/caching/bounds/linear_program.hpp"

#include <ClpSimplex.hpp>
#include <CoinPackedMatrix.hpp>

#include "sim/base/error.hpp"

namespace hearsay {

std::size_t LinearProgram::add_variables(std::size_t count, double gain) {
    gains_.resize(gains_.size() + count, gain);
    return gains_.size() - count;
}

void LinearProgram::add_row(const Terms& terms, double limit) {
    for (const auto& [variable, entry] : terms) {
        if (std::abs(entry) < 1e-14) continue;
        rows_.push_back(static_cast<int>(limits_.size()));
        columns_.push_back(static_cast<int>(variable));
        entries_.push_back(entry);
    }
    limits_.push_back(limit);
}

Numbers LinearProgram::maximize() const {
    CoinPackedMatrix matrix(true, rows_.data(), columns_.data(), entries_.data(),
                            static_cast<CoinBigIndex>(entries_.size()));
    matrix.setDimensions(static_cast<int>(limits_.size()), static_cast<int>(gains_.size()));
    ClpSimplex solver;
    solver.setLogLevel(0);
    solver.loadProblem(matrix, nullptr, nullptr, gains_.data(), nullptr, limits_.data());
    solver.setOptimizationDirection(-1);
    solver.setPrimalTolerance(1e-10);
    solver.setDualTolerance(1e-10);
    solver.scaling(0);  // callers scale their programs; CLP's scaling fails on probabilities near 0
    // CLP's products by row assert that no term underflows, which ends the process. Those by column do not.
    constexpr unsigned kNoRowCopy = 256;
    solver.setSpecialOptions(solver.specialOptions() | kNoRowCopy);
    solver.primal();
    if (!solver.isProvenOptimal())
        throw InputError(
            "the solver found no optimum of a linear program: round the channel's smallest probabilities to 0");
    Numbers solution(solver.primalColumnSolution(), solver.primalColumnSolution() + gains_.size());
    for (double& value : solution) value = value > 1e-13 ? value : 0;
    return solution;
}

}  // namespace hearsay
