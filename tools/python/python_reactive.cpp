#include "tools/python/node_objects.hpp"

namespace hearsay {
namespace {

/// Passes the events of an AsyncPeer or a Protocol to a Python object.
template <class Base, class View, class Real, class Handle>
struct PythonHandlers : Base {
    explicit PythonHandlers(std::shared_ptr<NodeClass<Handle>> of_class) : instance(std::move(of_class)) {}

    void on_start(View& view) override { instance.call("on_start", view, model()); }
    void on_message(View& view, std::uint32_t sender, std::uint32_t kind) override {
        instance.call("on_message", view, model(), sender, kind);
    }
    void on_timer(View& view, std::uint32_t tag) override { instance.call("on_timer", view, model(), tag); }
    void on_computed(View& view) override { instance.call("on_computed", view, model()); }
    void on_lost(View& view, std::uint32_t receiver, std::uint32_t kind) override {
        instance.call("on_lost", view, model(), receiver, kind);
    }
    void on_presence(View& view, std::uint32_t neighbour) override {
        instance.call("on_presence", view, model(), neighbour);
    }
    void on_link_up(View& view, std::uint32_t neighbour) override {
        instance.call("on_link_up", view, model(), neighbour);
    }
    void on_link_down(View& view, std::uint32_t neighbour) override {
        instance.call("on_link_down", view, model(), neighbour);
    }
    void on_reset() override { instance.reset(model()); }
    [[nodiscard]] std::string waits_for() const override { return instance.waits_for(); }
    void visit(StateVisit& state) override { instance.visit(state); }

    /// Null in a protocol, and at a server's clients.
    Vector<Real>* model() {
        if constexpr (std::is_same_v<Base, Protocol>) {
            return nullptr;
        } else {
            return this->x.size() > 0 ? &this->x : nullptr;
        }
    }

    Instance<Real, Handle> instance;
};

LinkInterest link_interest_of(const Definition& definition) {
    return definition.option("handles_links").cast<bool>() ? LinkInterest::waits : LinkInterest::none;
}

template <class Real>
Prototype<AsyncPeer<Real>> async_prototype(std::shared_ptr<NodeClass<TurnHandle>> of_class) {
    return Prototype<AsyncPeer<Real>>::of(
        PythonHandlers<AsyncPeer<Real>, Turn<Real>, Real, TurnHandle>(std::move(of_class)));
}

template <class Real>
Roles<AsyncPeer<Real>> build_async_roles(const Definition& definition, const Settings& settings, Setup& setup) {
    setup.network.link_interest = link_interest_of(definition);
    if (definition.option("client").is_none())
        return {{async_prototype<Real>(read_working_class<Real, TurnHandle>(definition, "main", settings, setup))}};
    const auto client = read_working_class<Real, TurnHandle>(definition, "client", settings, setup);
    const auto server = read_class<Real, TurnHandle>(definition, "main", settings, setup);
    share_start<Real>(*client, setup);
    server->nodes = 1;
    return {{async_prototype<Real>(client), async_prototype<Real>(server)}};
}

}  // namespace

Component& add_python_async_peer(Registry& registry, const Definition& definition) {
    const auto make = [definition]<class Real>(Real, const Settings& settings, RunContext& context) {
        return make_async_world<Real>(context, std::bind_front(build_async_roles<Real>, definition, settings));
    };
    return add_algorithm(registry, definition.name.c_str(), definition.description.c_str(), definition.parameters,
                         make);
}

Component& add_python_protocol(Registry& registry, const Definition& definition) {
    const auto make = [definition](const Settings& settings, RunContext& context) {
        return make_protocol_world(context, [&](ProtocolSetup& setup) {
            setup.logs = read_logs(definition);
            setup.handles_reset = definition.option("handles_reset").cast<bool>();
            setup.link_interest = link_interest_of(definition);
            setup.reliable_kinds = read_reliable_kinds(definition);
            const auto of_class = std::make_shared<NodeClass<NodeHandle>>(
                definition, definition.option("main"), definition.read(settings), settings, setup.nodes, 0);
            return Roles<Protocol>{
                {Prototype<Protocol>::of(PythonHandlers<Protocol, Node, double, NodeHandle>(of_class))}};
        });
    };
    return registry.add(kAlgorithm, definition.name.c_str(), definition.description.c_str(), definition.parameters,
                        make);
}

}  // namespace hearsay
