#include "models/data/partition.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <queue>

#include "models/data/dataset.hpp"
#include "sim/io/table_head.hpp"

namespace hearsay {
namespace {

void require_one_label(const Settings& settings, const PartitionInput& data) {
    if (!data.has_one_label)
        settings.fail("splits the rows by their label, but each row has several labels: use iid or contiguous");
}

using RowList = std::vector<std::uint32_t>;
using Sizes = std::vector<std::size_t>;

RowList in_order(std::size_t count) {
    RowList rows(count);
    std::iota(rows.begin(), rows.end(), 0);
    return rows;
}

RowList shuffled(std::size_t count, Random& random) {
    RowList rows = in_order(count);
    random.shuffle(std::span(rows));
    return rows;
}

RowList shuffled_within_labels(std::span<const double> labels, Random& random) {
    RowList rows = shuffled(labels.size(), random);
    std::ranges::stable_sort(rows, {}, [&](std::uint32_t row) { return labels[row]; });
    return rows;
}

Sizes even_sizes(std::size_t total, std::size_t parts) {
    Sizes sizes(parts, total / parts);
    std::fill_n(sizes.begin(), total % parts, total / parts + 1);
    return sizes;
}

Sizes by_largest_remainder(std::size_t total, const Numbers& weights) {
    const double sum = std::accumulate(weights.begin(), weights.end(), 0.0);
    Sizes sizes;
    Numbers remainders;
    for (const double weight : weights) {
        const double exact = static_cast<double>(total) * weight / sum;
        sizes.push_back(static_cast<std::size_t>(exact));
        remainders.push_back(exact - static_cast<double>(sizes.back()));
    }
    RowList order = in_order(weights.size());
    std::ranges::stable_sort(order, std::greater(), [&](std::uint32_t node) { return remainders[node]; });
    const std::size_t left = total - std::accumulate(sizes.begin(), sizes.end(), std::size_t{0});
    for (std::size_t rank = 0; rank < left; ++rank) ++sizes[order[rank % order.size()]];
    return sizes;
}

Shards split_rows(std::span<const std::uint32_t> rows, const Sizes& sizes, Shards shards = {}) {
    shards.resize(sizes.size());
    for (std::size_t node = 0; node < sizes.size(); ++node) {
        const auto taken = rows.first(sizes[node]);
        shards[node].insert(shards[node].end(), taken.begin(), taken.end());
        rows = rows.subspan(sizes[node]);
    }
    return shards;
}

std::size_t rows_each(const Settings& key, std::size_t rows, std::size_t nodes) {
    if (key.count() * nodes > rows)
        key.fail(fmt::format("{} nodes cannot each have {} of {} rows: lower it", nodes, key.count(), rows));
    return key.count();
}

Random partition_random(const Settings& settings, const RunContext& context) {
    return Streams(context.seed(settings), "partition")();
}

Shards iid(const Settings& settings, const PartitionInput& data, std::size_t nodes, const RunContext& context) {
    Random random = partition_random(settings, context);
    return split_rows(shuffled(data.labels.size(), random), even_sizes(data.labels.size(), nodes));
}

Shards contiguous(const Settings&, const PartitionInput& data, std::size_t nodes, const RunContext&) {
    return split_rows(in_order(data.labels.size()), even_sizes(data.labels.size(), nodes));
}

Shards random_sizes(const Settings& settings, const PartitionInput& data, std::size_t nodes,
                    const RunContext& context) {
    const std::size_t min_rows = rows_each(settings["least"], data.labels.size(), nodes);
    const double low = settings["low"].number();
    const double high = settings["high"].number();
    if (high < low) settings["high"].fail("must be at least low");
    Random random = partition_random(settings, context);
    Numbers weights(nodes);
    for (double& weight : weights) weight = high - (high - low) * random.uniform();
    Sizes sizes = by_largest_remainder(data.labels.size() - min_rows * nodes, weights);
    for (std::size_t& size : sizes) size += min_rows;
    return split_rows(shuffled(data.labels.size(), random), sizes);
}

Shards dirichlet(const Settings& settings, const PartitionInput& data, std::size_t nodes, const RunContext& context) {
    require_one_label(settings, data);
    constexpr std::size_t kMaxLabels = 1000;
    const std::size_t min_rows = rows_each(settings["least"], data.labels.size(), nodes);
    const double alpha = settings["alpha"].number();
    Random random = partition_random(settings, context);
    const RowList rows = shuffled_within_labels(data.labels, random);
    Shards shards;
    std::size_t seen = 0;
    for (auto first = rows.begin(); first != rows.end();) {
        if (++seen > kMaxLabels)
            settings.fail(
                fmt::format("needs class labels, at most {} different ones: use iid or label_shards", kMaxLabels));
        const auto last =
            std::find_if(first, rows.end(), [&](std::uint32_t row) { return data.labels[row] != data.labels[*first]; });
        Numbers weights(nodes);
        for (double& weight : weights) weight = random.log_gamma(alpha);
        const double largest = std::ranges::max(weights);
        for (double& weight : weights) weight = portable::exp(weight - largest);
        const std::span of_label(first, last);
        shards = split_rows(of_label, by_largest_remainder(of_label.size(), weights), std::move(shards));
        first = last;
    }
    // Redrawing until every node has enough rows may never end, so small shards take rows from the largest.
    std::priority_queue<std::pair<std::size_t, std::size_t>> donors;
    for (std::size_t node = 0; node < nodes; ++node) donors.emplace(shards[node].size(), node);
    for (RowList& shard : shards) {
        while (shard.size() < min_rows) {
            const auto [size, donor] = donors.top();
            donors.pop();
            shard.push_back(shards[donor].back());
            shards[donor].pop_back();
            donors.emplace(size - 1, donor);
        }
    }
    return shards;
}

Shards label_shards(const Settings& settings, const PartitionInput& data, std::size_t nodes,
                    const RunContext& context) {
    require_one_label(settings, data);
    const std::size_t count = nodes * rows_each(settings["per_node"], data.labels.size(), nodes);
    Random random = partition_random(settings, context);
    const Shards pieces =
        split_rows(shuffled_within_labels(data.labels, random), even_sizes(data.labels.size(), count));
    Shards shards(nodes);
    std::size_t assigned = 0;
    for (const std::uint32_t piece : shuffled(count, random)) {
        RowList& shard = shards[assigned++ % nodes];
        shard.insert(shard.end(), pieces[piece].begin(), pieces[piece].end());
    }
    return shards;
}

Shards replicated(const Settings& settings, const PartitionInput& data, std::size_t nodes, const RunContext& context) {
    const std::size_t copies = settings["copies"].count();
    if (nodes % copies != 0)
        settings["copies"].fail(fmt::format("does not divide the {} nodes into groups: choose a divisor", nodes));
    settings["copies"].require_memory(4.0 * static_cast<double>(copies * data.labels.size()),
                                      "this many copies of the rows");
    Shards shards;
    for (const RowList& rows : settings["partition"].make(kPartition, data, nodes / copies, context))
        shards.insert(shards.end(), copies, rows);
    return shards;
}

/// Owners are matched to nodes by name, or else in order.
Shards by_owner(const Settings& settings, const PartitionInput& data, std::size_t nodes, const RunContext& context) {
    if (data.owners.empty())
        settings.fail(settings.type() == "column" ? "needs data of type csv"
                                                  : "needs data that names its users, as the type leaf does");
    Shards shards(std::ranges::max(data.owners) + std::size_t{1});
    for (std::uint32_t row = 0; row < data.owners.size(); ++row) shards[data.owners[row]].push_back(row);
    Lines owners;
    for (std::size_t owner = 0; owner < shards.size(); ++owner) {
        if (!shards[owner].empty()) owners.push_back(data.owner_names[owner]);
    }
    std::erase(shards, RowList());
    if (shards.size() != nodes)
        settings.fail(fmt::format("the rows have {0} owners, but there are {1} nodes with data: give the topology {0}",
                                  shards.size(), nodes));
    for (const auto& names : context.node_names) {
        const auto places = find_nodes_among(owners, *names, settings);
        if (!places) continue;
        Shards by_name;
        for (const std::size_t place : *places) by_name.push_back(std::move(shards[place]));
        return by_name;
    }
    return shards;
}

}  // namespace

bool has_shared_rows(const Shards& shards) {
    std::vector<bool> is_taken;
    for (const RowList& shard : shards) {
        for (const std::uint32_t row : shard) {
            if (row >= is_taken.size()) is_taken.resize(row + std::size_t{1});
            if (is_taken[row]) return true;
            is_taken[row] = true;
        }
    }
    return false;
}

// A shared row that one node holds out counts toward the others' fractions, and nobody trains on it.
Shards hold_out_at_each_node(Shards& shards, const Settings& key, const Streams& streams) {
    std::uint32_t last_row = 0;
    for (const RowList& shard : shards) last_row = std::max(last_row, std::ranges::max(shard));
    std::vector<bool> flags(last_row + std::size_t{1});
    const auto is_held = [&](std::uint32_t row) -> bool { return flags[row]; };
    for (std::uint32_t node = 0; node < shards.size(); ++node) {
        RowList rows = shards[node];
        const auto size = static_cast<double>(rows.size());
        const auto wanted =
            static_cast<std::ptrdiff_t>(std::min(std::max(std::round(key.number() * size), 1.0), size - 1));
        auto held = std::ranges::count_if(rows, is_held);
        std::erase_if(rows, is_held);
        streams({node}).shuffle(std::span(rows));
        for (auto row = rows.begin(); held < wanted; ++row, ++held) flags[*row] = true;
    }
    Shards own_tests(shards.size());
    for (std::uint32_t node = 0; node < shards.size(); ++node) {
        std::ranges::copy_if(shards[node], std::back_inserter(own_tests[node]), is_held);
        std::erase_if(shards[node], is_held);
        if (shards[node].empty() || own_tests[node].empty())
            key.fail(fmt::format(
                "node {} has too few rows for both training and testing: give it more rows, or remove this key", node));
    }
    return own_tests;
}

std::vector<std::uint32_t> hold_out(Shards& shards, double fraction, Random random) {
    std::vector<std::pair<std::uint32_t, std::uint32_t>> rows_and_nodes;
    std::vector<std::size_t> kept;
    for (std::uint32_t node = 0; node < shards.size(); ++node) {
        for (const std::uint32_t row : shards[node]) rows_and_nodes.emplace_back(row, node);
        kept.push_back(shards[node].size());
    }
    // Sorted first, so that the choice hardly depends on the partition. A shared row is drawn once.
    std::ranges::sort(rows_and_nodes);
    const auto repeated = std::ranges::unique(rows_and_nodes, {}, &std::pair<std::uint32_t, std::uint32_t>::first);
    rows_and_nodes.erase(repeated.begin(), repeated.end());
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
    Dataset<Real> chosen{
        .shape = all.shape, .first_column = all.first_column, .label_names = all.label_names, .layout = all.layout};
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
        if (all.label_table.empty()) continue;
        const auto labels = all.labels_of(row);
        chosen.label_table.insert(chosen.label_table.end(), labels.begin(), labels.end());
    }
    return chosen;
}

template Dataset<float> select_rows(const Dataset<float>&, std::span<const std::uint32_t>);
template Dataset<double> select_rows(const Dataset<double>&, std::span<const std::uint32_t>);

void add_partitions(Registry& registry) {
    const Parameter min_rows{"least", type::integer(1), "Minimum number of rows per node", "1"};
    registry.add(kPartition, "iid", "Shuffles the rows and splits them evenly", {own_seed()}, iid);
    registry.add(kPartition, "contiguous", "Consecutive blocks in file order; the first N mod n get one extra row", {},
                 contiguous);
    registry.add(kPartition, "random_sizes",
                 "Shuffles the rows and splits them in proportion to draws from U(low, high)",
                 {{"low", type::non_negative(), "Lower bound of the uniform distribution"},
                  {"high", type::positive(), "Upper bound of the uniform distribution"},
                  min_rows,
                  own_seed()},
                 random_sizes);
    registry.add(kPartition, "dirichlet", "Splits each label's rows in Dirichlet-distributed proportions",
                 {{"alpha", type::between(1e-6, 1e9), "Dirichlet concentration; lower values give more skew"},
                  min_rows,
                  own_seed()},
                 dirichlet);
    registry.add(kPartition, "label_shards", "Sorts the rows by label and gives each node a few shards",
                 {{"per_node", type::integer(1), "Number of shards per node"}, own_seed()}, label_shards);
    registry.add(kPartition, "column",
                 "One node per distinct value of a CSV column, in sorted order. The column is not used as a feature",
                 {{"column", type::either({type::integer(-1e9), type::text()}), "Column name or number"}}, by_owner);
    registry.add(kPartition, "replicated",
                 "Groups of consecutive nodes store the same rows, as required by gradient coding",
                 {{"copies", type::integer(1), "Number of nodes in each group"},
                  {"partition", type::component("partition"), "How the rows are split among the groups", R"("iid")"}},
                 replicated);
    registry.add(kPartition, "natural", "One node per user that has rows in the data", {}, by_owner);
}

}  // namespace hearsay
