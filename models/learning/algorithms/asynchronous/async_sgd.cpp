#include "models/learning/algorithms/common/common.hpp"
#include "models/learning/api/async_peer.hpp"

namespace hearsay {
namespace {

template <class Real>
struct AsyncSgdClient final : AsyncPeer<Real> {
    AsyncSgdClient(const Settings& /*settings*/, Setup& /*setup*/) {}

    void on_start(Turn<Real>& /*turn*/) override {}
    void on_message(Turn<Real>& turn, std::uint32_t /*sender*/, std::uint32_t /*kind*/) override {
        turn.gradient(turn.received(), g);
        turn.compute();
    }
    void on_computed(Turn<Real>& turn) override {
        turn.send(g);
        turn.post(turn.neighbours()[0]);
        turn.count_update();
    }
    void visit(StateVisit& state) override { state("g", g); }

    Vector<Real> g;
};

template <class Real>
struct AsyncSgdServer final : AsyncPeer<Real> {
    using AsyncPeer<Real>::x;

    AsyncSgdServer(const Settings& settings, Setup& setup)
        : step(settings["step"].schedule()),
          optimizer(read_optimizer<Real>(settings, setup, 1)),
          max_staleness(settings["max_staleness"] ? settings["max_staleness"].number() : INFINITY),
          sent_in(setup.nodes) {
        setup.network.reliable_kinds = 1;
        setup.analysis.notes.emplace_back(
            "Faster clients make more of the updates. If their data differs from that of the others, the method "
            "converges to a point other than the optimum.");
    }

    void on_start(Turn<Real>& turn) override {
        for (const std::uint32_t client : turn.neighbours()) send_model(turn, client);
    }
    void on_presence(Turn<Real>& turn, std::uint32_t client) override { send_model(turn, client); }

    void on_message(Turn<Real>& turn, std::uint32_t client, std::uint32_t /*kind*/) override {
        const std::uint32_t staleness = turn.t - sent_in[client];
        if (staleness <= max_staleness) {
            descend(turn, static_cast<Real>(turn.relative_share(client)));
            turn.count_staleness(staleness);
            if (!turn.count_update()) return;
        }
        send_model(turn, client);
    }

    void descend(Turn<Real>& turn, Real weight) {
        if (optimizer->is_plain()) return void(x -= turn.at(step) * weight * turn.received());
        turn.descend(*optimizer, x, weight * turn.received(), turn.at(step));
    }

    void send_model(Turn<Real>& turn, std::uint32_t client) {
        if (turn.is_away(client)) return void(turn.watch_presence(client));
        sent_in[client] = turn.t;
        turn.send(x);
        turn.post(client);
    }

    [[nodiscard]] std::string waits_for() const override { return "a gradient"; }
    void visit(StateVisit& state) override { state.keep("sent_in", sent_in); }

    Schedule step;
    OptimizerPtr<Real> optimizer;
    double max_staleness;
    std::vector<std::uint32_t> sent_in;  ///< by client: the round in which it was last sent x
};

}  // namespace

void add_async_sgd(Registry& registry) {
    add_async_algorithm<AsyncSgdClient, AsyncSgdServer>(
        registry, "async_sgd",
        "Asynchronous SGD: when gᵢ arrives, x ← x − s n rᵢ gᵢ, and that client gets the current x. A round is one "
        "update",
        {step_parameter(),
         optimizer_parameter(),
         {"max_staleness", type::integer(0),
          "Discards a gradient if more updates than this were made since its x was sent (Maranjyan, Tyurin and "
          "Richtárik, 2025)",
          kOptional}});
}

}  // namespace hearsay
