#include "models/learning/algorithms/common/local_training.hpp"
#include "models/learning/algorithms/common/model_server.hpp"
#include "models/learning/algorithms/common/server_optimizer.hpp"
#include "models/learning/algorithms/private/dp_fedavg.hpp"

namespace hearsay {
namespace {

template <class Real>
struct FedAvgServer final : ModelServer<Real> {
    using Server<Real>::x;

    FedAvgServer(const Settings& settings, Setup& setup)
        : ModelServer<Real>(settings, setup),
          aggregator(read_aggregator<Real>(settings["aggregator"])),
          optimizer(settings["server"], setup) {
        if (protects_nodes(settings)) private_mean.emplace(settings, setup);
        setup.network.rescales_shares = !private_mean && !aggregator;
    }

    void update(ServerRound<Real>& round) override {
        optimizer.apply(round, private_mean ? (*private_mean)(round) : round.aggregate(aggregator), x);
    }

    void visit(StateVisit& state) override { optimizer.visit(state); }

    Aggregator<Real> aggregator;
    ServerOptimizer<Real> optimizer;
    std::optional<PrivateMean<Real>> private_mean;
};

template <class Real>
struct FedAvgClient final : Client<Real> {
    FedAvgClient(const Settings& settings, Setup& setup)
        : step(settings["step"].schedule()),
          training(settings, setup),
          proximal(static_cast<Real>(settings["proximal"].number())),
          compressor(setup.compressor<Real>(settings["compressor"])) {
        if (!compressor->is_unbiased())
            setup.analysis.notes.emplace_back(
                "The compressor is biased and there is no error feedback, so the method may converge to a point other "
                "than the optimum. ef21 and error_feedback correct for that.");
    }

    void answer(ClientRound<Real>& round) override {
        const Vector<Real>& x = round.received();
        Vector<Real>& y = round.temporary(span_of(x).size());
        y = x;
        if (proximal > 0) {
            training.run(round, y, round.at(step), [&](const auto& g) { return g + proximal * (y - x); });
        } else {
            training.run(round, y, round.at(step));
        }
        add_scaled(y, -1, x);
        round.send(y, *compressor);
    }

    void visit(StateVisit& /*state*/) override {}

    Schedule step;
    LocalTraining<Real> training;
    Real proximal;
    CompressorPtr<Real> compressor;
};

}  // namespace

void add_fedavg(Registry& registry) {
    const Parameter proximal{"proximal", type::non_negative(),
                             "Weight of FedProx's proximal term, which keeps clients close to the server model", "0"};
    const Parameter server{"server", type::component("server"), "Server optimizer for the mean update Δ", kOptional};
    add_server_algorithm<FedAvgServer, FedAvgClient>(
        registry, "fedavg",
        "Federated averaging (McMahan et al., 2017): yᵢ = K steps along gᵢ(y) + proximal · (y − x); "
        "Δ = Σ rᵢ C(yᵢ − x); x ← x + Δ. A compressor gives FedPAQ, `proximal` gives FedProx, and a node as the unit "
        "of `privacy` gives DP-FedAvg",
        Parameters{step_parameter()} + local_training_parameters() +
            Parameters{proximal, client_sampling_parameter(), compressor_parameter(), aggregator_parameter(), server,
                       server_compressor_parameter()});
}

}  // namespace hearsay
