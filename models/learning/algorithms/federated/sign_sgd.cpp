#include "models/learning/algorithms/common/model_server.hpp"

namespace hearsay {
namespace {

template <class Real>
Vector<Real> signs_of(const Vector<Real>& x) {
    return x.unaryExpr([](Real value) { return value < 0 ? Real{-1} : Real{1}; });
}

/// Sends one bit per coordinate, without a scale factor.
template <class Real>
struct SignBits final : Compressor<Real> {
    [[nodiscard]] bool has_fixed_length() const override { return true; }
    [[nodiscard]] bool is_separable() const override { return true; }
    Compressed compress(const Vector<Real>& x, Random& /*random*/, Payload& payload,
                        CodecScratch<Real>& /*scratch*/) const override {
        if (!is_finite(x)) throw NotFinite();
        append_plain(signs_of(x), payload);
        return {{span_of(x).size()}, static_cast<double>(x.size())};
    }
    void encode(const Vector<Real>& x, Random& /*random*/, BitStream& stream) const override {
        for (const Real value : x) stream.write(value < 0 ? 1 : 0, 1);
    }
    Vector<Real> decode(BitStream& stream, std::size_t dimension) const override {
        Vector<Real> x(dimension);
        for (Real& value : x) value = stream.read(1) != 0 ? -1 : 1;
        return x;
    }
};

template <class Real>
struct SignSgdServer final : Server<Real> {
    using Server<Real>::x;

    SignSgdServer(const Settings& settings, Setup& setup) : step(settings["step"].schedule()) {
        setup.analysis.describe = [](const Conditions& run, NamedValues& analysis) {
            if (!run.has_equal_shares)
                analysis.note("Each client has one vote, regardless of its share, so the method may not minimise f.");
        };
        setup.network.reads_single_answers = "its vote uses the signs of each message";
        setup.conserved_sum = "a client that misses a vote has a model that differs from the server's";
    }

    // Sends the previous round's vote. Sign bits cannot encode zero, so a vote without replies is sent uncompressed.
    void ask(ServerRound<Real>& round) override {
        if (round.t <= 1) return;
        if (vote.isZero(0)) return round.send(vote);
        round.send(vote, SignBits<Real>());
    }

    void update(ServerRound<Real>& round) override {
        vote.setZero(x.size());
        for (const auto& letter : round.inbox()) vote += signs_of(letter.vector());
        if (!round.heard.empty()) vote = signs_of(vote);
        x -= round.at(step) * vote;
    }

    void visit(StateVisit& state) override { state("vote", vote); }

    Schedule step;
    Vector<Real> vote;
};

template <class Real>
struct SignSgdClient final : Client<Real> {
    SignSgdClient(const Settings& settings, Setup& setup)
        : step(settings["step"].schedule()), x(setup.start().template cast<Real>()) {}

    void answer(ClientRound<Real>& round) override {
        if (round.t > 1) x -= static_cast<Real>(step(round.t - 1)) * round.received();
        round.send(round.gradient(x), SignBits<Real>());
    }

    void visit(StateVisit& state) override { state("model", x); }

    Schedule step;
    Vector<Real> x;  ///< the client's copy of the model, updated by the votes
};

}  // namespace

void add_sign_sgd(Registry& registry) {
    add_server_algorithm<SignSgdServer, SignSgdClient>(
        registry, "sign_sgd",
        "signSGD with a majority vote (Bernstein, Wang, Azizzadenesheli and Anandkumar, 2018): "
        "x ← x − s sign(Σ sign(gᵢ(x))), where sign(0) = 1. A coordinate takes one bit in each direction",
        {step_parameter()});
}

}  // namespace hearsay
