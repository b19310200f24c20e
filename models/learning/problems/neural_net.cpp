#include <fmt/format.h>

#include "models/learning/problems/clipping.hpp"
#include "models/learning/problems/layers.hpp"
#include "models/learning/problems/predictor.hpp"
#include "sim/config/limits.hpp"

namespace hearsay {
namespace {

using LayerForm = LayerPlan::Form;

constexpr Kind<LayerPlan(const Settings&)> kLayer{"layer"};

std::vector<LayerPlan> preset_layers(const std::string& name, const ImageShape& input) {
    const LayerPlan relu{LayerForm::relu};
    const LayerPlan pool{LayerForm::pool, 0, 2};
    const auto dense = [](std::size_t units) { return LayerPlan{LayerForm::dense, units}; };
    const auto convolution = [](std::size_t filters, std::size_t padding = 0) {
        return LayerPlan{LayerForm::convolution, filters, 5, padding};
    };
    if (name == "mlp") return {dense(100), relu};
    if (name == "small_cnn") return {convolution(10), pool, relu, convolution(20), pool, relu, dense(50), relu};
    const std::size_t padding = input.height < 32 ? 2 : 0;  // LeNet-5 is designed for 32 × 32
    return {convolution(6, padding), relu, pool, convolution(16), relu, pool, dense(120), relu, dense(84), relu};
}

std::vector<LayerPlan> plan_layers(const Settings& settings, const ImageShape& input, std::size_t classes) {
    std::vector<LayerPlan> given =
        settings.is_text() ? preset_layers(settings.text(), input) : std::vector<LayerPlan>{};
    for (const Settings& layer : settings.is_list() ? settings.items() : std::vector<Settings>{})
        given.push_back(layer.make(kLayer));
    if (given.empty() || given.back().form != LayerForm::dense || given.back().outputs != classes)
        given.push_back({LayerForm::dense, classes});
    std::vector<LayerPlan> fused;
    for (const LayerPlan& plan : given) {
        const bool follows_convolution = !fused.empty() && fused.back().form == LayerForm::convolution;
        if (follows_convolution && plan.form == LayerForm::relu) {
            fused.back().then_relu = true;
        } else if (follows_convolution && plan.form == LayerForm::pool && plan.size == 2 && !fused.back().then_pool) {
            fused.back().then_pool = true;
        } else {
            fused.push_back(plan);
        }
    }
    return fused;
}

template <class Real>
class NeuralNet final : public Predictor<Real> {
public:
    NeuralNet(const Settings& problem, std::uint64_t seed, const Data<Real>& data, std::size_t classes)
        : input_(problem, data), dropout_(seed, "dropout"), he_start_(problem["init"].text() == "he") {
        ImageShape shape = input_.shape;
        this->plan = plan_layers(problem["layers"], shape, classes);
        for (const LayerPlan& plan : this->plan) {
            if (plan.form == LayerForm::group_norm && shape.channels % plan.outputs != 0)
                problem["layers"].fail(fmt::format("{} groups do not divide {} channels: change their number",
                                                   plan.outputs, shape.channels));
            auto layer = make_layer<Real>(plan, shape);
            if (!layer) {
                problem["layers"].fail(
                    fmt::format("a window of {} and its pooling do not fit an input of {} × {}: use images, smaller "
                                "windows, or \"mlp\"",
                                plan.size, shape.height, shape.width));
            }
            shape = layer->shape;
            if (std::max(shape.size(), layer->parameters()) > limits::kDimension)
                problem["layers"].fail("a layer exceeds the dimension limit: make it smaller");
            problem["layers"].require_memory(800 * static_cast<double>(shape.size()), "a layer of this size");
            firsts_.push_back(this->dimension);
            this->dimension += layer->parameters();
            if (layer->parameters() > 0) add_tensors(*layer);
            this->work_per_row += layer->work;
            layers_.push_back(std::move(layer));
        }
    }

    void run(const Pass<Real>& pass, ProblemScratch<Real>& scratch) const override { run_layers(pass, scratch, false); }

    void add_run(const Pass<Real>& pass, ProblemScratch<Real>& scratch) const override {
        if (pass.clip > 0) return Predictor<Real>::add_run(pass, scratch);
        run_layers(pass, scratch, true);
    }

    [[nodiscard]] std::size_t rows_at_once(const Pass<Real>& pass) const override {
        return pass.clip > 0 ? kGroupSamples : kPassSamples;
    }

    [[nodiscard]] std::vector<Real> draw_start(Random random) const override {
        std::vector<Real> start;
        for (const auto& layer : layers_) {
            for (std::size_t at = 0; at < layer->parameters(); ++at) {
                const bool is_bias = at >= layer->shape.channels * layer->fan_in;
                const double bound =
                    std::sqrt((he_start_ ? (is_bias ? 0.0 : 6.0) : 1.0) / static_cast<double>(layer->fan_in));
                start.push_back(layer->fixed_start(at).value_or(static_cast<Real>(bound * (2 * random.uniform() - 1))));
            }
        }
        return start;
    }

private:
    void add_tensors(const Layer<Real>& layer) {
        const std::size_t number = this->model_shape.tensors.size() / 2;
        this->model_shape.add(fmt::format("{}.weight", number), {layer.shape.channels, layer.fan_in});
        this->model_shape.add(fmt::format("{}.bias", number), {layer.shape.channels});
    }

    void run_layers(const Pass<Real>& pass, ProblemScratch<Real>& scratch, bool accumulates) const {
        // Cyclic batches clip the l2 term too, which the layers' fast per-sample norms do not support.
        const bool is_cyclic = pass.clip > 0 && (pass.query == nullptr || !pass.query->poisson);
        if (is_cyclic) return this->clip_row_by_row(pass, scratch);
        const std::size_t depth = layers_.size();
        scratch.indices.resize(depth);
        input_.load(pass.data, pass.rows, values_before(0, pass, scratch));
        for (std::size_t layer = 0; layer < depth; ++layer) layers_[layer]->forward(through(layer, pass, scratch));
        Real* slopes = differentiate_outputs(pass, scratch);
        if (pass.gradient == nullptr) return;
        if (pass.clip > 0) return sum_clipped(pass, scratch);
        kernels<Real>().scale(slopes, pass.weight, slopes, size_before(depth, pass));
        for (std::size_t layer = depth; layer-- > 0;) {
            layers_[layer]->sum_groups(back_through(layer, pass, scratch, count_groups(pass.rows.size())),
                                       pass.gradient + firsts_[layer], accumulates);
        }
    }

    /// Group by group, which fixes the order in which the loss is summed.
    Real* differentiate_outputs(const Pass<Real>& pass, ProblemScratch<Real>& scratch) const {
        const std::size_t depth = layers_.size();
        const std::size_t classes = layers_.back()->shape.size();
        Real* slopes = slopes_before(depth, pass, scratch);
        std::copy_n(values_before(depth, pass, scratch), size_before(depth, pass), slopes);
        Pass<Real> group = pass;
        for (std::size_t first = 0; first < pass.rows.size(); first += kGroupSamples) {
            group.rows = pass.rows.subspan(first, std::min(kGroupSamples, pass.rows.size() - first));
            differentiate_loss(Loss::cross_entropy, group, slopes + first * classes, classes);
        }
        return slopes;
    }

    /// A row's mask does not depend on its position in the batch, nor on the other rows.
    [[nodiscard]] std::function<Random(std::size_t)> streams_of(const Pass<Real>& pass, std::size_t layer) const {
        if (pass.query == nullptr || this->plan[layer].form != LayerForm::dropout) return {};
        return [&pass, layer, this](std::size_t sample) {
            const GradientQuery& query = *pass.query;
            return dropout_(
                {query.node, pass.rows[sample], query.round, query.draw, static_cast<std::uint32_t>(layer)});
        };
    }

    /// After the first slot, each layer has these in the scratch space. The layers' own slots come last.
    enum class Slot : std::uint8_t { values, slopes, gradients, count };

    [[nodiscard]] std::size_t slot(std::size_t layer, Slot which) const {
        return this->kFirstSlot + 1 + static_cast<std::size_t>(Slot::count) * layer + static_cast<std::size_t>(which);
    }

    [[nodiscard]] std::size_t size_before(std::size_t layer, const Pass<Real>& pass) const {
        return pass.rows.size() * (layer == 0 ? input_.shape : layers_[layer - 1]->shape).size();
    }

    Real* values_before(std::size_t layer, const Pass<Real>& pass, ProblemScratch<Real>& scratch) const {
        return scratch.buffer(slot(layer, Slot::values), size_before(layer, pass));
    }

    Real* slopes_before(std::size_t layer, const Pass<Real>& pass, ProblemScratch<Real>& scratch) const {
        return scratch.buffer(slot(layer, Slot::slopes), size_before(layer, pass));
    }

    LayerPass<Real> through(std::size_t layer, const Pass<Real>& pass, ProblemScratch<Real>& scratch) const {
        return {pass.rows.size(),
                pass.x + firsts_[layer],
                values_before(layer, pass, scratch),
                values_before(layer + 1, pass, scratch),
                scratch.indices[layer],
                scratch,
                slot(layers_.size(), Slot::count),
                streams_of(pass, layer)};
    }

    LayerPass<Real> back_through(std::size_t layer, const Pass<Real>& pass, ProblemScratch<Real>& scratch,
                                 std::size_t gradients) const {
        LayerPass<Real> back = through(layer, pass, scratch);
        back.output_slopes = slopes_before(layer + 1, pass, scratch);
        back.input_slopes = layer > 0 ? slopes_before(layer, pass, scratch) : nullptr;
        back.gradient = scratch.buffer(slot(layer, Slot::gradients), gradients * layers_[layer]->room_per_sample());
        return back;
    }

    /// One backward pass computes the samples' norms; then each layer's gradients are summed with their factors.
    void sum_clipped(const Pass<Real>& pass, ProblemScratch<Real>& scratch) const {
        const auto by_sample = [&](std::size_t layer) { return back_through(layer, pass, scratch, pass.rows.size()); };
        std::array<double, kGroupSamples> squared_norms{};
        for (std::size_t layer = layers_.size(); layer-- > 0;)
            layers_[layer]->measure_samples(by_sample(layer), squared_norms);
        std::array<Real, kGroupSamples> factors{};
        std::ranges::transform(squared_norms, factors.begin(), [&](double squared_norm) {
            return static_cast<Real>(pass.weight * clipping_factor<Real>(squared_norm, pass.clip));
        });
        for (std::size_t layer = 0; layer < layers_.size(); ++layer)
            layers_[layer]->sum_samples(by_sample(layer), factors, pass.gradient + firsts_[layer]);
    }

    NetInput<Real> input_;
    Streams dropout_;
    bool he_start_;
    std::vector<std::unique_ptr<Layer<Real>>> layers_;
    std::vector<std::size_t> firsts_;  ///< where each layer's parameters start
};

}  // namespace

template <class Real>
std::unique_ptr<Predictor<Real>> make_neural_net(const Settings& problem, std::uint64_t seed, const Data<Real>& data,
                                                 std::size_t classes) {
    return std::make_unique<NeuralNet<Real>>(problem, seed, data, classes);
}

template std::unique_ptr<Predictor<float>> make_neural_net(const Settings&, std::uint64_t, const Data<float>&,
                                                           std::size_t);
template std::unique_ptr<Predictor<double>> make_neural_net(const Settings&, std::uint64_t, const Data<double>&,
                                                            std::size_t);

Parameters neural_net_parameters() {
    return {
        {"layers",
         type::either({type::choice({"mlp", "small_cnn", "lenet5"}), type::list(type::component("layer"), 0, 200)}),
         "A preset or a list of layers. A dense layer with one unit per class is added unless it is already last"},
        {"init", type::choice({"uniform", "he"}),
         "Initial weights, shared by all nodes: U(±1/√fan_in), or U(±√(6/fan_in)) with zero biases", R"("uniform")"}};
}

void add_layers(Registry& registry) {
    registry.add(kLayer, "dense", "Fully connected", {{"units", type::integer(1, 1e6), "Number of outputs"}},
                 [](const Settings& settings) {
                     return LayerPlan{LayerForm::dense, settings["units"].count()};
                 });
    registry.add(kLayer, "convolution", "2D convolution with square filters and stride 1",
                 {{"filters", type::integer(1, 1e4), "Number of output channels"},
                  {"size", type::integer(1, 99), "Width and height of each filter"},
                  {"padding", type::integer(0, 99), "Width of the zero padding around the input", "0"}},
                 [](const Settings& settings) {
                     return LayerPlan{LayerForm::convolution, settings["filters"].count(), settings["size"].count(),
                                      settings["padding"].count()};
                 });
    registry.add(kLayer, "max_pool", "Max pooling over non-overlapping windows",
                 {{"size", type::integer(2, 99), "Window size and stride", "2"}}, [](const Settings& settings) {
                     return LayerPlan{LayerForm::pool, 0, settings["size"].count()};
                 });
    registry.add(kLayer, "relu", "max(x, 0)", {}, [](const Settings&) { return LayerPlan{LayerForm::relu}; });
    registry.add(kLayer, "tanh", "tanh x", {}, [](const Settings&) { return LayerPlan{LayerForm::tanh}; });
    registry.add(kLayer, "group_norm",
                 "Group normalization (Wu and He, 2018): mean 0 and variance 1 within each group of a sample's "
                 "channels, then a gain and a bias per channel",
                 {{"groups", type::integer(1, 1e6), "Number of groups; must divide the number of channels or units"}},
                 [](const Settings& settings) {
                     return LayerPlan{LayerForm::group_norm, settings["groups"].count()};
                 });
    registry.add(kLayer, "dropout",
                 "Zeroes values at random and scales up the others during training; off for losses and metrics",
                 {{"rate", type::between(0, 0.999), "Probability that a value is zeroed"}},
                 [](const Settings& settings) {
                     return LayerPlan{.form = LayerForm::dropout, .rate = settings["rate"].number()};
                 });
}

}  // namespace hearsay
