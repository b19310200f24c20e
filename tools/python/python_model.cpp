#include "models/learning/problems/data_problem.hpp"
#include "sim/base/interruption.hpp"
#include "tools/python/bridge.hpp"

namespace hearsay {
namespace {

py::tuple describe(const Field& field) {
    constexpr std::array<const char*, 3> kTypes{"real", "integer", "boolean"};
    return py::make_tuple(field.name, py::tuple(py::cast(field.axes)), kTypes.at(static_cast<std::size_t>(field.type)));
}

/// An array on the caller's memory, which Python must not keep.
template <class Real>
py::array_t<Real> borrow(const Real* values, std::size_t count) {
    return py::array_t<Real>(static_cast<py::ssize_t>(count), values, py::none());
}

/// A user's model on built-in data. Its learner gets x and the buffers for each pass, so nothing stays in it from one
/// node to the next.
template <class Real>
class PythonPredictor final : public Predictor<Real>, public HasLearner {
public:
    PythonPredictor(const Definition& definition, const Settings& settings, std::uint64_t seed, const Data<Real>& data,
                    std::size_t classes)
        : name_(definition.name), input_(settings, data), dropout_(seed, "dropout") {
        const auto build = [&] {
            const py::object rows = describe_rows(settings, data, classes);
            return definition.bind(settings)(rows, py::dtype::of<Real>(), Streams(seed, "start")(),
                                             settings["threads"].count());
        };
        learner = call_noting(build, [&] { return fmt::format("while the model {} was built", name_); });
        const auto flag = [&](const char* name) { return learner.attr(name).template cast<bool>(); };
        const Array<Real> start = py::object(learner.attr("start"));
        start_.assign(start.data(), start.data() + start.size());
        buffers_ = py::object(learner.attr("buffers"));
        this->buffer_start.assign(buffers_.data(), buffers_.data() + buffers_.size());
        this->dimension = start_.size();
        this->model_shape = read_shape(learner.attr("tensors"));
        this->work_per_row =
            30 * static_cast<double>(this->dimension *
                                     data.train->layout.label.size());  // a guess, by which points are spaced
        this->predicts = flag("predicts");
        this->has_perplexity = flag("has_perplexity");
        this->gives_tensors = flag("gives_tensors");
        this->needs_two_rows = flag("needs_two_rows");
        this->has_constant_buffers = flag("has_constant_buffers");
    }

    [[nodiscard]] std::vector<Real> draw_start(Random /*random*/) const override { return start_; }
    [[nodiscard]] std::size_t rows_at_once(const Pass<Real>& pass) const override { return pass.rows.size(); }

    void run(const Pass<Real>& pass, ProblemScratch<Real>& scratch) const override {
        if (pass.clip > 0 && this->buffer_start.empty()) return this->clip_row_by_row(pass, scratch);
        const std::span<Real> own = scratch.model_buffers;
        std::ranges::copy(own.empty() ? std::span<const Real>(this->buffer_start) : own, buffers_.mutable_data());
        call_noting([&] { return pass.query != nullptr ? train(pass) : measure(pass); },
                    [&] {
                        if (pass.query == nullptr) return fmt::format("in the model {}, while it was measured", name_);
                        return fmt::format("in the model {} at node {}, round {}", name_, pass.query->node,
                                           pass.query->round);
                    });
        if (pass.gradient != nullptr) scale_mean(pass, {pass.gradient, this->dimension});
        if (pass.query != nullptr) std::copy_n(buffers_.data(), own.size(), own.begin());
    }

private:
    /// The arguments of a RowFormat, in the package's _row_format.py.
    [[nodiscard]] py::object describe_rows(const Settings& settings, const Data<Real>& data,
                                           std::size_t classes) const {
        const RowLayout& layout = data.train->layout;
        py::list inputs;
        for (const Field& field : layout.inputs) inputs.append(describe(field));
        const std::array<std::uint32_t, 2> first_rows{0, data.rows > 1 ? 1U : 0U};
        const ImageShape& shape = input_.shape;
        return py::make_tuple(py::make_tuple(shape.channels, shape.height, shape.width), classes, inputs,
                              describe(layout.label), layout.has_integer_features && !settings["unit_norm"].flag(),
                              read_rows(*data.train, std::vector<Real>(first_rows.size()), first_rows));
    }

    [[nodiscard]] py::tuple read_rows(const Dataset<Real>& data, const std::vector<Real>& targets,
                                      std::span<const std::uint32_t> rows) const {
        py::array_t<Real> features = make_table<Real>(rows.size(), input_.shape.size());
        input_.load(data, rows, features.mutable_data());
        const auto labels_at = [&](std::size_t at) {
            return data.label_table.empty() ? std::span(&targets[rows[at]], 1) : data.labels_of(rows[at]);
        };
        return py::make_tuple(features, stack_rows<Real>(rows.size(), data.layout.label.size(), labels_at));
    }

    void train(const Pass<Real>& pass) const {
        const GradientQuery& query = *pass.query;
        const std::uint32_t own_row = query.clip > 0 ? pass.rows[0] : 0;
        const std::uint32_t seed = dropout_({query.node, own_row, query.round, query.draw})();
        const py::object gradient =
            pass.sink != nullptr ? py::object(sink_of(pass)) : borrow(pass.gradient, this->dimension);
        learner.attr("train")(borrow(pass.x, this->dimension), *read_rows(pass.data, pass.targets, pass.rows), seed,
                              gradient);
    }

    static py::cpp_function sink_of(const Pass<Real>& pass) {
        return [&pass](std::size_t tensor, Array<Real> gradient) {
            const std::span values(gradient.mutable_data(), gradient.size());
            scale_mean(pass, values);
            (*pass.sink)(tensor, values);
        };
    }

    /// From the mean over the rows to the pass's weighted sum.
    static void scale_mean(const Pass<Real>& pass, std::span<Real> gradient) {
        const Real weight = pass.weight * static_cast<Real>(pass.rows.size());
        if (weight != 1) kernels<Real>().scale(gradient.data(), weight, gradient.data(), gradient.size());
    }

    void measure(const Pass<Real>& pass) const {
        const py::cpp_function read([&](std::size_t first, std::size_t end) {
            return read_rows(pass.data, pass.targets, pass.rows.subspan(first, end - first));
        });
        check_interruption();
        const py::object gradient =
            pass.gradient != nullptr ? py::object(borrow(pass.gradient, this->dimension)) : py::none();
        const py::object sums =
            learner.attr("measure")(borrow(pass.x, this->dimension), read, pass.rows.size(), gradient);
        const auto [loss, correct, cross_entropy, labels] = sums.cast<std::array<double, 4>>();
        if (pass.score != nullptr) *pass.score += {loss, correct, cross_entropy, labels};
    }

    std::string name_;
    NetInput<Real> input_;
    Streams dropout_;
    std::vector<Real> start_;
    mutable py::array_t<Real> buffers_;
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
        const bool has_own_loss = !definition.option("loss").is_none();
        const Loss loss = !classifies ? Loss::squared : has_own_loss ? Loss::own : Loss::cross_entropy;
        ProblemPtr<Real> problem = make_data_problem<Real>(settings, loss, nodes, context, make_predictor);
        problem->sends_buffers = settings["buffers"].text() == "sent";
        return problem;
    };
    return add_problem(registry, definition.name.c_str(), definition.description.c_str(),
                       definition.parameters + data_problem_parameters() + own, make);
}

}  // namespace hearsay
