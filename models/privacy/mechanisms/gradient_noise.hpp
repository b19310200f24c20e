#pragma once

#include <atomic>

#include "models/privacy/mechanisms/design.hpp"
#include "models/privacy/mechanisms/ledgers.hpp"
#include "models/privacy/mechanisms/mechanism.hpp"

namespace hearsay {

/// A number of gradients for each node.
using GradientCounts = std::vector<std::size_t>;

/// Poisson batches, clipped sample by sample, with noise on each gradient. All that an algorithm does with a gradient
/// is then post-processing, so it needs no proof of its own.
class GradientNoise : public Mechanism {
public:
    GradientNoise(const PrivacyTerms& given, PrivacyFacts facts);

    GradientRule begin_gradient(const GradientCall& call) override;
    std::optional<NoiseScale> begin_release(std::uint32_t /*node*/, std::uint32_t /*round*/,
                                            std::optional<std::size_t> /*part*/) override {
        return std::nullopt;
    }
    void note_varying_length() override;
    void note_adaptive_count() override { count_may_leak_ = true; }

    [[nodiscard]] double spent() const override;
    [[nodiscard]] double spent_in(std::size_t rounds) const override;
    std::size_t limit_to(double budget) override;

    void describe(NamedValues& analysis) const override;
    void revise(NamedValues& analysis) const override;
    void visit(StateVisit& state) override;
    [[nodiscard]] Claim claim(std::uint32_t node) const override;

protected:
    /// The scale of the noise on this node's gradients.
    [[nodiscard]] double scale(std::uint32_t node) const;

private:
    [[nodiscard]] double rate(std::size_t node) const;
    [[nodiscard]] bool has_cap() const { return !caps_.empty(); }
    [[nodiscard]] bool has_passed_cap() const;
    [[nodiscard]] bool charges_cap() const;
    [[nodiscard]] GradientCounts gradients_taken() const;
    [[nodiscard]] GradientCounts caps_for(std::size_t rounds) const;
    [[nodiscard]] double compute_epsilon(const GradientCounts& counts, const SampledNoise& noise) const;
    [[nodiscard]] double epsilon_so_far(GradientCounts counts) const;
    /// Whether the node may take another gradient. Fails if the algorithm should have declared more.
    bool admit(const GradientCall& call);
    void report_epsilon(const GradientCounts& counts, NamedValues& analysis) const;

    PrivacyFacts facts_;
    std::size_t paid_rounds_;
    GradientCounts caps_;  ///< empty if nothing limits the run's gradients beforehand
    bool keeps_budget_;    ///< so a user's algorithm may not pass the caps
    SampledNoise noise_;
    std::vector<GradientAccount> accounts_;
    std::atomic<bool> count_may_leak_ = false;
};

/// The same batches and accounting for a memoryless design, with the noise where the algorithm puts it. A round's R
/// releases cost as much as one noisy gradient, if each has √R times its share of the noise (Laplace: R times).
class SampledStateNoise final : public GradientNoise {
public:
    SampledStateNoise(const PrivacyTerms& given, PrivacyDesign design, const PrivacyFacts& facts);

    GradientRule begin_gradient(const GradientCall& call) override;
    std::optional<NoiseScale> begin_release(std::uint32_t node, std::uint32_t round,
                                            std::optional<std::size_t> part) override;
    void visit(StateVisit& state) override;
    [[nodiscard]] Claim claim(std::uint32_t node) const override;

private:
    /// How far a release of step t moves when the gradient moves by 1.
    [[nodiscard]] double gain(std::size_t t, std::size_t part) const;

    PrivacyDesign design_;
    ReleaseLedger ledger_;
};

}  // namespace hearsay
