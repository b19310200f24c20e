#include <hearsay.hpp>

namespace {

/// Decentralized SGD with heavy-ball momentum.
template <class Real>
struct Momentum final : hearsay::Peer<Real> {
    using hearsay::Peer<Real>::x;

    Momentum(const hearsay::Settings& settings, hearsay::Setup& setup)
        : step(settings["step"].schedule()),
          decay(static_cast<Real>(settings["decay"].number())),
          velocity(setup.zeros<Real>()) {}

    void send(hearsay::Round<Real>& round) override { round.send(x); }

    void update(hearsay::Round<Real>& round) override {
        velocity = decay * velocity + round.gradient(x);
        x = round.mix(x) - round.at(step) * velocity;
    }

    void visit(hearsay::StateVisit& state) override { state("velocity", velocity); }

    hearsay::Schedule step;
    Real decay;
    hearsay::Vector<Real> velocity;
};

/// A link that loses every n-th message.
struct EveryNth final : hearsay::Erasure {
    explicit EveryNth(const hearsay::Settings& settings) : period(settings["period"].count()) {}

    bool erases(std::uint8_t& sent, hearsay::Random& /*random*/) const override {
        sent = static_cast<std::uint8_t>((sent + 1U) % period);
        return sent == 0;
    }

    std::size_t period;
};

/// One wire for all nodes, on which a broadcast takes one slot.
struct Bus final : hearsay::Medium {
    Bus(const hearsay::Settings& settings, const hearsay::MediumContext& context)
        : context(context), slot(settings["slot"].time()) {}

    hearsay::Bits send(std::uint32_t from, const hearsay::Recipients& to, hearsay::Message& message,
                       std::uint32_t attempt) override {
        free_at = std::max(free_at, context.now()) + slot;
        context.use_channel(free_at, from, message.round);
        context.spend(from, hearsay::Effort::send, free_at - slot, free_at);
        for (std::size_t place = 0; place < to.nodes.size(); ++place) {
            hearsay::Flight flight = context.flight(from, to, place, message, attempt);
            flight.arrival = free_at;
            context.land(flight);
        }
        return message.bits;  // what the metric `bits` counts
    }

    [[nodiscard]] bool counts_channel_uses() const override { return true; }
    void visit(hearsay::StateVisit& state) override { state("free_at", free_at); }

    hearsay::MediumContext context;
    hearsay::Time slot;
    hearsay::Time free_at;
};

void add_components(hearsay::Registry& registry) {
    namespace type = hearsay::type;
    hearsay::add_peer_algorithm<Momentum>(
        registry, "momentum", "Decentralized SGD with momentum",
        {{"step", type::schedule(), "The step size"}, {"decay", type::probability(), "Decay of the velocity", "0.9"}});
    registry.add(hearsay::kErasure, "every_nth", "Loses every n-th message of each link",
                 {{"period", type::integer(2, 256), "n"}},
                 [](const hearsay::Settings& settings) { return std::make_shared<EveryNth>(settings); });
    registry.add(hearsay::kMedium, "bus", "One wire for all", {{"slot", type::positive_time(), "Of one broadcast"}},
                 [](const hearsay::Settings& settings, const hearsay::MediumContext& context) {
                     return std::make_unique<Bus>(settings, context);
                 });
}

}  // namespace

int main(int argc, char** argv) { return hearsay::run_program(argc, argv, add_components); }
