#pragma once

#include "models/data/dataset.hpp"
#include "models/data/partition.hpp"
#include "sim/numeric/random.hpp"

namespace hearsay {

/// Takes this fraction of the rows out of the shards at random, and returns them in ascending order. It takes at least
/// one row unless the fraction is 0, but never a node's last.
std::vector<std::uint32_t> hold_out(Shards& shards, double fraction, Random random);

/// A copy of these rows, with their features and labels.
template <class Real>
Dataset<Real> select_rows(const Dataset<Real>& all, std::span<const std::uint32_t> rows);

}  // namespace hearsay
