#pragma once

#include <map>
#include "models/caching/delivery/interactive.hpp"

namespace hearsay {

/// Solves for a user's symbols from any XORs of symbols, by sparse elimination over GF(2).
class EliminationDecoder {
public:
    EliminationDecoder(std::uint32_t file, const Cache& cache)
        : file_(file), cache_(cache), missing_(uncached_symbols(cache, file)) {}

    /// The terms are distinct. Returns whether the equation was new to the user.
    bool add(std::span<const Symbol> terms, std::span<const std::uint8_t> value);
    [[nodiscard]] std::size_t missing() const { return missing_; }
    /// The first position in its file for which the user has no equation.
    [[nodiscard]] std::uint32_t first_missing() const;
    /// As SymbolDecoder::take_symbols.
    Bytes take_symbols();
    void visit(StateVisit& state) { state.keep("rows", rows_, "missing", missing_); }

private:
    /// The user's own symbols have the lowest numbers, so a row whose pivot is one of them holds no others.
    using Unknown = std::uint64_t;
    struct Row {
        std::vector<Unknown> unknowns;  ///< ascending; the last is the pivot
        Bytes value;

        void visit(StateVisit& state) { state.keep("unknowns", unknowns, "value", value); }
    };

    static void subtract(const Row& other, Row& row);

    std::uint32_t file_;
    Cache cache_;
    std::size_t missing_;
    std::map<Unknown, Row> rows_;  ///< by pivot
};

}  // namespace hearsay
