#include "models/privacy/mechanisms/state_noise.hpp"

#include <fmt/format.h>

#include <cmath>

#include "models/privacy/composition/accountant.hpp"
#include "sim/base/error.hpp"
#include "sim/base/interruption.hpp"

namespace hearsay {

StateNoise::StateNoise(const PrivacyTerms& given, PrivacyDesign design, PrivacyFacts facts)
    : Mechanism(given),
      design_(std::move(design)),
      facts_(std::move(facts)),
      paid_rounds_(facts_.rounds),
      max_gradients_(design_.gradients),
      root_dimension_(std::sqrt(static_cast<double>(facts_.dimension))),
      ledger_(facts_.nodes.size(), design_.releases) {
    refuse_unproved_terms();
    for (const NodeFacts& node : facts_.nodes) cycles_.insert(node.cycle);
    const Settings& settings = terms.key;
    const std::string amount = settings.one_of({"epsilon", "level", "scale"});
    if (amount == "level" && !design_.has_level)
        settings["level"].fail("only dna_dp has the thesis's noise level: give epsilon or scale");
    if (amount == "level") level_ = settings["level"].number();
    if (design_.needs_smoothness && is_proved()) determine_smoothness();

    settings.require_memory(64 * static_cast<double>(facts_.rounds * releases()), "accounting for this many rounds");
    const bool has_schedule = amount == "scale";
    const Schedule schedule = has_schedule ? settings["scale"].schedule(0) : Schedule{};
    for (std::size_t t = 0; t < facts_.rounds; ++t) {
        for (std::size_t k = 0; k < releases(); ++k) {
            scales_.push_back(has_schedule ? schedule(static_cast<double>(t))
                                           : design_.shape(t, k) / level_.value_or(1));
        }
    }
    if (!std::ranges::all_of(scales_, [](double scale) { return scale >= 0; }))
        settings.fail("the algorithm's noise_shape is negative or undefined in some round: keep it positive");
    if (is_proved()) account();
    if (is_proved() && !std::isfinite(sums_.squares.back()))
        facts_.obstacle = "a release that depends on the data has no noise; give a positive scale";
    if (amount == "epsilon") calibrate(settings["epsilon"]);
}

void StateNoise::refuse_unproved_terms() const {
    terms.refuse({"multiplier", "releases"}, R"(is for Poisson batches: set sampling to "poisson", or remove this)");
    if (!terms.replaces)
        terms.key["adjacency"].fail(R"(with cyclic batches only replace is proved: set sampling to "poisson")");
}

void StateNoise::determine_smoothness() {
    const Settings& settings = terms.key;
    constexpr double kRounding = 1e-9;
    const char* instead = "or use a variant that takes gradients only at released points (released, gradient)";
    if (!facts_.seen_smoothness) {
        facts_.obstacle = fmt::format("this variant's proof needs a smooth loss; choose a smooth problem, {}", instead);
    } else if (settings["smoothness"]) {
        smoothness_ = settings["smoothness"].number();
        if (smoothness_ < *facts_.seen_smoothness * (1 - kRounding)) {
            facts_.obstacle = fmt::format(
                "privacy.smoothness does not hold for some samples; raise it, set problem.unit_norm, {}", instead);
        } else if (!facts_.public_smoothness || smoothness_ < *facts_.public_smoothness * (1 - kRounding)) {
            assumption_ = fmt::format(" by another whose gradient is also {}-Lipschitz", smoothness_);
        }
    } else if (facts_.public_smoothness) {
        smoothness_ = *facts_.public_smoothness;
    } else {
        facts_.obstacle = fmt::format(
            "this data has no public bound on smoothness; set problem.unit_norm, give privacy.smoothness, {}", instead);
    }
}

GradientGap StateNoise::gap_at_turn(const BatchCycle& cycle) const {
    return {terms.clip, smoothness_, 2 * terms.clip / static_cast<double>(cycle.batch)};
}

Numbers StateNoise::sensitivity(const BatchCycle& cycle, std::size_t block) const {
    Adjacency adjacency{terms.clip, smoothness_, Numbers(facts_.rounds)};
    for (std::size_t draw = 0; draw < std::min(max_gradients_, cycle.blocks); ++draw) {
        // Step t's gradient number `draw` has the turn t · gradients + draw.
        for (std::size_t turn = block; turn < facts_.rounds * design_.gradients + draw; turn += cycle.blocks) {
            if (turn >= draw && (turn - draw) % design_.gradients == 0)
                adjacency.swap[(turn - draw) / design_.gradients] = gap_at_turn(cycle).swap;
        }
    }
    Numbers bounds = design_.advance ? Numbers(scales_.size()) : design_.sensitivity(adjacency);
    HiddenGaps hidden{};
    for (std::size_t t = 0; design_.advance && t < facts_.rounds; ++t)
        design_.advance(t, adjacency.at(t), hidden, std::span(bounds).subspan(t * releases(), releases()));
    if (bounds.size() != scales_.size())
        throw InputError("the sensitivity must give one bound for each release of each round");
    return bounds;
}

// Any block of any node may hold the sample, so each sum is the maximum over all of them.
void StateNoise::account() {
    sums_ = WorstSums(scales_.size());
    const std::size_t turns = (facts_.rounds - 1) * design_.gradients + max_gradients_;
    for (const BatchCycle& cycle : cycles_) {
        if (design_.advance && max_gradients_ == 1) {
            sums_.add_cycle(design_, gap_at_turn(cycle), cycle.blocks, scales_);
            continue;
        }
        for (std::size_t block = 0; block < std::min(cycle.blocks, turns); ++block) {
            check_interruption();
            sums_.add_block(sensitivity(cycle, block), scales_);
        }
    }
}

// Both sums scale as 1/noise, so calibration is a division.
void StateNoise::calibrate(const Settings& target) {
    if (!is_proved())
        target.fail(fmt::format("cannot be calibrated, since no proof covers this run: {}", facts_.obstacle));
    double factor = terms.is_gaussian ? INFINITY : root_dimension_ * sums_.ratios.back() / target.number();
    const auto epsilon_of = terms.is_gaussian ? gaussian_epsilon : concentrated_epsilon;
    if (terms.delta > 0)
        factor =
            std::min(factor, std::sqrt(sums_.squares.back()) / largest_mu(epsilon_of, target.number(), terms.delta));
    for (double& scale : scales_) scale *= factor * (1 + 1e-12);  // rounding must not overspend
    account();
}

std::optional<NoiseScale> StateNoise::begin_release(std::uint32_t node, std::uint32_t round,
                                                    std::optional<std::size_t> part) {
    const std::size_t t = round - 1;
    ensure(t < paid_rounds_, "no node releases past its budget");
    const std::size_t number = ledger_.charge(node, t, part);
    return NoiseScale{
        {node, 0, round, static_cast<std::uint32_t>(number)}, scales_.at(t * releases() + number), number, t};
}

GradientRule StateNoise::begin_gradient(const GradientCall& call) {
    if (call.is_on_all_rows)
        throw InputError("a private algorithm requests a full gradient, which its accounting does not cover");
    ledger_.note_reading(call.node);
    cover_gradients(call.taken);
    return {.sample_clip = terms.clip};
}

void StateNoise::note_varying_length() {
    if (facts_.timing_changes_counts) count_may_leak_ = true;
}

double StateNoise::spent() const {
    if (ledger_.is_bypassed()) return NAN;
    return count_may_leak_ ? spent_in(paid_rounds_) : epsilon_of_releases(ledger_.furthest());
}

void StateNoise::cover_gradients(std::size_t taken) {
    if (taken <= max_gradients_) return;
    const bool has_batches = std::ranges::any_of(cycles_, [](const BatchCycle& cycle) { return cycle.blocks > 1; });
    if (!has_batches || !is_proved()) return;
    if (has_budget_) {
        throw InputError(
            fmt::format("the private algorithm takes more gradients in a round than the {} that it declares, so the "
                        "budget in `stop` would be exceeded: raise `gradients_per_round`",
                        design_.gradients));
    }
    max_gradients_ = taken;
    account();
}

void StateNoise::revise(NamedValues& analysis) const {
    if (ledger_.is_bypassed()) {
        for (const char* name : {"epsilon", "pure_epsilon", "mu"}) analysis.set(name, NAN);
        return analysis.note("No epsilon is reported: the algorithm took gradients, and never called privatize.");
    }
    if (max_gradients_ == design_.gradients) return;
    report_epsilon(analysis);
    analysis.note(
        fmt::format("The algorithm took {} gradients in a round and declared {}. Epsilon covers them all, so it may "
                    "exceed its target: set gradients_per_round, for which the noise is then calibrated.",
                    max_gradients_, design_.gradients));
}

std::size_t StateNoise::limit_to(double budget) {
    has_budget_ = true;
    paid_rounds_ = affordable_rounds([this](std::size_t rounds) { return spent_in(rounds); }, facts_.rounds, budget);
    return paid_rounds_;
}

double StateNoise::epsilon_of_releases(std::size_t count) const {
    if (!is_proved()) return NAN;
    count = std::min(count, scales_.size());
    const double mu = std::sqrt(sums_.squares[count]);
    if (terms.is_gaussian) return gaussian_epsilon(mu, terms.delta);
    const double pure = root_dimension_ * sums_.ratios[count];
    return terms.delta > 0 ? std::min(pure, concentrated_epsilon(mu, terms.delta)) : pure;
}

void StateNoise::visit(StateVisit& state) {
    state.require_same("scales", scales_[0], "its noise was calibrated to another number of rounds");
    state.keep("ledger", ledger_, "max_gradients", max_gradients_);
    if (state.loads() && max_gradients_ != design_.gradients) account();
}

void StateNoise::report_epsilon(NamedValues& analysis) const {
    const std::size_t paid_releases = paid_rounds_ * releases();
    analysis.set("epsilon", spent_in(paid_rounds_));
    analysis.set("pure_epsilon",
                 is_proved() && !terms.is_gaussian ? root_dimension_ * sums_.ratios[paid_releases] : NAN);
    if (is_proved()) analysis.set("mu", std::sqrt(sums_.squares[paid_releases]));
}

void StateNoise::describe(NamedValues& analysis) const {
    report_epsilon(analysis);
    analysis.set("noise_scale", scales_[0]);
    if (level_)
        analysis.note(
            fmt::format("The noise level {} is the thesis's normalised epsilon. It is not a guarantee.", *level_));
    if (!is_proved())
        return analysis.note(fmt::format("No epsilon is given, since no proof covers this run: {}.", facts_.obstacle));
    const char* accountant = terms.is_gaussian ? "exact Gaussian composition"
                             : terms.delta > 0 ? "zCDP, capped by basic composition"
                                               : "basic composition";
    if (design_.needs_smoothness) analysis.set("smoothness", smoothness_);
    describe_guarantee(terms, {accountant, "fixed cyclic batches in a public order", assumption_, facts_.inferred},
                       analysis);
    note_paid_rounds(paid_rounds_, facts_.rounds, analysis);
}

Claim StateNoise::claim(std::uint32_t node) const {
    const auto bound = [bounds = sensitivity(facts_.nodes[node].cycle, 0), parts = releases()](const Release& release) {
        return bounds.at(release.round * parts + release.part);
    };
    return {.releaser = node, .bound = bound, .covers_any_sample = assumption_.empty()};
}

}  // namespace hearsay
