#include "models/network/runtime/selection.hpp"
#include "tools/python/bridge.hpp"

namespace hearsay {
namespace {

class PythonSelection final : public Selection {
public:
    PythonSelection(const Definition& definition, const Settings& settings)
        : name_(definition.name),
          function_(definition.bind(settings)),
          polls_(definition.option("losses").cast<bool>()) {}

    [[nodiscard]] bool polls() const override { return polls_; }
    Clients candidates(const Choice& choice) override { return present(choice); }

    Clients choose(const Choice& choice) override {
        // Without churn these never change, and a round's cost should not grow with the number of clients.
        if (!shares_) shares_ = to_array(choice.shares);
        if (!present_ || choice.is_away) present_ = to_array(present(choice)).attr("astype")("int64");
        const Clients answered(choice.answered.begin(), choice.answered.end());
        const auto call = [&] {
            auto chosen = function_(choice.t, choice.count, present_, shares_, answered,
                                    py::dict(py::cast(choice.losses)), choice.random(), state_)
                              .cast<Clients>();
            // Rounds without clients take no time, so the run might never end.
            if (chosen.empty() && py::len(present_) > 0) fail_value("no client is chosen: choose at least one");
            return chosen;
        };
        return call_noting(call, [&] { return fmt::format("in the selection {}, round {}", name_, choice.key.round); });
    }

    void visit(StateVisit& state) override { visit_pickled(state, state_, state_); }

private:
    static Clients present(const Choice& choice) {
        Clients clients;
        for (std::uint32_t client = 0; client < choice.clients(); ++client) {
            if (choice.is_present(client)) clients.push_back(client);
        }
        return clients;
    }

    std::string name_;
    py::object function_;
    bool polls_;
    py::object shares_;
    py::object present_;
    py::dict state_;
};

}  // namespace

Component& add_python_selection(Registry& registry, const Definition& definition) {
    const auto make = [definition](const Settings& settings, std::size_t /*clients*/, std::size_t /*count*/) {
        return std::make_unique<PythonSelection>(definition, settings);
    };
    return registry.add(kSelection, definition.name.c_str(), definition.description.c_str(), definition.parameters,
                        make);
}

}  // namespace hearsay
