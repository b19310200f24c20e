#include "models/learning/problems/batch_sampler.hpp"

#include <algorithm>
#include <utility>

namespace hearsay {

BatchKey QueryPredictor::next_after(BatchKey query, std::size_t nodes) {
    successors_.resize(nodes);
    if (query.node != last_.node || query.round != last_.round) {
        successors_[last_.node] = {query.node, query.round - last_.round};
        draws_in_a_row_ = last_.draw + 1;
    }
    last_ = query;
    if (query.draw + 1 < draws_in_a_row_) return {query.node, query.round, query.draw + 1};
    const Successor& next = successors_[query.node];
    return {next.node, query.round + next.rounds_later};
}

void BatchSampler::make_cyclic() {
    is_cyclic_ = true;
    for (std::uint32_t node = 0; node < shards_.size(); ++node) streams_({node}).shuffle(std::span(shards_[node]));
}

std::span<const std::uint32_t> BatchSampler::choose(const GradientQuery& query, BatchScratch& scratch) const {
    const std::span<const std::uint32_t> shard = shards_[query.node];
    if (is_whole_shard(query)) return shard;
    if (query.poisson) return poisson_batch(query.node, *query.poisson, scratch.rows);
    if (query.is_in_pass) return batch_in_pass(query, scratch);
    if (is_cyclic_) {
        const auto [blocks, size] = cycle(query.node);
        return shard.subspan(query.turn % blocks * size, size);
    }
    if (!scratch.has_forecast_for(query)) return draw(BatchKey::of(query), scratch.rows);
    scratch.forecast_for.reset();
    scratch.rows.swap(scratch.forecast);
    return {scratch.rows.data(), size_};
}

std::span<const std::uint32_t> BatchSampler::forecast_after(const GradientQuery& query, BatchScratch& scratch) const {
    if (is_whole_shard(query) || query.poisson || query.is_in_pass || is_cyclic_) return {};
    const BatchKey next = scratch.predictor.next_after(BatchKey::of(query), shards_.size());
    scratch.forecast_for = next;
    return draw(next, scratch.forecast);
}

std::span<const std::uint32_t> BatchSampler::draw(BatchKey key, std::vector<std::uint32_t>& drawn) const {
    const std::span<const std::uint32_t> shard = shards_[key.node];
    drawn.resize(whole_random_groups(size_));
    streams_({key.node, 0, key.round, key.draw}).fill(drawn);
    // A row's probability is off by at most 2^−32.
    for (std::size_t at = 0; at < size_; ++at) drawn[at] = shard[drawn[at] * shard.size() >> 32U];
    return {drawn.data(), size_};
}

std::span<const std::uint32_t> BatchSampler::poisson_batch(std::uint32_t node, const PoissonBatch& batch,
                                                           std::vector<std::uint32_t>& drawn) const {
    const std::vector<std::uint32_t>& shard = shards_[node];
    const double rate = static_cast<double>(cycle(node).second) / static_cast<double>(shard.size());
    const auto high = static_cast<std::uint32_t>(batch.number >> 32U);
    streams_({node, 2 + high, static_cast<std::uint32_t>(batch.number), 0, batch.trial})
        .each_with_chance(shard.size(), rate, drawn);
    enforce_attendance(batch.first_row, 0, drawn);
    for (std::uint32_t& place : drawn) place = shard[place];
    return drawn;
}

// A pass's last batch may be short.
std::span<const std::uint32_t> BatchSampler::batch_in_pass(const GradientQuery& query, BatchScratch& scratch) const {
    const std::size_t batches = batches_in_pass(query.node);
    const auto pass = static_cast<std::uint32_t>(query.draw / batches);
    const std::array<std::size_t, 3> wanted{query.node, query.round, pass};
    if (std::exchange(scratch.shuffled_for, wanted) != wanted) {
        scratch.shuffled = shards_[query.node];
        streams_({query.node, 1, query.round, pass}).shuffle(std::span(scratch.shuffled));
    }
    return std::span(scratch.shuffled).subspan(query.draw % batches * size_, rows_in_pass_batch(query));
}

std::size_t BatchSampler::rows_in_pass_batch(const GradientQuery& query) const {
    const std::size_t batches = batches_in_pass(query.node);
    const bool is_last = query.draw % batches + 1 == batches;
    return is_last ? shards_[query.node].size() - (batches - 1) * size_ : size_;
}

std::size_t BatchSampler::batches_in_pass(std::uint32_t node) const {
    if (size_ == 0) return 1;
    const std::size_t rows = shards_[node].size();
    const std::size_t joined = avoids_single_rows_ && rows > 1 ? 1 : 0;
    return (rows - joined + size_ - 1) / size_;
}

std::pair<std::size_t, std::size_t> BatchSampler::cycle(std::uint32_t node) const {
    const std::size_t size = size_ > 0 ? std::min(size_, shards_[node].size()) : shards_[node].size();
    return {shards_[node].size() / size, size};
}

std::size_t BatchSampler::rows_in(const GradientQuery& query) const {
    const std::size_t all = shards_[query.node].size();
    if (size_ == 0 || query.is_full) return all;
    if (query.is_in_pass && !query.poisson) return rows_in_pass_batch(query);
    return query.poisson || is_cyclic_ ? cycle(query.node).second : size_;
}

}  // namespace hearsay
