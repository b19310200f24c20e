#include "tools/python/node_objects.hpp"

namespace hearsay {
namespace {

template <class Real>
struct PythonPeer final : Peer<Real> {
    explicit PythonPeer(std::shared_ptr<NodeClass<RoundHandle>> of_class) : instance(std::move(of_class)) {}

    void send(Round<Real>& round) override { instance.call("send", round, &this->x); }
    void update(Round<Real>& round) override { instance.call("update", round, &this->x); }
    bool is_enough(Round<Real>& round) override { return instance.is_enough(round, &this->x); }
    void visit(StateVisit& state) override { instance.visit(state); }

    Instance<Real, RoundHandle> instance;
};

}  // namespace

void declare_privacy(const py::object& sample, const Settings& settings, Setup& setup) {
    const auto sensitivity = [sample](const Adjacency& adjacency) {
        return sample.attr("sensitivity")(adjacency).cast<Numbers>();
    };
    const auto noise_shape = [sample](std::size_t step, std::size_t release) {
        return sample.attr("noise_shape")(step, release).cast<double>();
    };
    const auto releases = sample.attr("releases").cast<std::size_t>();
    const bool needs_smoothness = sample.attr("needs_smoothness").cast<bool>();
    const auto gradients = sample.attr("gradients_per_round").cast<std::size_t>();
    if (releases == 0 || gradients == 0) settings.fail("its `releases` and `gradients_per_round` must be at least 1");
    setup.privacy.state_noise = PrivacyDesign{releases, sensitivity, noise_shape, needs_smoothness, false, gradients};
    const bool is_used = settings["privacy"] && !PrivacyTerms(settings["privacy"]).asks_for_sampling("poisson");
    setup.analysis.describe = [is_used](const Conditions&, NamedValues& analysis) {
        if (!is_used) return;
        analysis.note(
            "Epsilon rests on the sensitivity that this algorithm declares, which is its author's to prove, and on its "
            "sending nothing private but through privatize: on `average`, its start is private. "
            "`hearsay audit` tests it.");
    };
}

Component& add_python_peer(Registry& registry, const Definition& definition) {
    const py::object type = definition.source.attr("target");
    const bool is_private = py::hasattr(type, "sensitivity");
    Parameters parameters = definition.parameters + peer_round_parameters();
    if (is_private) parameters.push_back(privacy_parameter());
    const auto make = [=]<class Real>(Real, const Settings& settings, RunContext& context) {
        return make_peer_world<Real>(context, [&](Setup& setup) {
            if (type.attr("row_wise").cast<bool>())
                return Roles<Peer<Real>>{{make_row_peer<Real>(definition, settings, setup)}};
            const auto of_class = read_working_class<Real, RoundHandle>(definition, "main", settings, setup);
            if (is_private) declare_privacy(of_class->new_instance(), settings, setup);
            return Roles<Peer<Real>>{{Prototype<Peer<Real>>::of(PythonPeer<Real>(of_class))}};
        });
    };
    return add_algorithm(registry, definition.name.c_str(), definition.description.c_str(), parameters, make);
}

}  // namespace hearsay
