#pragma once

#include <array>
#include <span>
#include <vector>
#include "models/data/partition.hpp"
#include "models/learning/problems/gradient_query.hpp"
#include "sim/numeric/random.hpp"

namespace hearsay {

/// What a batch that is drawn with replacement depends on.
struct BatchKey {
    static BatchKey of(const GradientQuery& query) { return {query.node, query.round, query.draw}; }
    friend bool operator==(const BatchKey&, const BatchKey&) = default;

    std::uint32_t node = 0;
    std::uint32_t round = 0;
    std::uint32_t draw = 0;
};

/// Guesses the next gradient that a thread is asked for, from the order in which they have come so far.
class QueryPredictor {
public:
    BatchKey next_after(BatchKey query, std::size_t nodes);

private:
    struct Successor {
        std::uint32_t node = 0;
        std::uint32_t rounds_later = 0;
    };

    std::vector<Successor> successors_;  ///< by node
    BatchKey last_;
    std::uint32_t draws_in_a_row_ = 1;
};

/// One thread's scratch space for batches. Nothing in it affects which rows are chosen.
struct BatchScratch {
    [[nodiscard]] bool has_forecast_for(const GradientQuery& query) const {
        return forecast_for == BatchKey::of(query);
    }

    std::vector<std::uint32_t> rows;
    std::vector<std::uint32_t> shuffled;  ///< a node's rows, for the pass that `shuffled_for` names
    std::array<std::size_t, 3> shuffled_for{};
    std::vector<std::uint32_t> forecast;  ///< the rows of the batch that `forecast_for` names
    std::optional<BatchKey> forecast_for;
    QueryPredictor predictor;
};

/// Chooses the rows of each gradient. They depend only on the seed and the query.
class BatchSampler {
public:
    /// A size of 0 is the whole shard. The shards must outlive the sampler.
    BatchSampler(Shards& shards, std::size_t size, std::uint64_t seed)
        : shards_(shards), size_(size), streams_(seed, "batch") {}

    /// Shuffles each shard. From then on, batches are its blocks in turn.
    void make_cyclic();
    /// If a pass would end in a batch of one row, that row joins the batch before it.
    void avoid_single_rows() { avoids_single_rows_ = size_ > 1; }

    /// The result is valid until the next call with this scratch space.
    std::span<const std::uint32_t> choose(const GradientQuery& query, BatchScratch& scratch) const;
    /// Draws the batch that will probably be chosen next. Empty unless batches are drawn with replacement.
    std::span<const std::uint32_t> forecast_after(const GradientQuery& query, BatchScratch& scratch) const;

    [[nodiscard]] std::size_t size() const { return size_; }
    [[nodiscard]] bool is_whole_shard(const GradientQuery& query) const {
        return !query.poisson && (size_ == 0 || query.is_full);
    }

    // As in Problem:
    [[nodiscard]] std::size_t batches_in_pass(std::uint32_t node) const;
    [[nodiscard]] std::pair<std::size_t, std::size_t> cycle(std::uint32_t node) const;
    [[nodiscard]] std::size_t rows_in(const GradientQuery& query) const;

private:
    std::span<const std::uint32_t> draw(BatchKey key, std::vector<std::uint32_t>& drawn) const;
    std::span<const std::uint32_t> poisson_batch(std::uint32_t node, const PoissonBatch& batch,
                                                 std::vector<std::uint32_t>& drawn) const;
    std::span<const std::uint32_t> batch_in_pass(const GradientQuery& query, BatchScratch& scratch) const;

    [[nodiscard]] std::size_t rows_in_pass_batch(const GradientQuery& query) const;

    Shards& shards_;
    std::size_t size_;
    Streams streams_;
    bool is_cyclic_ = false;
    bool avoids_single_rows_ = false;
};

}  // namespace hearsay
