#include "tools/python/step_handles.hpp"

namespace hearsay {
namespace {

/// The package's _isolation.py does the work.
class PythonInterpreter final : public Interpreter {
public:
    void begin_run(std::uint64_t seed) override { isolation().attr("begin_run")(seed); }
    void begin_component(const std::string& kind, const std::string& name) override {
        isolation().attr("begin_component")(kind, name);
    }
    void visit(StateVisit& state) override {
        std::string bytes = state.loads() ? "" : isolation().attr("save_state")().cast<std::string>();
        state.keep("bytes", bytes);
        if (state.loads()) isolation().attr("load_state")(py::bytes(bytes));
    }
    [[nodiscard]] Lines files_read() const override { return isolation().attr("files_read")().cast<Lines>(); }

private:
    static py::object isolation() { return py::module_::import("hearsay._isolation").attr("current")(); }
};

Script script_of(const py::object& definition) {
    const py::object code = definition.attr("read_code")();
    const auto text = [&](const char* key) { return code.attr(key).cast<std::string>(); };
    return {text("hash"),
            text("module"),
            text("import_word"),
            code.attr("files").cast<std::map<std::string, std::string>>(),
            text("environment"),
            definition.attr("caveat").cast<std::string>(),
            std::make_shared<PythonInterpreter>()};
}

template <class Real>
py::object parameter_value(const std::string& form, const Settings& value, Setup* setup) {
    if (form == "float") return py::float_(value.number());
    if (form == "schedule") return py::cast(value.schedule());
    if (form == "compressor") return py::cast(CompressorHandle{setup->compressor<Real>(value)});
    if (form == "optimizer") return py::cast(OptimizerHandle{setup->optimizer<Real>(value)});
    if (form == "aggregator") return py::cast(AggregatorHandle{value.make(kAggregator<Real>)});
    return py::module_::import("json").attr("loads")(value.dump());
}

}  // namespace

Definition::Definition(const py::object& source)
    : source(source),
      name(source.attr("name").cast<std::string>()),
      description(source.attr("description").cast<std::string>()) {
    const std::map<std::string, Type> types{{"float", type::number()},
                                            {"int", type::integer(-9e15, 9e15)},
                                            {"bool", type::boolean()},
                                            {"str", type::text()},
                                            {"schedule", type::schedule()},
                                            {"compressor", type::component("compressor")},
                                            {"optimizer", type::component("optimizer")},
                                            {"aggregator", type::component("aggregator")}};
    for (const auto& [key, form, fallback] :
         source.attr("parameters").cast<std::vector<std::tuple<std::string, std::string, std::string>>>()) {
        forms.emplace_back(key, form);
        parameters.emplace_back(key.c_str(), types.at(form), "A parameter of the Python code", fallback.c_str());
    }
}

template <class Real>
py::dict Definition::read(const Settings& settings, Setup* setup) const {
    py::dict values;
    for (const auto& [key, form] : forms) {
        if (settings[key]) values[key.c_str()] = parameter_value<Real>(form, settings[key], setup);
    }
    return values;
}

template py::dict Definition::read<float>(const Settings&, Setup*) const;
template py::dict Definition::read<double>(const Settings&, Setup*) const;

void add_definitions(Registry& registry, const py::iterable& definitions) {
    const std::map<std::string, Component& (*)(Registry&, const Definition&)> adders{
        {"rounds", add_python_peer},
        {"asynchronous", add_python_async_peer},
        {"server", add_python_server},
        {"objective", add_python_objective},
        {"model", add_python_model},
        {"metric", add_python_metric},
        {"compressor", add_python_compressor},
        {"aggregator", add_python_aggregator},
        {"erasure", add_python_erasure},
        {"topology", add_python_topology},
        {"weights", add_python_weights},
        {"partition", add_python_partition},
        {"scheme", add_python_scheme},
        {"protocol", add_python_protocol},
        {"selection", add_python_selection},
        {"callback", add_python_callback},
        {"delivery", add_python_delivery},
        {"channel", add_python_channel},
        {"placement", add_python_placement},
        {"activation", add_python_activation},
        {"distribution", add_python_distribution},
        {"motion", add_python_motion},
        {"access", add_python_access},
        {"schedule", add_python_schedule},
        {"optimizer", add_python_optimizer},
        {"regularizer", add_python_regularizer}};
    for (const py::handle item : definitions) {
        const Definition definition(py::reinterpret_borrow<py::object>(item));
        Component& component = adders.at(item.attr("form").cast<std::string>())(registry, definition);
        component.script = script_of(definition.source);
    }
}

}  // namespace hearsay
