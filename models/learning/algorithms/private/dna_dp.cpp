#include <algorithm>
#include <cmath>

#include <fmt/format.h>
#include "models/learning/algorithms/common/common.hpp"
#include "models/learning/algorithms/common/theorem_features.hpp"
#include "models/learning/api/peer.hpp"

namespace hearsay {
namespace {

enum class DnaVariant : std::uint8_t { published, released, gradient };

/// The step sizes, and the sensitivity bounds that follow from them.
struct DnaSteps {
    DnaSteps(const Settings& settings, const Setup& setup) : nu(settings["nu"].schedule(0)) {
        const std::string name = settings["variant"].text();
        variant = name == "published"  ? DnaVariant::published
                  : name == "released" ? DnaVariant::released
                                       : DnaVariant::gradient;
        if (!(nu(0) > 0)) settings["nu"].fail("expected a positive step");
        if (settings["first_step"]) nu.scale *= settings["first_step"].number() / nu(0);
        if (settings["alpha0"]) {
            alpha0 = settings["alpha0"].number();
            return;
        }
        // A private run's parameters must not depend on its data.
        const Settings given = settings["privacy"]["smoothness"];
        alpha0 =
            std::sqrt(nu(0) * (given ? given.number() : setup.smoothness(bool(settings["privacy"])).value_or(NAN)));
        if (!(alpha0 > 0 && alpha0 <= 1))
            settings["alpha0"].fail(
                "missing: add a number in (0, 1]; the default √(nu(0) K) is unknown here, or above 1");
    }

    [[nodiscard]] double next_alpha(double alpha, double t) const {
        return 2 / (1 + std::sqrt(1 + 4 * nu(t) / (nu(t + 1) * alpha * alpha)));
    }

    /// Releases 0, 1 and 2 are g, y and v.
    [[nodiscard]] PrivacyDesign design(std::size_t rounds) const {
        Numbers alpha{alpha0};
        Numbers step;
        for (std::size_t t = 0; t < rounds; ++t) {
            step.push_back(nu(static_cast<double>(t)));
            alpha.push_back(next_alpha(alpha[t], static_cast<double>(t)));
        }
        const bool hides_state = variant == DnaVariant::published;
        const auto advance = [=](std::size_t t, const GradientGap& gap, HiddenGaps& hidden, std::span<double> bounds) {
            const auto [hidden_g, hidden_y] = hides_state ? hidden : HiddenGaps{};
            const double g = step[t] * gap(hidden_y);
            const double s = g + hidden_g;
            const double y = (1 - alpha[t + 1] + alpha[t + 1] / alpha[t]) * s;
            hidden = {g, y};
            std::copy_n(std::array{g, y, s / alpha[t]}.begin(), bounds.size(), bounds.begin());
        };
        const auto shape = [=](std::size_t t, std::size_t release) {  // (5.8)
            const double before = step[t > 0 ? t - 1 : 0];
            return release == 0 ? 2 * step[t] : release == 1 ? 8 * before : 4 * before / alpha[t];
        };
        return {.releases = variant == DnaVariant::gradient ? 1U : 3U,
                .shape = shape,
                .needs_smoothness = hides_state,
                .has_level = true,
                .advance = advance,
                .is_memoryless = !hides_state};
    }

    Schedule nu;
    double alpha0 = 0;
    DnaVariant variant;
};

/// The proof also limits τ and ν₀ by constants that cannot be computed here, so the theorem is never said to apply.
void describe_convergence(const DnaSteps& steps, const Conditions& run, NamedValues& analysis) {
    const Features own{{"network.activation", {"static"}}, {"algorithm.variant", {"published"}}};
    Theorem theorem("Theorem 5.2", run.scenario,
                    own + synchronous_network() + plain_problems(false) +
                        features_under("algorithm", {"nu", "first_step", "alpha0", "gamma", "privacy", "on_missing"}));
    const double sigma = steps.nu.power;

    theorem.require(run.is_convex && run.is_smooth, "a smooth convex problem");
    theorem.require(sigma > 1.5 && sigma < 2 && steps.nu.is_power_law(), "3/2 < sigma < 2, where sigma is nu's power");
    if (!theorem.applies()) {
        theorem.report("", analysis);
        return;
    }
    analysis.note(
        fmt::format("Theorem 5.2 could not be verified here. It would bound the gap by C/(t + tau)^{:.4g}, but it also "
                    "needs bounded gradients and limits on tau and nu0, which are not tested.",
                    2 - sigma));
}

/// Algorithm 4 of the thesis. A hat marks a released value, and M = (1 − γ) I + γ W.
template <class Real>
struct DnaDp final : Peer<Real> {
    using Peer<Real>::x;

    DnaDp(const Settings& settings, Setup& setup)
        : steps(settings, setup),
          alpha(steps.alpha0),
          gamma(static_cast<Real>(settings["gamma"].number())),
          g(setup.zeros<Real>()),
          g_hat(g) {
        setup.scheduling.first_round = 0;
        setup.memory.message_vectors = 3;
        setup.memory.scratch_vectors = 1;
        setup.analysis.describe = std::bind_front(describe_convergence, steps);
        setup.conserved_sum = "the trackers g no longer add up to the gradients";
        setup.privacy.state_noise = steps.design(settings["privacy"] ? setup.rounds : 0);
    }

    void send(Round<Real>& round) override {
        if (y.size() == 0) y = y_hat = v_hat = x;
        round.send(g_hat);
        round.send(y_hat);
        round.send(v_hat);
    }

    void update(Round<Real>& round) override {
        // target = M own + weight · term
        const auto mix_and_add = [&](Vector<Real>& target, const Vector<Real>& own, std::size_t part,
                                     const ScaledVector<Real>& term) {
            set_to_sum(target, {{1 - gamma, own}, {gamma, round.mix(own, part)}, term});
        };
        const auto a = static_cast<Real>(alpha);
        alpha = steps.next_alpha(alpha, round.t);
        const auto a_next = static_cast<Real>(alpha);

        s = steps.variant == DnaVariant::published ? g : g_hat;
        const Vector<Real>& gradient = round.gradient(steps.variant == DnaVariant::released ? y_hat : y);
        mix_and_add(g, g_hat, 0, {round.at(steps.nu), gradient});
        g_hat = g;
        round.privatize(g_hat, 0);
        set_to_sum(s, {{1, steps.variant == DnaVariant::gradient ? g_hat : g}, {-1, s}});
        mix_and_add(x, y_hat, 1, {-1, s});
        s /= a;
        mix_and_add(v_hat, v_hat, 2, {-1, s});
        set_to_sum(y, {{1 - a_next, x}, {a_next, v_hat}});
        y_hat = y;
        if (steps.variant == DnaVariant::gradient) return;
        round.privatize(y_hat, 1);
        round.privatize(v_hat, 2);
    }

    void visit(StateVisit& state) override {
        state("g", g);
        state("y", y);
        state("g_hat", g_hat);
        state("y_hat", y_hat);
        state("v_hat", v_hat);
        state.keep("alpha", alpha);
    }

    DnaSteps steps;
    double alpha;
    Real gamma;
    Vector<Real> g, g_hat, y, y_hat, v_hat, s;
};

}  // namespace

void add_dna_dp(Registry& registry) {
    add_peer_algorithm<DnaDp>(
        registry, "dna_dp", "Distributed Nesterov acceleration with differential privacy (thesis, chapter 5)",
        {{"nu", type::schedule(),
          "Step size, from t = 0; its scale, power and shift are the thesis's nu0, sigma and tau"},
         {"first_step", type::positive(), "Step size at t = 0; the schedule nu is rescaled to match", kOptional},
         {"alpha0", type::fraction(), "Initial momentum weight; by default √(nu(0) K) for smoothness K", kOptional},
         {"gamma", type::fraction(), "Step size of the mixing with neighbours"},
         {"variant", type::choice({"published", "released", "gradient"}),
          "Update rule: as published, from released (noisy) values only, or with noise on the gradient tracker only",
          R"("published")"},
         privacy_parameter()});
}

}  // namespace hearsay
