#pragma once

#include <optional>
#include <set>
#include <span>

#include "models/privacy/design.hpp"
#include "sim/config/settings.hpp"
#include "sim/numeric/random.hpp"

namespace hearsay {

/// A node uses `blocks` batches of `batch` rows, in turn.
struct BatchCycle {
    std::size_t blocks = 1;
    std::size_t batch = 1;

    friend auto operator<=>(const BatchCycle&, const BatchCycle&) = default;
};

/// What the accountant must know of the run.
struct PrivacyFacts {
    std::size_t rounds = 0;
    std::size_t dimension = 0;
    std::set<BatchCycle> cycles{};
    std::optional<double> public_smoothness{};  ///< holds for every possible sample
    std::optional<double> seen_smoothness{};    ///< holds for the samples in the data; empty if the loss is not smooth
    std::string obstacle{};                     ///< why no proof covers the run, and what would
};

/// One run's noise, and the guarantee that it gives.
class Privacy {
public:
    Privacy(const Settings& settings, PrivacyDesign design, const PrivacyFacts& facts);

    [[nodiscard]] double clip() const { return clip_; }
    [[nodiscard]] std::size_t releases() const { return design_.releases; }
    [[nodiscard]] double scale(std::size_t t, std::size_t release) const {
        return scales_.at(t * releases() + release);
    }

    template <class Real>
    void add_noise(std::span<Real> values, Random random, std::size_t t, std::size_t release) const {
        is_gaussian_ ? random.add_normal(values, scale(t, release)) : random.add_laplace(values, scale(t, release));
    }

    [[nodiscard]] bool is_proved() const { return obstacle_.empty(); }
    [[nodiscard]] const std::string& obstacle() const { return obstacle_; }
    /// Spent in the first `rounds` rounds; NaN if not proved.
    [[nodiscard]] double epsilon(std::size_t rounds) const;
    /// The sensitivities when the replaced sample is in this block of a node's cycle.
    [[nodiscard]] Numbers sensitivity(const BatchCycle& cycle, std::size_t block) const;
    void describe(Figures& analysis) const;

private:
    void settle_smoothness(const Settings& settings, const PrivacyFacts& facts);
    void account(const std::set<BatchCycle>& cycles);
    void calibrate(const Settings& target, const std::set<BatchCycle>& cycles);

    PrivacyDesign design_;
    bool is_gaussian_;
    double clip_;
    double delta_;
    double smoothness_ = std::numeric_limits<double>::infinity();
    std::size_t rounds_;
    double root_dimension_;
    std::optional<double> level_;
    std::string obstacle_;
    std::string assumption_;
    Numbers scales_;
    Numbers ratio_sums_;  ///< by rounds done: the worst Σ D/scale
    Numbers mus_;
};

}  // namespace hearsay
