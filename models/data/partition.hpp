#pragma once

#include <span>
#include <vector>

#include "sim/numeric/random.hpp"
#include "sim/run/run_context.hpp"

namespace hearsay {

/// The rows of each node. Every row is used, perhaps by several nodes, and no node is empty.
using Shards = std::vector<std::vector<std::uint32_t>>;

/// There are at least as many rows as nodes.
struct PartitionInput {
    std::span<const double> labels;
    std::span<const std::uint32_t> owners;  ///< from 0; empty unless the data names each row's owner
    Lines owner_names{};
    bool has_one_label = true;  ///< in each row
};

constexpr Kind<Shards(const Settings&, const PartitionInput&, std::size_t nodes, const RunContext&)> kPartition{
    "partition"};

/// Takes this fraction of the rows out of the shards at random, and returns them in ascending order. It takes at least
/// one row unless the fraction is 0, but never a node's last.
std::vector<std::uint32_t> hold_out(Shards& shards, double fraction, Random random);

/// Whether some row belongs to several nodes.
bool has_shared_rows(const Shards& shards);
/// Takes this fraction of each node's rows out of all shards, and returns them by node. Fails with `key` if a node is
/// left without rows.
Shards hold_out_at_each_node(Shards& shards, const Settings& key, const Streams& streams);

}  // namespace hearsay
