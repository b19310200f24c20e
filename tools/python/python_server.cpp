#include "models/learning/algorithms/common/common.hpp"
#include "sim/config/limits.hpp"
#include "tools/python/node_objects.hpp"

namespace hearsay {
namespace {

template <class Real>
struct PythonServer final : Server<Real> {
    explicit PythonServer(std::shared_ptr<NodeClass<ServerRoundHandle>> of_class) : instance(std::move(of_class)) {}

    void ask(ServerRound<Real>& round) override { instance.call("ask", round, &this->x); }
    void update(ServerRound<Real>& round) override { instance.call("update", round, &this->x); }
    bool is_enough(ServerRound<Real>& round) override { return instance.is_enough(round, &this->x); }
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

/// Its one object is given the rounds of a server and those of a client.
template <class Real>
struct PythonEdgeServer final : EdgeServer<Real> {
    PythonEdgeServer(std::shared_ptr<NodeClass<ServerRoundHandle>> of_class,
                     std::shared_ptr<NodeClass<ClientRoundHandle>> as_client)
        : instance(std::move(of_class)), as_client(std::move(as_client)) {}

    void on_question(ClientRound<Real>& round) override {
        instance.call_with(*as_client, "on_question", round, &this->x);
    }
    void ask(ServerRound<Real>& round) override { instance.call("ask", round, &this->x); }
    void update(ServerRound<Real>& round) override { instance.call("update", round, &this->x); }
    bool is_enough(ServerRound<Real>& round) override { return instance.is_enough(round, &this->x); }
    void answer(ClientRound<Real>& round) override { instance.call_with(*as_client, "answer", round, &this->x); }
    void visit(StateVisit& state) override { instance.visit(state); }

    Instance<Real, ServerRoundHandle> instance;
    std::shared_ptr<NodeClass<ClientRoundHandle>> as_client;
};

template <class Real>
Federation<Real> build_federation(const Definition& definition, const Settings& settings, Setup& setup) {
    sample_clients(settings, setup);
    const auto client = read_working_class<Real, ClientRoundHandle>(definition, "client", settings, setup);
    const auto server = read_class<Real, ServerRoundHandle>(definition, "main", settings, setup);
    share_start<Real>(*client, setup);
    server->nodes = 1;
    Federation<Real> roles{Prototype<Server<Real>>::of(PythonServer<Real>(server)),
                           {{Prototype<Client<Real>>::of(PythonClient<Real>(client))}}};
    if (definition.option("edge").is_none()) return roles;

    const auto edge = read_class<Real, ServerRoundHandle>(definition, "edge", settings, setup);
    edge->nodes = 1;
    const auto edge_rounds = edge->new_instance().attr("edge_rounds").template cast<std::int64_t>();
    if (edge_rounds < 1 || edge_rounds > std::int64_t{limits::kExchanges})
        settings.fail(fmt::format("its `edge_rounds` must be from 1 to {}", limits::kExchanges));
    setup.scheduling.edge_rounds = static_cast<std::uint32_t>(edge_rounds);
    roles.edge_server = Prototype<EdgeServer<Real>>::of(
        PythonEdgeServer<Real>(edge, read_class<Real, ClientRoundHandle>(definition, "edge", settings, setup)));
    return roles;
}

}  // namespace

Component& add_python_server(Registry& registry, const Definition& definition) {
    const auto make = [definition]<class Real>(Real, const Settings& settings, RunContext& context) {
        return make_server_world<Real>(context, std::bind_front(build_federation<Real>, definition, settings));
    };
    const Parameters parameters =
        definition.parameters + Parameters{client_sampling_parameter()} + server_round_parameters();
    return add_algorithm(registry, definition.name.c_str(), definition.description.c_str(), parameters, make);
}

}  // namespace hearsay
