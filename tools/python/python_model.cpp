#include "models/learning/problems/data_problem.hpp"
#include "sim/base/interruption.hpp"
#include "tools/python/bridge.hpp"

namespace hearsay {
namespace {

/// A user's model on built-in data. Its learner holds the arrays `x`, `buffers` and `gradient`, through which each
/// pass goes, so nothing stays in it from one node to the next.
template <class Real>
class PythonPredictor final : public Predictor<Real>, public HasLearner {
public:
    PythonPredictor(const Definition& definition, const Settings& settings, std::uint64_t seed, const Data<Real>& data,
                    std::size_t classes)
        : name_(definition.name), input_(settings, data), dropout_(seed, "dropout") {
        constexpr std::size_t kRowsInCall = 256;
        rows_in_call_ = std::max(kRowsInCall, settings["batch"].is_number() ? settings["batch"].count() : 0);
        const ImageShape& shape = input_.shape;
        learner = call_noting(
            [&] {
                return definition.bind(settings)(py::make_tuple(shape.channels, shape.height, shape.width), classes,
                                                 py::dtype::of<Real>(), Streams(seed, "start")(),
                                                 settings["threads"].count());
            },
            [&] { return fmt::format("while the model {} was built", name_); });
        x_ = py::object(learner.attr("x"));
        buffers_ = py::object(learner.attr("buffers"));
        gradient_ = py::object(learner.attr("gradient"));
        start_.assign(x_.data(), x_.data() + x_.size());
        this->buffer_start.assign(buffers_.data(), buffers_.data() + buffers_.size());
        this->dimension = start_.size();
        this->work_per_row = 30 * static_cast<double>(this->dimension);  // a guess, by which points are spaced
        this->predicts = learner.attr("predicts").template cast<bool>();
    }

    [[nodiscard]] std::vector<Real> draw_start(Random /*random*/) const override { return start_; }

    [[nodiscard]] std::size_t rows_at_once(const Pass<Real>& pass) const override { return pass.rows.size(); }

    void run(const Pass<Real>& pass, ProblemScratch<Real>& scratch) const override {
        if (pass.clip > 0 && this->buffer_start.empty()) return this->clip_row_by_row(pass, scratch);
        const std::span<Real> own = scratch.model_buffers;
        std::copy_n(pass.x, this->dimension, x_.mutable_data());
        std::ranges::copy(own.empty() ? std::span<const Real>(this->buffer_start) : own, buffers_.mutable_data());
        std::optional<Random> seeds;
        if (const GradientQuery* query = pass.query) {
            const std::uint32_t own_row = query->clip > 0 ? pass.rows[0] : 0;
            seeds = dropout_({query->node, own_row, query->round, query->draw});
        }

        // The parts are equally long, since BatchNorm cannot train on a last one of a single row.
        const std::size_t rows = pass.rows.size();
        const std::size_t parts = (rows + rows_in_call_ - 1) / rows_in_call_;
        for (std::size_t part = 0; part < parts; ++part) {
            const std::size_t first = part * rows / parts;
            const auto used = pass.rows.subspan(first, (part + 1) * rows / parts - first);
            call(pass, used, seeds ? py::object(py::int_((*seeds)())) : py::none());
            if (pass.gradient == nullptr) continue;
            const Real weight = pass.weight * static_cast<Real>(used.size());
            const auto accumulate = part == 0 ? kernels<Real>().scale : kernels<Real>().add_scaled;
            accumulate(pass.gradient, weight, gradient_.data(), this->dimension);
        }
        if (pass.query != nullptr) std::copy_n(buffers_.data(), own.size(), own.begin());
    }

private:
    /// `seed` is None unless the node trains.
    void call(const Pass<Real>& pass, std::span<const std::uint32_t> rows, const py::object& seed) const {
        if (pass.score != nullptr) check_interruption();
        py::array_t<Real> features = make_table<Real>(rows.size(), input_.shape.size());
        py::array_t<Real> targets(std::ssize(rows));
        input_.load(pass.data, rows, features.mutable_data());
        for (std::size_t at = 0; at < rows.size(); ++at) targets.mutable_data()[at] = pass.targets[rows[at]];
        const auto run_learner = [&] {
            const py::object result = learner.attr("run")(features, targets, pass.gradient != nullptr, seed);
            return result.cast<std::pair<double, double>>();
        };
        const auto [mean_loss, correct] = call_noting(run_learner, [&] {
            if (pass.query == nullptr) return fmt::format("in the model {}, while it was measured", name_);
            return fmt::format("in the model {} at node {}, round {}", name_, pass.query->node, pass.query->round);
        });
        if (pass.score == nullptr) return;
        pass.score->loss += mean_loss * static_cast<double>(rows.size());
        pass.score->correct += correct;
    }

    std::string name_;
    NetInput<Real> input_;
    Streams dropout_;
    std::size_t rows_in_call_;
    std::vector<Real> start_;
    mutable py::array_t<Real> x_;
    mutable py::array_t<Real> buffers_;
    py::array_t<Real> gradient_;
};

}  // namespace

Component& add_python_model(Registry& registry, const Definition& definition) {
    const Parameters own{
        {"buffers", type::choice({"local", "sent"}), "Whether buffers stay at each node, or go with its messages",
         R"("local")"},
        {"threads", type::integer(1, 4096), "Number of PyTorch threads; it affects the rounding of sums", "1"}};
    const bool classifies = !definition.option("regression").cast<bool>();
    const auto make = [definition, classifies]<class Real>(Real, const Settings& settings, std::size_t nodes,
                                                           RunContext& context) {
        const auto make_predictor = [&](const Data<Real>& data, std::size_t outputs) {
            const std::size_t classes = classifies ? outputs : 0;
            return std::make_unique<PythonPredictor<Real>>(definition, settings, context.seed(), data, classes);
        };
        const Loss loss = classifies ? Loss::cross_entropy : Loss::squared;
        ProblemPtr<Real> problem = make_data_problem<Real>(settings, loss, nodes, context, make_predictor);
        problem->sends_buffers = settings["buffers"].text() == "sent";
        return problem;
    };
    return add_problem(registry, definition.name.c_str(), definition.description.c_str(),
                       definition.parameters + data_problem_parameters() + own, make);
}

}  // namespace hearsay
