#pragma once

#include "models/data/dataset.hpp"
#include "models/learning/problems/layers.hpp"
#include "models/learning/problems/problem.hpp"
#include "sim/base/prefetch.hpp"

namespace hearsay {

/// `own` is a user's loss for classes, which may give any label a meaning.
enum class Loss : std::uint8_t { squared, logistic, cross_entropy, own };

/// Sums over rows.
struct Score {
    Score& operator+=(const Score& other) {
        loss += other.loss;
        correct += other.correct;
        cross_entropy += other.cross_entropy;
        labels += other.labels;
        return *this;
    }

    double loss = 0;
    double correct = 0;
    double cross_entropy = 0;  ///< of a predictor that `has_perplexity`
    double labels = 0;         ///< that those two are over; 0 from a predictor that has one in each row
};

/// A chunk of rows, and the outputs to compute for them.
template <class Real>
struct Pass {
    const Dataset<Real>& data;
    const std::vector<Real>& targets;  ///< by row: a value, ±1, or a class's number
    std::span<const std::uint32_t> rows;
    const Real* x;
    Real* gradient = nullptr;  ///< overwritten with weight · Σ over the rows
    Real weight = 1;
    Score* score = nullptr;  ///< accumulated
    /// Each row's gradient, with l2 · x added, is scaled down to this norm; 0 is no limit, and then l2 is not added.
    double clip = 0;
    double l2 = 0;
    const GradientQuery* query = nullptr;    ///< null unless a node is training
    const TensorSink<Real>* sink = nullptr;  ///< in place of `gradient`, for a predictor that `gives_tensors`
};

/// A batch's first rows of pixels are fetched as it is drawn, and each later one this many rows before it is used.
constexpr std::size_t kRowsAhead = 4;

template <class Real>
void prefetch_pixels(const Dataset<Real>& data, std::uint32_t row) {
    if (!data.pixels.empty()) prefetch_bytes(&data.pixels[row * data.features()], data.features());
}

/// Reads rows as a net sees them: pixels standardised by the data's published constants, then perhaps scaled to norm 1.
template <class Real>
class NetInput {
public:
    NetInput(const Settings& problem, const Data<Real>& data);
    /// Writes the rows one after another.
    void load(const Dataset<Real>& data, std::span<const std::uint32_t> rows, Real* features) const;

    ImageShape shape;

private:
    std::uint32_t first_column_;
    Real gain_;
    Real offset_;
    bool unit_norm_;
};

/// Maps rows to predictions: a linear model, a neural net or a user's model.
template <class Real>
class Predictor {
public:
    virtual ~Predictor() = default;

    /// The most rows that one pass of this kind may have.
    [[nodiscard]] virtual std::size_t rows_at_once(const Pass<Real>& pass) const = 0;
    virtual void run(const Pass<Real>& pass, ProblemScratch<Real>& scratch) const = 0;
    /// The same for further rows: adds to the pass's gradient, in place of overwriting it.
    virtual void add_run(const Pass<Real>& pass, ProblemScratch<Real>& scratch) const;
    /// Draws the initial parameters. Empty means zeros.
    [[nodiscard]] virtual std::vector<Real> draw_start(Random /*random*/) const { return {}; }
    /// The smoothness of the loss without l2.
    [[nodiscard]] virtual Smoothness smoothness(const Data<Real>& /*data*/) const { return {}; }

    /// Scratch buffers below this one belong to the caller.
    static constexpr std::size_t kFirstSlot = 2;

    std::size_t dimension = 0;
    ModelShape model_shape;
    double work_per_row = 0;
    bool is_linear = false;
    bool predicts = true;  ///< whether it reports accuracy
    bool has_perplexity = false;
    bool gives_tensors = false;
    bool needs_two_rows = false;  ///< to train on
    bool has_constant_buffers = false;
    std::vector<Real> buffer_start;
    std::vector<LayerPlan> plan;  ///< the layers of a built-in net

protected:
    /// Does a pass with a clip, as one `run` without a clip for each row. It uses the first slot.
    void clip_row_by_row(const Pass<Real>& pass, ProblemScratch<Real>& scratch) const;
};

/// Turns each row's `outputs` predictions into the loss's derivatives, and scores them if the pass asks.
template <class Real>
void differentiate_loss(Loss loss, const Pass<Real>& pass, Real* predictions, std::size_t outputs);

/// Writes a row's first `features` features, times `gain` plus `offset` if they are pixels in [0, 1].
template <class Real>
void load_row(const Dataset<Real>& data, std::uint32_t row, std::uint32_t first_column, std::span<Real> features,
              Real gain = 1, Real offset = 0);

/// Weights are stored output by output, each with its bias last.
template <class Real>
std::unique_ptr<Predictor<Real>> make_linear(const Settings& problem, const Data<Real>& data, Loss loss,
                                             std::size_t outputs);

template <class Real>
std::unique_ptr<Predictor<Real>> make_neural_net(const Settings& problem, std::uint64_t seed, const Data<Real>& data,
                                                 std::size_t classes);

Parameters neural_net_parameters();

}  // namespace hearsay
