#include "models/privacy/mechanisms/gradient_noise.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include <fmt/format.h>

#include "sim/base/error.hpp"
#include "sim/config/units.hpp"

namespace hearsay {
namespace {

/// The rounds in which each node works. If listing the draws would take too long, every round is counted.
std::vector<std::size_t> rounds_at_work(const PrivacyFacts& facts, std::size_t rounds) {
    constexpr double kMaxDraws = 2e7;
    const bool lists_draws =
        facts.participants &&
        static_cast<double>(rounds) * static_cast<double>(facts.participants(1).size()) <= kMaxDraws;
    std::vector<std::size_t> worked(facts.nodes.size(), lists_draws ? 0 : rounds);
    for (std::uint32_t round = 1; lists_draws && round <= rounds; ++round) {
        for (const std::uint32_t node : facts.participants(round)) ++worked[node];
    }
    return worked;
}

/// The gradient counts that the algorithm declares for this many rounds.
GradientCounts declared_gradients(const PrivacyFacts& facts, std::size_t rounds) {
    GradientCounts counts = rounds_at_work(facts, rounds);
    for (std::size_t node = 0; node < counts.size(); ++node) {
        if (counts[node] > 0)
            counts[node] = counts[node] * facts.nodes[node].gradients_per_round + facts.initial_gradients;
    }
    return counts;
}

}  // namespace

GradientNoise::GradientNoise(const PrivacyTerms& given, PrivacyFacts facts)
    : Mechanism(given),
      facts_(std::move(facts)),
      paid_rounds_(facts_.rounds),
      keeps_budget_(terms.key["epsilon"]),
      accounts_(facts_.nodes.size()) {
    if (facts_.rounds > 0 || terms.key["releases"]) caps_ = caps_for(facts_.rounds);
    if (keeps_budget_ && !has_cap())
        terms.key["epsilon"].fail("a budget is for a number of gradients: add stop.rounds, or privacy.releases");
    noise_ = terms.at_multiplier(terms.multiplier(
        [this](double multiplier) { return compute_epsilon(caps_, terms.at_multiplier(multiplier)); }));
}

GradientCounts GradientNoise::caps_for(std::size_t rounds) const {
    const Settings limit = terms.key["releases"];
    const bool trusts_declaration = facts_.rounds > 0 && (facts_.is_built_in || rounds < facts_.rounds);
    if (limit && !trusts_declaration) return GradientCounts(facts_.nodes.size(), limit.count());
    GradientCounts caps = declared_gradients(facts_, rounds);
    for (std::size_t& cap : caps) cap = limit ? std::min(cap, limit.count()) : cap;
    return caps;
}

double GradientNoise::rate(std::size_t node) const {
    return static_cast<double>(facts_.nodes[node].cycle.batch) / static_cast<double>(facts_.nodes[node].rows);
}

double GradientNoise::scale(std::uint32_t node) const {
    const auto divisor = static_cast<double>(facts_.nodes[node].cycle.batch);
    return noise_.multiplier * terms.clip * terms.unit_scale(facts_.dimension) / divisor;
}

bool GradientNoise::admit(const GradientCall& call) {
    GradientAccount& account = accounts_[call.node];
    if (!has_cap() || account.taken < caps_[call.node]) return true;
    const bool withholds = facts_.is_built_in || terms.key["releases"];
    if (!withholds && !keeps_budget_) return true;
    const bool is_after_last_update = facts_.rounds > 0 && call.round > paid_rounds_;
    if (is_after_last_update) return false;
    if (!withholds) {
        throw InputError(
            fmt::format("the private algorithm takes more than the {} that the budget is for (node {}): declare its "
                        "`gradients_per_round` and `initial_gradients`, or give privacy.releases",
                        counted(caps_[call.node], "gradient"), call.node));
    }
    ++account.withheld;
    return false;
}

GradientRule GradientNoise::begin_gradient(const GradientCall& call) {
    if ((call.is_on_last_batch || call.is_on_all_rows) && rate(call.node) < 1) {
        throw InputError(
            R"(a private algorithm calls gradient_again or full_gradient, which is covered only if problem.batch is "full")");
    }
    if (!admit(call)) return {.is_withheld = true};
    GradientAccount& account = accounts_[call.node];
    const std::size_t batch = account.taken;
    const std::size_t part = account.enter(call.round);
    const DrawKey key{call.node, 1 + static_cast<std::uint32_t>(batch >> 32U), static_cast<std::uint32_t>(batch)};
    return {.sample_clip = terms.clip, .poisson_batch = batch, .noise = NoiseScale{key, scale(call.node), part, batch}};
}

void GradientNoise::note_varying_length() {
    if (!facts_.timing_changes_counts) return;
    if (!has_cap()) {
        terms.key["releases"].fail(
            "missing: the messages' lengths depend on the data, and so does the number of gradients in this run. Add "
            "this key, or stop.rounds");
    }
    count_may_leak_ = true;
}

double GradientNoise::compute_epsilon(const GradientCounts& counts, const SampledNoise& noise) const {
    std::map<double, std::size_t> max_by_rate;
    for (std::size_t node = 0; node < counts.size(); ++node) {
        std::size_t& limit = max_by_rate[rate(node)];
        limit = std::max(limit, counts[node]);
    }
    std::vector<Releases> nodes;
    nodes.reserve(max_by_rate.size());
    for (const auto& [rate, count] : max_by_rate) nodes.push_back({rate, count});
    return worst_epsilon(noise, nodes);
}

bool GradientNoise::has_passed_cap() const {
    for (std::size_t node = 0; node < caps_.size(); ++node) {
        if (accounts_[node].taken > caps_[node]) return true;
    }
    return false;
}

// Setting `releases` removes the assumption that the number of gradients is independent of the data.
bool GradientNoise::charges_cap() const { return count_may_leak_ || (!facts_.is_built_in && terms.key["releases"]); }

// Discretisation error could otherwise give part of the run a slightly higher epsilon than the whole.
double GradientNoise::epsilon_so_far(GradientCounts counts) const {
    const bool is_within_caps = has_cap() && !has_passed_cap();
    for (std::size_t node = 0; node < counts.size(); ++node)
        counts[node] = coarse_count(counts[node], is_within_caps ? caps_[node] : SIZE_MAX);
    const double epsilon = compute_epsilon(counts, noise_);
    return is_within_caps ? std::min(epsilon, compute_epsilon(caps_, noise_)) : epsilon;
}

GradientCounts GradientNoise::gradients_taken() const {
    GradientCounts counts(accounts_.size());
    std::ranges::transform(accounts_, counts.begin(), &GradientAccount::taken);
    return counts;
}

double GradientNoise::spent() const {
    const GradientCounts counts = gradients_taken();
    if (!charges_cap() || std::ranges::max(counts) == 0) return epsilon_so_far(counts);
    return has_cap() && !has_passed_cap() ? compute_epsilon(caps_, noise_) : NAN;
}

double GradientNoise::spent_in(std::size_t rounds) const {
    const bool has_released = std::ranges::any_of(accounts_, &GradientAccount::taken);
    if (charges_cap() && (!facts_.is_built_in || !has_cap() || !has_released)) return spent();
    GradientCounts counts(accounts_.size());
    for (std::size_t node = 0; node < counts.size(); ++node) {
        counts[node] = accounts_[node].taken_in(rounds);
        if (!charges_cap()) continue;
        // A node that forgets its state takes its initial gradients again.
        counts[node] =
            std::min(caps_[node], rounds * (facts_.nodes[node].gradients_per_round + facts_.initial_gradients));
    }
    return epsilon_so_far(counts);
}

std::size_t GradientNoise::limit_to(double budget) {
    keeps_budget_ = true;
    paid_rounds_ = affordable_rounds([this](std::size_t rounds) { return compute_epsilon(caps_for(rounds), noise_); },
                                     facts_.rounds, budget);
    caps_ = caps_for(paid_rounds_);
    return paid_rounds_;
}

void GradientNoise::visit(StateVisit& state) {
    state.require_same("multiplier", noise_.multiplier, "its noise was calibrated to another number of rounds");
    bool count_may_leak = count_may_leak_;
    state.keep("accounts", accounts_, "count_may_leak", count_may_leak);
    count_may_leak_ = count_may_leak;
    for (std::size_t node = 0; node < accounts_.size(); ++node) {
        const GradientAccount& account = accounts_[node];
        const bool is_still_at_cap = has_cap() && account.taken == caps_[node];
        if (account.withheld > 0 && !is_still_at_cap)
            throw InputError(
                "a node had reached the cap on gradients, which a longer run would have allowed it to exceed: run it "
                "from the start, without --continue");
    }
}

void GradientNoise::report_epsilon(const GradientCounts& counts, NamedValues& analysis) const {
    analysis.set("epsilon", counts.empty() ? NAN : compute_epsilon(counts, noise_));
    SampledNoise pure = noise_;
    pure.delta = 0;
    analysis.set("pure_epsilon", counts.empty() || terms.is_gaussian ? NAN : compute_epsilon(counts, pure));
    analysis.set("releases", counts.empty() ? NAN : static_cast<double>(std::ranges::max(counts)));
}

void GradientNoise::describe(NamedValues& analysis) const {
    std::uint32_t max_sampled = 0;
    for (std::uint32_t node = 1; node < facts_.nodes.size(); ++node)
        max_sampled = rate(node) > rate(max_sampled) ? node : max_sampled;
    report_epsilon(caps_, analysis);
    analysis.set("multiplier", noise_.multiplier);
    analysis.set("noise_scale", scale(max_sampled));
    analysis.set("sampling_rate", rate(max_sampled));
    describe_guarantee(terms, {kSampledAccountant, "Poisson batches that stay secret", "", facts_.inferred}, analysis);
    if (!has_cap())
        analysis.note(
            "Nothing limits the number of gradients beforehand, so epsilon is known only when the run has ended.");
    if (!facts_.is_built_in && !terms.key["releases"]) {
        analysis.note(
            "Epsilon counts the gradients that this algorithm takes. It assumes that their number does not depend on "
            "any values, and that the algorithm reads the data in no other way. Give privacy.releases to enforce and "
            "charge a cap instead of the first assumption.");
    }
    note_paid_rounds(paid_rounds_, facts_.rounds, analysis);
}

void GradientNoise::revise(NamedValues& analysis) const {
    const GradientCounts counts = gradients_taken();
    const bool is_past_plan = !has_cap() || has_passed_cap();
    if (is_past_plan) report_epsilon(charges_cap() ? GradientCounts() : counts, analysis);
    if (is_past_plan && charges_cap()) {
        analysis.note(
            "No epsilon is reported: the number of gradients depended on the data, and no cap limited it. Give "
            "privacy.releases.");
    } else if (has_passed_cap()) {
        analysis.note(
            "The algorithm took more gradients than it declares, and epsilon covers them all. Set its "
            "gradients_per_round and initial_gradients, so that `analyze` and calibration account for them.");
    } else if (count_may_leak_ && counts != caps_) {
        analysis.note(
            "The number of gradients could depend on the data, through the messages' lengths, an early end or the "
            "server's choice of clients. So epsilon is for the maximum number that a node was allowed, though some "
            "took fewer.");
    }
    const auto stopped = std::ranges::count_if(accounts_, &GradientAccount::withheld);
    if (stopped > 0) {
        analysis.note(fmt::format("{} reached the cap on gradients, and continued with zero gradients.",
                                  counted(static_cast<std::size_t>(stopped), "node")));
    }
}

Claim GradientNoise::claim(std::uint32_t node) const {
    const double bound = (terms.replaces ? 2 : 1) * terms.clip / static_cast<double>(facts_.nodes[node].cycle.batch);
    return {node, [bound](const Release&) { return bound; }, rate(node)};
}

SampledStateNoise::SampledStateNoise(const PrivacyTerms& given, PrivacyDesign design, const PrivacyFacts& facts)
    : GradientNoise(given, facts), design_(std::move(design)), ledger_(facts.nodes.size(), design_.releases) {}

double SampledStateNoise::gain(std::size_t t, std::size_t part) const {
    Numbers gains(design_.releases);
    HiddenGaps none{};
    design_.advance(t, {.clip = 1, .smoothness = 0, .swap = 1}, none, gains);
    return gains[part];
}

GradientRule SampledStateNoise::begin_gradient(const GradientCall& call) {
    if (call.taken > 1 || call.is_on_last_batch || call.is_on_all_rows)
        throw InputError("with Poisson batches, an algorithm that adds its own noise may take one gradient in a round");
    GradientRule rule = GradientNoise::begin_gradient(call);
    rule.noise.reset();
    return rule;
}

std::optional<NoiseScale> SampledStateNoise::begin_release(std::uint32_t node, std::uint32_t round,
                                                           std::optional<std::size_t> part) {
    const std::size_t t = round - 1;
    const std::size_t number = ledger_.charge(node, t, part);
    const auto releases = static_cast<double>(design_.releases);
    const double share = terms.is_gaussian ? std::sqrt(releases) : releases;
    return NoiseScale{
        {node, 0, round, static_cast<std::uint32_t>(number)}, share * gain(t, number) * scale(node), number, t};
}

void SampledStateNoise::visit(StateVisit& state) {
    GradientNoise::visit(state);
    state.keep("ledger", ledger_);
}

Claim SampledStateNoise::claim(std::uint32_t node) const {
    Claim claim = GradientNoise::claim(node);
    claim.bound = [this, of_gradient = claim.bound](const Release& release) {
        return gain(release.round, release.part) * of_gradient(release);
    };
    return claim;
}

}  // namespace hearsay
