#include "models/learning/problems/data_problem.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <numeric>

#include "models/learning/problems/batch_sampler.hpp"
#include "sim/base/interruption.hpp"
#include "sim/config/units.hpp"
#include "sim/numeric/elementary.hpp"

namespace hearsay {
namespace {

template <class Real>
class DataProblem final : public Problem<Real> {
public:
    DataProblem(const Settings& settings, Loss loss, std::size_t nodes, RunContext& context,
                const MakePredictor<Real>& make_predictor)
        : settings_(settings),
          loss_(loss),
          data_(load_data<Real>(settings, context)),
          targets_(read_targets(settings["data"], data_, loss)),
          l2_(settings["l2"].number()),

          batches_(shards_, settings["batch"].is_number() ? settings["batch"].count() : 0, context.seed()) {
        report_reading(context.inputs);
        const Settings classes = settings["data"]["classes"];
        if (classes && !targets_.are_declared && context.is_private())
            classes.fail(
                "a count declares the labels 0, 1, …, and the data has others, so one private row could renumber them "
                "all: list the labels");
        if (data_.rows < nodes)
            settings["data"].fail(
                fmt::format("has {} rows for {} nodes: every node needs at least one", data_.rows, nodes));
        if (batches_.size() > 0)
            settings["batch"].require_memory(16 * static_cast<double>(batches_.size()), "a batch of this size");
        const auto owners = std::span(data_.train->owners).first(std::min(data_.rows, data_.train->owners.size()));
        const PartitionInput rows{std::span(data_.train->labels).first(data_.rows), owners, data_.train->owner_names,
                                  data_.train->label_table.empty()};
        shards_ = settings["partition"].make(kPartition, rows, nodes, context);
        this->has_shared_rows = has_shared_rows(shards_);
        if (settings["validation"]) hold_out_validation_rows(settings["validation"].number(), context.seed());
        this->has_holdout = settings["holdout"] && settings["holdout"].number() > 0;
        if (this->has_holdout)
            own_tests_ = hold_out_at_each_node(shards_, settings["holdout"], Streams(context.seed(), "holdout"));
        predictor_ = make_predictor(data_, loss == Loss::squared || loss == Loss::logistic ? 1 : targets_.classes);

        this->is_convex = predictor_->is_linear;
        this->strong_convexity = this->is_convex ? l2_ : 0;
        this->clips = predictor_->buffer_start.empty();
        this->has_constant_buffers = predictor_->has_constant_buffers;
        this->buffer_start = predictor_->buffer_start;
        this->dimension = predictor_->dimension;
        this->shape = predictor_->model_shape;
        this->has_perplexity = predictor_->has_perplexity;
        if (predictor_->needs_two_rows) batches_.avoid_single_rows();
        this->classifies = loss != Loss::squared && predictor_->predicts;
        this->has_test_data = data_.test_rows > 0;
        this->reading_work = 100 * static_cast<double>(data_.train->pixels.size() + 10 * data_.train->values.size());
        for (const auto& shard : shards_) this->rows += shard.size();
        this->test_rows = data_.test_rows;
        this->inferred = data_.inferred;
        if (!targets_.are_declared) this->inferred.emplace_back("classes");
        this->rows_per_gradient = batches_.size() > 0 ? batches_.size() : this->rows / nodes;
        this->work_per_row = predictor_->work_per_row;
        this->starts = predictor_->draw_start(Streams(context.seed(), "start")());
        Numbers sizes;
        for (const auto& shard : shards_) sizes.push_back(static_cast<double>(shard.size()));
        read_common_parameters(settings, sizes, context, *this);
        this->gives_tensors = predictor_->gives_tensors && l2_ == 0 && !this->regularizer;
        if (!this->is_convex && predictor_->is_linear && settings["optimum"].flag())
            settings["optimum"].fail("with this regularizer the problem is not known to be convex: remove one of them");
    }

    void gradient(const GradientQuery& query, const Vector<Real>& x, Vector<Real>& g,
                  ProblemScratch<Real>& scratch) const override {
        g.resize(x.size());
        gradient_in_place(query, x.data(), g.data(), scratch);
    }

    void gradient_in_place(const GradientQuery& query, const Real* x, Real* g,
                           ProblemScratch<Real>& scratch) const override {
        const std::span<const std::uint32_t> rows = choose_batch(query, scratch.batches);
        const std::size_t divisor = query.poisson ? cycle(query.node).second : rows.size();
        const bool clips_l2 = query.clip > 0 && !query.poisson;
        if (rows.empty()) std::fill_n(g, this->dimension, 0);
        run({*data_.train, targets_.train, rows, x, g, 1 / static_cast<Real>(divisor), nullptr, query.clip,
             clips_l2 ? l2_ : 0, &query},
            scratch);
        if (l2_ > 0 && !clips_l2) kernels<Real>().add_scaled(g, static_cast<Real>(l2_), x, this->dimension);
        this->add_regularizer(query, x, g);
    }

    void gradient_by_tensor(const GradientQuery& query, const Real* x, const TensorSink<Real>& sink,
                            ProblemScratch<Real>& scratch) const override {
        const std::span<const std::uint32_t> rows = choose_batch(query, scratch.batches);
        predictor_->run({.data = *data_.train,
                         .targets = targets_.train,
                         .rows = rows,
                         .x = x,
                         .weight = 1 / static_cast<Real>(rows.size()),
                         .query = &query,
                         .sink = &sink},
                        scratch);
    }

    double local_loss(std::uint32_t node, const Vector<Real>& x, ProblemScratch<Real>& scratch) const override {
        Score score;
        run({*data_.train, targets_.train, shards_[node], x.data(), nullptr, 1, &score}, scratch);
        return score.loss / static_cast<double>(shards_[node].size()) + l2_penalty(x) + this->regularizer_at(x);
    }

    double local_accuracy(std::uint32_t node, const Vector<Real>& x, ProblemScratch<Real>& scratch) const override {
        Score score;
        run({*data_.train, targets_.train, own_tests_[node], x.data(), nullptr, 1, &score}, scratch);
        return score.correct / (score.labels > 0 ? score.labels : static_cast<double>(own_tests_[node].size()));
    }

    Evaluation evaluate(const Vector<Real>& x, const EvaluationQuery& query,
                        ProblemScratch<Real>& scratch) const override {
        Evaluation result;
        const bool tests_on_training_rows = query.accuracy && !this->has_test_data;
        if (query.loss || query.gradient_norm) {
            Vector<Real> g;
            const Score score = score_shards(x, query.samples, query.gradient_norm ? &g : nullptr, scratch);
            result.loss = score.loss + this->regularizer_at(x);
            if (query.gradient_norm) result.gradient_norm = this->gradient_norm(x, std::move(g));
            record_predictions(score, 1, result);
        }
        const bool has_scored_all = query.samples == 0 && (query.loss || query.gradient_norm);
        if (tests_on_training_rows && !has_scored_all)
            record_predictions(score_shards(x, 0, nullptr, scratch), 1, result);
        if (this->has_test_data && (query.accuracy || query.test_loss)) {
            const Score score = score_test_rows(x, query.test_loss, scratch);
            record_predictions(score, static_cast<double>(data_.test_rows), result);
            if (query.test_loss) result.test_loss = score.loss / static_cast<double>(data_.test_rows);
        }
        return result;
    }

    [[nodiscard]] std::optional<Optimum> optimum(RunContext& context) const override {
        if (!this->is_convex) return std::nullopt;
        const bool uses_each_row_once = !settings_["validation"] && !this->has_holdout && !this->has_shared_rows;
        const bool weighs_rows_equally = uses_each_row_once && !settings_["shares"] && context.faulty_nodes.empty();
        const auto solve = [&] {
            DataProblem<double> exact(settings_, loss_, shards_.size(), context,
                                      linear_predictor<double>(settings_, loss_));
            // With shares that follow the shards, f is the mean over all rows, whatever the partition.
            if (weighs_rows_equally) exact.merge_shards();
            ProblemScratch<double> scratch;
            Optimum found = minimize(
                this->dimension, this->l1_scale(),
                [&](const Vector<double>& x, Vector<double>& g) { return exact.score_shards(x, 0, &g, scratch).loss; });
            if (loss_ != Loss::squared && l2_ == 0 && this->l1_scale() == 0 && found.caveat.empty())
                found.caveat =
                    "Without l2, a classifier may have no minimiser, or many; gap is valid, but error may be "
                    "meaningless.";
            return found;
        };
        if (!weighs_rows_equally || settings_["data"].type() == "synthetic_regression") return solve();
        const std::string name = fmt::format("optimum {} {} {} {} {}", settings_.type(), settings_["data"].dump(), l2_,
                                             settings_["bias"].dump(), settings_["unit_norm"].dump());
        return *context.inputs.shared<Optimum>(fmt::format("{} {} {} {}", name, this->dimension, this->l1_scale(),
                                                           settings_["partition"]["column"].dump()),
                                               solve);
    }

    [[nodiscard]] Smoothness smoothness() const override {
        return this->with_regularizer(predictor_->smoothness(data_), l2_);
    }

    [[nodiscard]] std::size_t batches_in_pass(std::uint32_t node) const override {
        return batches_.batches_in_pass(node);
    }

    bool flip_labels(std::uint32_t node) override {
        if (loss_ == Loss::squared || !data_.train->label_table.empty()) return false;
        if (this->has_shared_rows)
            settings_["partition"].fail(
                "gives a row to several nodes, so label_flip would also affect honest nodes: choose another attack");
        const Real max_plus_min = loss_ == Loss::logistic ? 0 : static_cast<Real>(targets_.classes - 1);
        for (const std::uint32_t row : shards_[node]) targets_.train[row] = max_plus_min - targets_.train[row];
        return true;
    }

    void use_cyclic_batches() override { batches_.make_cyclic(); }

    [[nodiscard]] std::pair<std::size_t, std::size_t> cycle(std::uint32_t node) const override {
        return batches_.cycle(node);
    }

    [[nodiscard]] std::size_t rows_of(std::uint32_t node) const override { return shards_[node].size(); }

    [[nodiscard]] std::size_t rows_in(const GradientQuery& query) const override { return batches_.rows_in(query); }

    bool plant(std::uint32_t node, Canary canary, PrivacyUnit unit) override {
        constexpr Real kFarTarget = 1e9;
        std::vector<Real>& targets = targets_.train;
        const Real own = targets[shards_[node][0]];
        const auto other = std::ranges::find_if(targets, [&](Real target) { return target != own; });
        auto row = static_cast<std::size_t>(other - targets.begin());
        if (other == targets.end()) row = (shards_[node][0] + 1) % targets.size();
        if (canary != Canary::other_label) {
            const std::shared_ptr<const Dataset<Real>> longer = with_canary(*data_.train, data_.rows, canary);
            if (!longer) return false;
            Real target = canary == Canary::opposite ? targets[row] : own;
            if (loss_ == Loss::squared) target = canary == Canary::opposite ? -kFarTarget : kFarTarget;
            data_.train = longer;
            targets.resize(longer->rows(), target);
            row = longer->rows() - 1;
        }
        std::fill_n(shards_[node].begin(), unit == PrivacyUnit::node ? rows_of(node) : 1,
                    static_cast<std::uint32_t>(row));
        return true;
    }

    [[nodiscard]] DataView<Real> view() const { return {settings_, data_, targets_, shards_, *predictor_}; }

    void merge_shards() {
        shards_.assign(1, std::vector<std::uint32_t>(data_.rows));
        std::iota(shards_[0].begin(), shards_[0].end(), 0);
        this->shares = {1};
    }

    /// f without the regularizer, the accuracy and perhaps ∇f, from about `samples` evenly spaced rows. Several shards
    /// are scored at once, and their results are then added in order.
    Score score_shards(const Vector<Real>& x, std::size_t samples, Vector<Real>* g,
                       ProblemScratch<Real>& scratch) const {
        const std::size_t stride = samples > 0 ? std::max<std::size_t>(data_.rows / samples, 1) : 1;
        const std::size_t length = g != nullptr ? this->dimension : 0;
        const std::size_t at_once = shards_at_once(length, scratch);
        Score total{l2_penalty(x)};
        Real* gradients = scratch.buffer(1, at_once * length);
        if (g != nullptr) *g = static_cast<Real>(l2_) * x;

        std::vector<Score> scores(at_once);
        for (std::size_t first = 0; first < shards_.size(); first += at_once) {
            const std::size_t count = std::min(at_once, shards_.size() - first);
            scratch.for_each_part(count, [&](std::size_t part, ProblemScratch<Real>& own) {
                if (this->shares[first + part] == 0) return;
                scores[part] =
                    score_shard(first + part, stride, x, g != nullptr ? gradients + part * length : nullptr, own);
            });
            for (std::size_t part = 0; part < count; ++part) {
                if (this->shares[first + part] == 0) continue;
                total += scores[part];
                if (g != nullptr) kernels<Real>().add_scaled(g->data(), 1, gradients + part * length, length);
            }
        }

        return total;
    }

private:
    /// One for each thread, or more if their gradients are short.
    [[nodiscard]] std::size_t shards_at_once(std::size_t length, const ProblemScratch<Real>& scratch) const {
        constexpr std::size_t kMaxValues = 1U << 18U;
        if (scratch.workers == nullptr) return 1;
        return std::min(shards_.size(), std::max(scratch.helpers.size() + 1, kMaxValues / (length + 16)));
    }

    /// The node's terms of f, of the accuracy and perhaps of ∇f.
    Score score_shard(std::size_t node, std::size_t stride, const Vector<Real>& x, Real* gradient,
                      ProblemScratch<Real>& scratch) const {
        std::vector<std::uint32_t>& rows = scratch.batches.rows;
        rows.clear();
        for (std::size_t at = 0; at < shards_[node].size(); at += stride) rows.push_back(shards_[node][at]);
        const double weight = this->shares[node] / static_cast<double>(rows.size());
        Score score;
        run({*data_.train, targets_.train, rows, x.data(), gradient, static_cast<Real>(weight), &score}, scratch);
        return {weight * score.loss, weight * score.correct, weight * score.cross_entropy, weight * score.labels};
    }

    /// The loss is one sum over all rows in order, but a count of correct rows can be made in parts.
    Score score_test_rows(const Vector<Real>& x, bool needs_loss, ProblemScratch<Real>& scratch) const {
        constexpr std::size_t kPartRows = 400;
        const std::size_t part_rows = needs_loss || scratch.workers == nullptr ? data_.test_rows : kPartRows;
        std::vector<Score> scores((data_.test_rows + part_rows - 1) / part_rows);
        scratch.for_each_part(scores.size(), [&](std::size_t part, ProblemScratch<Real>& own) {
            std::vector<std::uint32_t>& rows = own.batches.rows;
            rows.resize(std::min(part_rows, data_.test_rows - part * part_rows));
            std::iota(rows.begin(), rows.end(), part * part_rows);
            Score score;
            run({*data_.test, targets_.test, rows, x.data(), nullptr, 1, &score}, own);
            scores[part] = score;
        });
        Score total;
        for (const Score& score : scores) total += score;
        return total;
    }

    /// The validation rows replace the test data, which is then not read.
    void hold_out_validation_rows(double fraction, std::uint64_t seed) {
        const std::vector<std::uint32_t> held = hold_out(shards_, fraction, Streams(seed, "validation")());
        if (held.empty()) return;
        if (std::ranges::any_of(shards_, &std::vector<std::uint32_t>::empty))
            settings_["validation"].fail("leaves a node without training rows: lower it");
        data_.test = std::make_shared<Dataset<Real>>(select_rows(*data_.train, held));
        data_.test_rows = this->validation_rows = held.size();
        for (const std::uint32_t row : held) targets_.test.push_back(targets_.train[row]);
    }

    [[nodiscard]] double l2_penalty(const Vector<Real>& x) const { return l2_ > 0 ? l2_ / 2 * squared_norm(x) : 0; }

    static void record_predictions(const Score& score, double rows, Evaluation& result) {
        const double labels = score.labels > 0 ? score.labels : rows;
        result.accuracy = std::min(score.correct / labels, 1.0);
        result.perplexity = portable::exp(score.cross_entropy / labels);
    }

    void report_reading(Inputs& inputs) const {
        const auto with_remarks = [](std::string contents, const Dataset<Real>& rows) {
            for (const std::string& remark : rows.remarks) contents += "; " + remark;
            return contents;
        };
        std::string contents = counted(data_.rows, "row") + ", " + counted(data_.train->features(), "feature");
        if (targets_.classes > 0) contents += ", " + counted(targets_.classes, "class");
        // A misspelt label becomes a separate class, so the names are listed.
        const Lines& names = data_.train->label_names;
        if (!names.empty() && names.size() <= 20)
            contents += fmt::format(" ({:.400})", fmt::format("{}", fmt::join(names, ", ")));
        if (data_.test && data_.test_file.empty()) contents += ", " + counted(data_.test_rows, "test row");
        if (!data_.file.empty()) inputs.report(data_.file, with_remarks(contents, *data_.train));
        if (!data_.test_file.empty())
            inputs.report(data_.test_file, with_remarks(counted(data_.test_rows, "test row"), *data_.test));
    }

    /// Rows are drawn at random, so they come from main memory. The start of the batch that will probably be next is
    /// fetched too.
    std::span<const std::uint32_t> choose_batch(const GradientQuery& query, BatchScratch& scratch) const {
        const bool is_fetched = scratch.has_forecast_for(query);
        const std::span<const std::uint32_t> rows = batches_.choose(query, scratch);
        if (batches_.is_whole_shard(query)) return rows;
        if (!is_fetched) prefetch_rows(rows);
        if (data_.train->is_sparse() || !data_.train->pixels.empty())
            prefetch_rows(batches_.forecast_after(query, scratch));
        return rows;
    }

    void prefetch_rows(std::span<const std::uint32_t> rows) const {
        constexpr std::size_t kMaxRows = 128;
        constexpr std::size_t kFirstEntries = 17;  // two cache lines of each array, mostly
        const Dataset<Real>& data = *data_.train;
        for (const std::uint32_t row : rows.first(std::min(rows.size(), kMaxRows))) {
            prefetch_values<1>(&targets_.train[row]);
            if (!data.pixels.empty()) prefetch_values<1>(&data.pixels[row * data.features()]);
            if (!data.is_sparse()) continue;
            prefetch_values<kFirstEntries>(data.columns.data() + data.row_starts[row]);
            prefetch_values<kFirstEntries>(data.values.data() + data.row_starts[row]);
        }
        for (const std::uint32_t row : rows.first(std::min(rows.size(), kRowsAhead))) prefetch_pixels(data, row);
    }

    /// Runs the predictor on any number of rows, in chunks.
    void run(const Pass<Real>& whole, ProblemScratch<Real>& scratch) const {
        const std::size_t chunk = predictor_->rows_at_once(whole);
        if (whole.score == nullptr && !whole.rows.empty() && whole.rows.size() <= chunk)
            return predictor_->run(whole, scratch);
        Pass<Real> pass = whole;
        for (std::size_t first = 0; first < whole.rows.size(); first += chunk) {
            pass.rows = whole.rows.subspan(first, std::min(chunk, whole.rows.size() - first));
            if (pass.score != nullptr) check_interruption();
            if (pass.gradient != nullptr && first > 0) {
                predictor_->add_run(pass, scratch);
            } else {
                predictor_->run(pass, scratch);
            }
        }
    }

    Settings settings_;
    Loss loss_;
    Data<Real> data_;
    Targets<Real> targets_;
    double l2_;

    Shards shards_;
    BatchSampler batches_;
    Shards own_tests_;  ///< by node, with `holdout`
    std::unique_ptr<Predictor<Real>> predictor_;
};

}  // namespace

template <class Real>
ProblemPtr<Real> make_data_problem(const Settings& settings, Loss loss, std::size_t nodes, RunContext& context,
                                   const MakePredictor<Real>& make_predictor) {
    return std::make_unique<DataProblem<Real>>(settings, loss, nodes, context, make_predictor);
}

template <class Real>
std::optional<DataView<Real>> view_data(const Problem<Real>& problem) {
    const auto* with_data = dynamic_cast<const DataProblem<Real>*>(&problem.without_relays());
    return with_data != nullptr ? std::optional(with_data->view()) : std::nullopt;
}

template ProblemPtr<float> make_data_problem(const Settings&, Loss, std::size_t, RunContext&,
                                             const MakePredictor<float>&);
template ProblemPtr<double> make_data_problem(const Settings&, Loss, std::size_t, RunContext&,
                                              const MakePredictor<double>&);
template std::optional<DataView<float>> view_data(const Problem<float>&);
template std::optional<DataView<double>> view_data(const Problem<double>&);

}  // namespace hearsay
