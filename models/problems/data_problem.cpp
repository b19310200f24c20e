#include <fmt/core.h>

#include <algorithm>
#include <numeric>
#include <set>

#include "models/problems/minimize.hpp"
#include "models/problems/partition.hpp"
#include "models/problems/predictor.hpp"

namespace hearsay {
namespace {

/// f_i is a predictor's mean loss on node i's rows, plus l2/2 · ‖x‖².
template <class Real>
class DataProblem final : public Problem<Real> {
public:
    DataProblem(const Settings& settings, Loss loss, std::size_t nodes, RunContext& context)
        : settings_(settings),
          loss_(loss),
          data_(settings["data"].make(kData<Real>, context)),
          l2_(settings["l2"].number()),
          batch_(settings["batch"].is_number() ? settings["batch"].count() : 0),
          streams_(context.seed(), "batch") {
        test_rows_ = data_.test ? data_.test->rows() : 0;
        if (settings["test_data"]) read_test_data(context);
        if (data_.rows < nodes)
            settings["data"].fail(
                fmt::format("has {} rows for {} nodes: every node needs at least one", data_.rows, nodes));
        if (batch_ > 0) settings["batch"].require_memory(8 * static_cast<double>(batch_), "a batch of this size");
        shards_ =
            settings["partition"].make(kPartition, std::span(data_.train->labels.data(), data_.rows), nodes, context);
        const std::size_t outputs = read_targets();
        this->is_convex = !settings["layers"];
        this->strong_convexity = this->is_convex ? l2_ : 0;
        predictor_ =
            this->is_convex ? make_linear(settings, data_, loss, outputs) : make_neural_net(settings, data_, outputs);

        this->dimension = predictor_->dimension;
        this->classifies = loss != Loss::squared;
        this->has_test_data = test_rows_ > 0;
        this->rows_per_gradient = batch_ > 0 ? batch_ : data_.rows / nodes;
        this->work_per_row = predictor_->work_per_row;
        this->starts = predictor_->draw_start(Streams(context.seed(), "start")());
        Numbers sizes;
        for (const auto& shard : shards_) sizes.push_back(static_cast<double>(shard.size()));
        read_common_parameters(settings, sizes, *this);
    }

    void gradient(const GradientQuery& query, const Vector<Real>& x, Vector<Real>& g,
                  ProblemScratch<Real>& scratch) const override {
        const std::span<const std::uint32_t> rows = choose_batch(query, scratch.batch);
        g.resize(x.size());
        run({*data_.train, targets_, rows, x.data(), g.data(), 1 / static_cast<Real>(rows.size()), nullptr, query.clip,
             l2_},
            scratch);
        if (l2_ > 0 && query.clip == 0)
            kernels<Real>().add_scaled(g.data(), static_cast<Real>(l2_), x.data(), this->dimension);
    }

    Evaluation evaluate(const Vector<Real>& x, const EvaluationQuery& query,
                        ProblemScratch<Real>& scratch) const override {
        Evaluation result;
        if (query.loss || query.gradient_norm || !this->has_test_data) {
            Vector<Real> g;
            const Score score = score_shards(x, query.samples, query.gradient_norm ? &g : nullptr, scratch);
            result = {score.loss, query.gradient_norm ? std::sqrt(squared_norm(g)) : NAN, score.correct};
        }
        if (this->has_test_data && (query.accuracy || query.test_loss)) {
            scratch.batch.clear();
            const std::size_t count = query.samples > 0 ? std::min(query.samples, test_rows_) : test_rows_;
            for (std::size_t at = 0; at < count; ++at)
                scratch.batch.push_back(static_cast<std::uint32_t>(at * test_rows_ / count));
            Score score;
            run({*data_.test, test_targets_, scratch.batch, x.data(), nullptr, 1, &score}, scratch);
            result.accuracy = score.correct / static_cast<double>(count);
            result.test_loss = score.loss / static_cast<double>(count);
        }
        return result;
    }

    [[nodiscard]] std::optional<Optimum> optimum(RunContext& context) const override {
        if (!this->is_convex) return std::nullopt;
        const auto solve = [&] {
            DataProblem<double> exact(settings_, loss_, shards_.size(), context);
            // With shares that follow the shards, f is the mean over all rows, whatever the partition.
            if (!settings_["shares"]) exact.merge_shards();
            ProblemScratch<double> scratch;
            Optimum found = minimize(this->dimension, [&](const Vector<double>& x, Vector<double>& g) {
                return exact.score_shards(x, 0, &g, scratch).loss;
            });
            if (loss_ != Loss::squared && l2_ == 0 && found.caveat.empty())
                found.caveat =
                    "Without l2, a classifier may have no minimiser, or many; gap holds, but error may mean nothing.";
            return found;
        };
        if (settings_["shares"] || settings_["data"].type() == "synthetic_regression") return solve();
        const std::string name = fmt::format("optimum {} {} {} {} {}", settings_.type(), settings_["data"].dump(), l2_,
                                             settings_["bias"].dump(), settings_["unit_norm"].dump());
        return *context.inputs.shared<Optimum>(fmt::format("{} {}", name, this->dimension), solve);
    }

    [[nodiscard]] Smoothness smoothness() const override {
        Smoothness bounds = predictor_->smoothness(data_);
        if (bounds.for_any_sample) *bounds.for_any_sample += l2_;
        if (bounds.for_this_data) *bounds.for_this_data += l2_;
        return bounds;
    }

    void use_cyclic_batches() override {
        is_cyclic_ = true;
        for (std::uint32_t node = 0; node < shards_.size(); ++node) streams_({node}).shuffle(std::span(shards_[node]));
    }

    [[nodiscard]] std::pair<std::size_t, std::size_t> cycle(std::uint32_t node) const override {
        const std::size_t size = batch_ > 0 ? std::min(batch_, shards_[node].size()) : shards_[node].size();
        return {shards_[node].size() / size, size};
    }

    bool replace_sample(std::uint32_t node) override {
        std::uint32_t& row = shards_[node][0];
        const auto differs = [&](Real target) { return target != targets_[row]; };
        const auto other = std::ranges::find_if(targets_, differs);
        row = static_cast<std::uint32_t>(other != targets_.end() ? other - targets_.begin()
                                                                 : (row + 1) % targets_.size());
        return targets_.size() > 1;
    }

    void merge_shards() {
        shards_.assign(1, std::vector<std::uint32_t>(data_.rows));
        std::iota(shards_[0].begin(), shards_[0].end(), 0);
        this->shares = {1};
    }

    /// f, the accuracy and perhaps ∇f, from about `samples` evenly spaced rows.
    Score score_shards(const Vector<Real>& x, std::size_t samples, Vector<Real>* g,
                       ProblemScratch<Real>& scratch) const {
        const std::size_t stride = samples > 0 ? std::max<std::size_t>(data_.rows / samples, 1) : 1;
        Score total{l2_ > 0 ? l2_ / 2 * squared_norm(x) : 0};
        Real* own = g != nullptr ? scratch.buffer(1, this->dimension) : nullptr;
        if (g != nullptr) *g = static_cast<Real>(l2_) * x;
        for (std::size_t node = 0; node < shards_.size(); ++node) {
            scratch.batch.clear();
            for (std::size_t at = 0; at < shards_[node].size(); at += stride)
                scratch.batch.push_back(shards_[node][at]);
            const double weight = this->shares[node] / static_cast<double>(scratch.batch.size());
            Score score;
            run({*data_.train, targets_, scratch.batch, x.data(), own, static_cast<Real>(weight), &score}, scratch);
            total = {total.loss + weight * score.loss, total.correct + weight * score.correct};
            if (g != nullptr) kernels<Real>().add_scaled(g->data(), 1, own, this->dimension);
        }
        total.correct = std::min(total.correct, 1.0);
        return total;
    }

private:
    void read_test_data(RunContext& context) {
        const Data<Real> test = settings_["test_data"].make(kData<Real>, context);
        data_.test = test.test ? test.test : test.train;
        test_rows_ = test.test ? test.test->rows() : test.rows;
        if (!data_.test->is_sparse() && data_.test->features() != data_.train->features()) {
            settings_["test_data"].fail(fmt::format("has {} features but the training data has {}: make them agree",
                                                    data_.test->features(), data_.train->features()));
        }
        const Lines& columns = data_.train->feature_names;
        if (!columns.empty() && !data_.test->feature_names.empty() && data_.test->feature_names != columns) {
            const auto [own, other] = std::ranges::mismatch(columns, data_.test->feature_names);
            settings_["test_data"].fail(fmt::format(
                R"(has the column "{:.40}" where the training data has "{:.40}": give both the same columns, in one order)",
                *other, *own));
        }
        if (data_.test->label_names != data_.train->label_names &&
            !std::ranges::includes(data_.train->label_names, data_.test->label_names)) {
            settings_["test_data"].fail("has a label that the training data lacks: correct its spelling");
        }
    }

    /// Returns the number of outputs.
    std::size_t read_targets() {
        constexpr std::size_t kMostClasses = 10'000;
        const Lines& names = data_.train->label_names;
        Numbers test_labels = data_.test ? data_.test->labels : Numbers{};
        for (double& label : test_labels) {
            if (data_.test->label_names.empty()) break;
            label = static_cast<double>(
                std::ranges::lower_bound(names, data_.test->label_names[static_cast<std::size_t>(label)]) -
                names.begin());
        }
        Numbers classes;
        if (loss_ != Loss::squared) {
            std::set<double> distinct(data_.train->labels.begin(), data_.train->labels.end());
            distinct.insert(test_labels.begin(), test_labels.end());
            classes.assign(distinct.begin(), distinct.end());
            const bool are_whole =
                std::ranges::all_of(classes, [](double label) { return label == std::trunc(label); });
            if (classes.size() < 2 || classes.size() > (loss_ == Loss::logistic ? 2 : kMostClasses) ||
                (!are_whole && classes.size() > 2)) {
                settings_["data"].fail(fmt::format(
                    "has {} different labels, from {} to {}, test data included: logistic needs 2, softmax and "
                    "neural_net 2 to {} whole ones; least_squares takes any{}",
                    classes.size(), classes.front(), classes.back(), kMostClasses,
                    settings_["data"]["label"] ? ". If they are in another column than the last, name it as label"
                                               : ""));
            }
        } else if (!names.empty()) {
            settings_["data"].fail(
                "its labels are words, but least_squares needs numbers: choose another label column or problem");
        }
        const auto target = [&](double label) {
            const auto rank = static_cast<double>(std::ranges::lower_bound(classes, label) - classes.begin());
            return static_cast<Real>(loss_ == Loss::squared ? label : loss_ == Loss::logistic ? 2 * rank - 1 : rank);
        };
        for (std::size_t row = 0; row < data_.rows; ++row) targets_.push_back(target(data_.train->labels[row]));
        for (const double label : test_labels) test_targets_.push_back(target(label));
        return loss_ == Loss::cross_entropy ? classes.size() : 1;
    }

    std::span<const std::uint32_t> choose_batch(const GradientQuery& query, std::vector<std::uint32_t>& drawn) const {
        std::span<const std::uint32_t> rows = shards_[query.node];
        if (batch_ == 0) return rows;
        if (is_cyclic_) {
            const auto [blocks, size] = cycle(query.node);
            rows = rows.subspan((query.round - 1) % blocks * size, size);
        } else {
            drawn.resize(whole_random_groups(batch_));
            streams_({query.node, 0, query.round, query.draw}).fill(drawn);
            // A row's chance is off by at most 2^−32.
            for (std::size_t at = 0; at < batch_; ++at) drawn[at] = rows[drawn[at] * rows.size() >> 32U];
            rows = {drawn.data(), batch_};
        }
        const Dataset<Real>& data = *data_.train;
        for (const std::uint32_t row : rows.first(std::min<std::size_t>(rows.size(), 128))) {
            __builtin_prefetch(&targets_[row]);
            if (!data.is_sparse()) continue;
            for (const std::size_t end : {data.row_starts[row], data.row_starts[row + 1]}) {
                __builtin_prefetch(data.columns.data() + end);
                __builtin_prefetch(data.values.data() + end);
            }
        }
        // The kernels fetch later rows of pixels themselves, while they compute.
        for (const std::uint32_t row : rows.first(data.pixels.empty() ? 0 : std::min<std::size_t>(rows.size(), 4))) {
            for (std::size_t at = 0; at < data.features(); at += 64)
                __builtin_prefetch(&data.pixels[row * data.features() + at]);
        }
        return rows;
    }

    /// Any number of rows, a few at a time.
    void run(Pass<Real> pass, ProblemScratch<Real>& scratch) const {
        const std::span<const std::uint32_t> rows = pass.rows;
        Real* sum = pass.gradient;
        for (std::size_t first = 0; first < rows.size(); first += predictor_->most_rows) {
            pass.rows = rows.subspan(first, std::min(predictor_->most_rows, rows.size() - first));
            if (sum != nullptr && first > 0) pass.gradient = scratch.buffer(0, this->dimension);
            predictor_->run(pass, scratch);
            if (pass.gradient != sum) kernels<Real>().add_scaled(sum, 1, pass.gradient, this->dimension);
        }
    }

    Settings settings_;
    Loss loss_;
    Data<Real> data_;
    std::size_t test_rows_ = 0;
    double l2_;
    std::size_t batch_;  ///< 0 is the whole shard
    bool is_cyclic_ = false;
    Streams streams_;
    Shards shards_;
    std::vector<Real> targets_;
    std::vector<Real> test_targets_;
    std::unique_ptr<Predictor<Real>> predictor_;
};

}  // namespace

void add_data_problems(Registry& registry) {
    const Parameters with_data =
        Parameters{{"data", type::component("data"), "The training rows"},
                   {"test_data", type::component("data"), "Rows for accuracy and test_loss; a named set brings its own",
                    kOptional},
                   {"partition", type::component("partition"), "Which node holds which rows", R"("iid")"},
                   {"batch", type::either({type::integer(1), type::choice({"full"})}),
                    "Rows in a gradient, drawn with replacement", R"("full")"},
                   {"l2", type::non_negative(), "Adds l2/2 · ‖x‖², bias included", "0"},
                   {"unit_norm", type::boolean(), "Scales each row, bias included, to norm 1", "false"}} +
        common_problem_parameters();
    const Parameters linear = with_data + Parameters{{"bias", type::boolean(), "Adds a constant feature", "true"},
                                                     {"optimum", type::boolean(),
                                                      "Computes the optimum, so that gap and error exist", "false"}};
    const auto with_loss = [](Loss loss) {
        return [loss]<class Real>(Real, const Settings& settings, std::size_t nodes, RunContext& context) {
            return std::make_unique<DataProblem<Real>>(settings, loss, nodes, context);
        };
    };
    add_problem(registry, "least_squares", "Mean of (prediction − target)²/2", linear, with_loss(Loss::squared));
    add_problem(registry, "logistic", "Mean of ln(1 + exp(−y · prediction)); of two labels the smaller is −1", linear,
                with_loss(Loss::logistic));
    add_problem(registry, "softmax", "Mean cross-entropy of a linear classifier", linear,
                with_loss(Loss::cross_entropy));
    add_problem(registry, "neural_net", "Mean cross-entropy of a neural net", neural_net_parameters() + with_data,
                with_loss(Loss::cross_entropy));
}

}  // namespace hearsay
