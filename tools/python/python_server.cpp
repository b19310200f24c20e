#include "models/learning/algorithms/common/common.hpp"
#include "tools/python/node_objects.hpp"

namespace hearsay {
namespace {

template <class Real>
struct PythonServer final : Server<Real> {
    explicit PythonServer(std::shared_ptr<NodeClass<ServerRoundHandle>> of_class) : instance(std::move(of_class)) {}

    void ask(ServerRound<Real>& round) override { instance.call("ask", round, &this->x); }
    void update(ServerRound<Real>& round) override { instance.call("update", round, &this->x); }
    void visit(StateVisit& state) override { instance.visit(state); }

    Instance<Real, ServerRoundHandle> instance;
};

template <class Real>
struct PythonClient final : Client<Real> {
    explicit PythonClient(std::shared_ptr<NodeClass<ClientRoundHandle>> of_class) : instance(std::move(of_class)) {}

    void answer(ClientRound<Real>& round) override { instance.call("answer", round, nullptr); }
    void visit(StateVisit& state) override { instance.visit(state); }

    Instance<Real, ClientRoundHandle> instance;
};

}  // namespace

Component& add_python_server(Registry& registry, const Definition& definition) {
    const auto make = [definition]<class Real>(Real, const Settings& settings, RunContext& context) {
        return make_server_world<Real>(context, [&](Setup& setup) {
            sample_clients(settings, setup);
            const auto server = read_class<Real, ServerRoundHandle>(definition, settings, setup);
            const auto client = std::make_shared<NodeClass<ClientRoundHandle>>(definition.option("client"),
                                                                               server->parameters, settings, setup);
            server->nodes = 1;
            declare_gradients(*client, settings, setup);
            declare_conservation(client->type, setup);
            // The clients share one start, since there may be very many of them.
            const py::object start = to_array(Vector<Real>(setup.start().template cast<Real>()));
            start.attr("flags").attr("writeable") = false;
            client->parameters["x"] = start;
            return Federation<Real>{Prototype<Server<Real>>::of(PythonServer<Real>(server)),
                                    Prototype<Client<Real>>::of(PythonClient<Real>(client))};
        });
    };
    const Parameters parameters = definition.parameters + Parameters{client_sampling_parameter()} + round_parameters();
    return add_algorithm(registry, definition.name.c_str(), definition.description.c_str(), parameters, make);
}

}  // namespace hearsay
