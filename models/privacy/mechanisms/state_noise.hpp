#pragma once

#include <atomic>
#include <set>

#include "models/privacy/mechanisms/design.hpp"
#include "models/privacy/mechanisms/ledgers.hpp"
#include "models/privacy/mechanisms/mechanism.hpp"

namespace hearsay {

/// By the number of releases made: the sums of r = bound/scale and of r², each for the block of rows that is worst.
struct WorstSums {
    explicit WorstSums(std::size_t releases = 0) : ratios(releases + 1), squares(releases + 1) {}

    /// Adds one block, from its bound on every release.
    void add_block(const Numbers& bounds, const Numbers& scales);
    /// Adds all blocks of a cycle, in time linear in the rounds. The design must have `advance`; `gap` is that of a
    /// step whose batch holds the sample.
    void add_cycle(const PrivacyDesign& design, const GradientGap& gap, std::size_t blocks, const Numbers& scales);

    Numbers ratios;
    Numbers squares;
};

/// Noise on the vectors that an algorithm passes to `privatize`, with cyclic batches. It relies on a PrivacyDesign.
class StateNoise final : public Mechanism {
public:
    StateNoise(const PrivacyTerms& given, PrivacyDesign design, PrivacyFacts facts);

    GradientRule begin_gradient(const GradientCall& call) override;
    std::optional<NoiseScale> begin_release(std::uint32_t node, std::uint32_t round,
                                            std::optional<std::size_t> part) override;
    void note_varying_length() override;
    void note_adaptive_count() override { count_may_leak_ = true; }

    [[nodiscard]] std::string obstacle() const override { return facts_.obstacle; }
    [[nodiscard]] double spent() const override;
    [[nodiscard]] double spent_in(std::size_t rounds) const override {
        return epsilon_of_releases(rounds * releases());
    }
    std::size_t limit_to(double budget) override;

    void describe(NamedValues& analysis) const override;
    void revise(NamedValues& analysis) const override;
    void visit(StateVisit& state) override;
    [[nodiscard]] Claim claim(std::uint32_t node) const override;

private:
    [[nodiscard]] bool is_proved() const { return facts_.obstacle.empty(); }
    [[nodiscard]] std::size_t releases() const { return design_.releases; }
    [[nodiscard]] double epsilon_of_releases(std::size_t count) const;
    [[nodiscard]] GradientGap gap_at_turn(const BatchCycle& cycle) const;
    /// The sensitivities when the replaced sample is in this block of a node's cycle.
    [[nodiscard]] Numbers sensitivity(const BatchCycle& cycle, std::size_t block) const;
    void refuse_unproved_terms() const;
    void determine_smoothness();
    void account();
    void calibrate(const Settings& target);
    /// If a node has taken more gradients in a round than was declared, its blocks come round more often, and the
    /// whole run's epsilon is recomputed. Only scripts do so, and those run on one thread.
    void cover_gradients(std::size_t taken);
    void report_epsilon(NamedValues& analysis) const;

    PrivacyDesign design_;
    PrivacyFacts facts_;
    double smoothness_ = std::numeric_limits<double>::infinity();
    std::size_t paid_rounds_;
    bool has_budget_ = false;
    std::atomic<bool> count_may_leak_ = false;
    std::set<BatchCycle> cycles_;
    std::size_t max_gradients_;
    double root_dimension_;
    std::optional<double> level_;
    std::string assumption_;
    Numbers scales_;
    WorstSums sums_;
    ReleaseLedger ledger_;
};

}  // namespace hearsay
