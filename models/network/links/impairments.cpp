#include "models/network/links/impairments.hpp"

#include <cmath>

namespace hearsay {
namespace {

class IndependentErasure final : public Erasure {
public:
    explicit IndependentErasure(double probability) : probability_(probability) {}

    bool erases(std::uint8_t& /*state*/, Random& random) const override { return random.chance(probability_); }
    [[nodiscard]] bool is_dead(std::uint8_t /*state*/) const override { return probability_ == 1; }

private:
    double probability_;
};

/// A two-state Markov chain that steps once per message and starts in its stationary distribution.
class GilbertElliott final : public Erasure {
public:
    explicit GilbertElliott(const Settings& settings)
        : to_bad_(settings["to_bad"].number()),
          to_good_(settings["to_good"].number()),
          good_loss_(settings["good_loss"].number()),
          bad_loss_(settings["bad_loss"].number()) {}

    bool erases(std::uint8_t& state, Random& random) const override {
        const double bad = state == kUnused ? to_bad_ / (to_bad_ + to_good_) : state == kGood ? to_bad_ : 1 - to_good_;
        state = random.chance(bad) ? kBad : kGood;
        return random.chance(state == kBad ? bad_loss_ : good_loss_);
    }
    [[nodiscard]] bool is_dead(std::uint8_t /*state*/) const override {
        return good_loss_ == 1 && (bad_loss_ == 1 || to_bad_ == 0);
    }

private:
    static constexpr std::uint8_t kUnused = 0;
    static constexpr std::uint8_t kGood = 1;
    static constexpr std::uint8_t kBad = 2;

    double to_bad_;
    double to_good_;
    double good_loss_;
    double bad_loss_;
};

}  // namespace

std::shared_ptr<const Erasure> read_erasure(const Settings& settings) {
    if (!settings.is_number()) return settings.make(kErasure);
    return settings.number() > 0 ? std::make_shared<IndependentErasure>(settings.number()) : nullptr;
}

void add_impairments(Registry& registry) {
    registry.add(
        kErasure, "gilbert_elliott", "Burst losses: each link is good or bad, and may switch with each message",
        {{"to_bad", type::probability(), "Probability that a good link turns bad"},
         {"to_good", type::fraction(), "Probability that a bad link turns good; mean burst length is 1/to_good"},
         {"good_loss", type::probability(), "Loss probability in the good state", "0"},
         {"bad_loss", type::probability(), "Loss probability in the bad state", "1"}},
        [](const Settings& settings) { return std::make_shared<GilbertElliott>(settings); });
    registry.add(kNoise, "gaussian", "Independent normal noise on each coordinate",
                 {{"variance", type::non_negative(), "Noise variance per coordinate"}},
                 [](const Settings& settings) { return std::sqrt(settings["variance"].number()); });
}

}  // namespace hearsay
