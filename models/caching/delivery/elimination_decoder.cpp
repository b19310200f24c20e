#include "models/caching/delivery/elimination_decoder.hpp"

#include <algorithm>
#include <iterator>

namespace hearsay {
namespace {

constexpr std::uint64_t kFirstOfOtherFiles = std::uint64_t{1} << 32U;

}  // namespace

void EliminationDecoder::subtract(const Row& other, Row& row) {
    std::vector<Unknown> unknowns;
    std::ranges::set_symmetric_difference(row.unknowns, other.unknowns, std::back_inserter(unknowns));
    row.unknowns = std::move(unknowns);
    xor_bytes(row.value.data(), other.value.data(), row.value.size());
}

bool EliminationDecoder::add(std::span<const Symbol> terms, std::span<const std::uint8_t> value) {
    Row row{{}, Bytes(value.begin(), value.end())};
    for (const Symbol& symbol : terms) {
        if (const Term term = term_of(symbol, cache_.arrangement(symbol.file)); cache_.holds(term)) {
            cache_.add(term, row.value);
        } else {
            row.unknowns.push_back((symbol.file == file_ ? 0 : symbol.file + 1) * kFirstOfOtherFiles + symbol.position);
        }
    }
    std::ranges::sort(row.unknowns);
    while (!row.unknowns.empty()) {
        const Unknown pivot = row.unknowns.back();
        const auto [found, is_new] = rows_.try_emplace(pivot);
        if (is_new) {
            found->second = std::move(row);
            missing_ -= pivot < kFirstOfOtherFiles ? 1 : 0;
            return true;
        }
        // Keeping the shorter row stops chains of equations from being walked again and again.
        if (row.unknowns.size() < found->second.unknowns.size()) std::swap(row, found->second);
        subtract(found->second, row);
    }
    return false;
}

std::uint32_t EliminationDecoder::first_missing() const {
    Symbol symbol{file_, 0};
    while (rows_.contains(symbol.position) || cache_.holds(term_of(symbol, cache_.arrangement(file_))))
        ++symbol.position;
    return symbol.position;
}

Bytes EliminationDecoder::take_symbols() {
    const std::size_t width = cache_.symbol_bytes();
    Bytes symbols(cache_.arrangement(file_).starts.back() * width);
    for (const auto& [pivot, row] : rows_) {
        if (pivot >= kFirstOfOtherFiles) break;
        std::ranges::copy(row.value, &symbols[pivot * width]);
        for (const Unknown known : std::span(row.unknowns).first(row.unknowns.size() - 1))
            xor_bytes(&symbols[pivot * width], &symbols[known * width], width);
    }
    rows_.clear();
    return symbols;
}

}  // namespace hearsay
