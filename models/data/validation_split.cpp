#include <algorithm>
#include <cmath>

#include "models/data/dataset.hpp"
#include "models/data/partition.hpp"

namespace hearsay {

std::vector<std::uint32_t> hold_out(Shards& shards, double fraction, Random random) {
    std::vector<std::pair<std::uint32_t, std::uint32_t>> rows_and_nodes;
    std::vector<std::size_t> kept;
    for (std::uint32_t node = 0; node < shards.size(); ++node) {
        for (const std::uint32_t row : shards[node]) rows_and_nodes.emplace_back(row, node);
        kept.push_back(shards[node].size());
    }
    // Sorted first, so that the choice hardly depends on the partition.
    std::ranges::sort(rows_and_nodes);
    random.shuffle(std::span(rows_and_nodes));
    const double wanted =
        fraction > 0 ? std::max(std::round(fraction * static_cast<double>(rows_and_nodes.size())), 1.0) : 0;
    std::vector<std::uint32_t> held;
    for (const auto& [row, node] : rows_and_nodes) {
        if (static_cast<double>(held.size()) == wanted) break;
        if (kept[node] == 1) continue;
        --kept[node];
        held.push_back(row);
    }
    std::ranges::sort(held);
    for (std::vector<std::uint32_t>& shard : shards)
        std::erase_if(shard, [&](std::uint32_t row) { return std::ranges::binary_search(held, row); });
    return held;
}

template <class Real>
Dataset<Real> select_rows(const Dataset<Real>& all, std::span<const std::uint32_t> rows) {
    Dataset<Real> chosen{.shape = all.shape, .first_column = all.first_column, .label_names = all.label_names};
    if (all.is_sparse()) chosen.row_starts.push_back(0);
    for (const std::uint32_t row : rows) {
        const std::size_t first = all.is_sparse() ? all.row_starts[row] : row * all.features();
        const std::size_t end = all.is_sparse() ? all.row_starts[row + 1] : first + all.features();
        const auto append = [&](auto& to, const auto& from) {
            if (!from.empty()) to.insert(to.end(), from.data() + first, from.data() + end);
        };
        append(chosen.pixels, all.pixels);
        append(chosen.values, all.values);
        append(chosen.columns, all.columns);
        if (all.is_sparse()) chosen.row_starts.push_back(chosen.values.size());
        chosen.labels.push_back(all.labels[row]);
    }
    return chosen;
}

template Dataset<float> select_rows(const Dataset<float>&, std::span<const std::uint32_t>);
template Dataset<double> select_rows(const Dataset<double>&, std::span<const std::uint32_t>);

}  // namespace hearsay
