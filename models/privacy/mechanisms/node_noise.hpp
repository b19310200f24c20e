#pragma once

#include "models/privacy/mechanisms/mechanism.hpp"

namespace hearsay {

/// What an algorithm that protects a node's whole data tells the accountant.
struct NodeDesign {
    std::function<double(double multiplier, std::size_t rounds)> epsilon;
    Guarantee guarantee;
    bool clips_gradients = false;           ///< each as a whole; or else the algorithm clips what it releases
    double rate = 1;                        ///< the probability that a node takes part in a round
    std::optional<std::uint32_t> server{};  ///< if it releases for all the others
    std::function<Pooling(double multiplier, std::uint32_t node, std::size_t round)> pooling{};
    Lines notes{};
};

/// Noise of z times the clip, on one vector that a node or the server passes to `privatize` in each round.
class NodeNoise final : public Mechanism {
public:
    NodeNoise(const PrivacyTerms& given, NodeDesign design, const PrivacyFacts& facts);

    GradientRule begin_gradient(const GradientCall& /*call*/) override {
        return {.whole_clip = design_.clips_gradients ? terms.clip : 0};
    }
    std::optional<NoiseScale> begin_release(std::uint32_t node, std::uint32_t round,
                                            std::optional<std::size_t> part) override;
    void note_adaptive_count() override { count_may_leak_ = true; }

    [[nodiscard]] double spent() const override;
    [[nodiscard]] double spent_in(std::size_t rounds) const override;
    std::size_t limit_to(double budget) override;

    void describe(NamedValues& analysis) const override;
    void visit(StateVisit& state) override;
    [[nodiscard]] Claim claim(std::uint32_t node) const override;

private:
    [[nodiscard]] double compute_epsilon(std::size_t rounds) const;

    NodeDesign design_;
    std::size_t rounds_;
    std::size_t paid_rounds_;
    double multiplier_;
    double scale_;
    std::vector<std::uint32_t> latest_rounds_;  ///< the round of each node's latest release
    bool count_may_leak_ = false;
};

}  // namespace hearsay
