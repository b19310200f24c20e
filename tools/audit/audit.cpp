#include "tools/audit/audit.hpp"

#include <algorithm>
#include <cmath>

namespace hearsay {
namespace {

using Neighbours = std::array<Side, 2>;

std::string name_of(const Side& side) {
    constexpr std::array kNames{"original", "other label", "extreme", "opposite extreme", "overflowing", "rare"};
    return side ? kNames.at(static_cast<std::size_t>(*side)) : "absent";
}

std::vector<Neighbours> neighbours_to_try(const Claim& claim) {
    std::vector<Neighbours> pairs;
    const Side first = claim.replaces ? Side(Canary::original) : Side();
    if (!claim.replaces) pairs.push_back({first, Canary::original});
    pairs.push_back({first, Canary::other_label});
    if (!claim.covers_any_sample) return pairs;
    for (const Canary canary : {Canary::extreme, Canary::opposite, Canary::overflowing, Canary::rare})
        pairs.push_back({first, canary});
    if (claim.replaces) pairs.push_back({Canary::extreme, Canary::opposite});
    return pairs;
}

PairAudit compare(const Neighbours& pair, const Transcript& recorded, const Transcript& replayed,
                  const AuditRunner& runner) {
    PairAudit result{name_of(pair[0]) + " / " + name_of(pair[1])};
    result.transcript_held = recorded.view == replayed.view;
    for (const auto& [place, seen] : replayed.releases) {
        const SeenRelease& before = recorded.releases.at(place);
        double squares = 0;
        for (std::size_t k = 0; k < seen.release.clean.size(); ++k)
            squares += std::pow(seen.release.clean[k] - before.release.clean[k], 2);
        result.rows.push_back({place.first + 1, place.second, std::sqrt(squares), before.bound, seen.release.scale,
                               runner.rounding(before.release)});
    }
    return result;
}

/// μ², assuming independent noise and that the protected sample is in every batch.
double visibility(const PairAudit& pair) {
    double sum = 0;
    for (const AuditRow& row : pair.rows) sum += row.scale > 0 ? std::pow(row.distance / row.scale, 2) : 0;
    return std::isnan(sum) ? 0 : sum;
}

std::size_t default_trials(double work_of_run) {
    constexpr double kWorkBudget = 2e11;
    constexpr double kRunsInTrial = 8;
    constexpr double kMinTrials = 20;  // fewer can prove nothing
    const double trials = std::min(kWorkBudget / kRunsInTrial / work_of_run, 1000.0);
    return trials < kMinTrials ? 0 : static_cast<std::size_t>(trials);
}

/// Plays the distinguishing game. Each trial has fresh secret randomness, independent of the choice of the pair.
void play_game(const AuditRunner& runner, const Neighbours& pair, double& progress, Audit& result) {
    std::array<Numbers, 2> ratios;
    const double progress_of_run = (1 - progress) / static_cast<double>(2 * result.trials + 1);
    for (std::uint32_t trial = 1; trial <= 2 * result.trials; ++trial) {
        const std::size_t truth = trial % 2;
        const Transcript transcript = runner.run(pair.at(truth), Attendance::drawn, trial).value();
        ratios.at(truth).push_back(log_likelihood_ratio(runner, pair, truth, trial, transcript));
        result.noise.add(transcript, runner);
        result.upper_epsilon = std::max(result.upper_epsilon, transcript.epsilon);
        progress += progress_of_run;
    }
    result.lower_epsilon = epsilon_lower_bound(ratios, runner.claim().delta);
}

}  // namespace

bool PairAudit::passed() const {
    return transcript_held && !rows.empty() && std::ranges::all_of(rows, &AuditRow::is_within);
}

double PairAudit::worst() const {
    double worst = 0;
    for (const AuditRow& row : rows) {
        if (std::isnan(row.distance)) return INFINITY;
        worst = std::max(worst, row.ratio());
    }
    return worst;
}

bool Audit::transcripts_held() const { return std::ranges::all_of(pairs, &PairAudit::transcript_held); }

bool Audit::passed() const {
    const bool is_refuted = lower_epsilon > upper_epsilon;
    return std::ranges::all_of(pairs, &PairAudit::passed) && !noise.is_too_small() && !noise.is_reused() && !is_refuted;
}

Audit audit(const Json& resolved, const std::string& origin, Lab& lab, const AuditOptions& options,
            const std::function<void(double)>& poll) {
    double progress = 0;
    const AuditRunner runner(resolved, origin, lab, options.node, [&] { poll(progress); });
    const std::vector<Neighbours> pairs = neighbours_to_try(runner.claim());
    Audit result;
    Neighbours max_visible = pairs[0];
    double max_visibility = -1;
    std::optional<Transcript> recorded;
    for (std::size_t at = 0; at < pairs.size(); ++at) {
        const auto& [first, second] = pairs[at];
        if (at == 0 || first != pairs[at - 1][0]) recorded = runner.run(first, Attendance::always, 0);
        if (at == 0) {
            result.noise.add(recorded.value(), runner);
            result.upper_epsilon = recorded->epsilon;
            result.trials = options.trials.value_or(default_trials(recorded->work));
        }
        const std::optional<Transcript> replayed =
            recorded ? runner.run(second, Attendance::always, 0, &*recorded) : std::nullopt;
        progress += 1 / static_cast<double>(pairs.size() + 8 * result.trials);
        if (!recorded || !replayed) continue;
        const PairAudit& compared = result.pairs.emplace_back(compare(pairs[at], *recorded, *replayed, runner));
        if (visibility(compared) <= max_visibility) continue;
        max_visibility = visibility(compared);
        max_visible = pairs[at];
        result.game = compared.name;
    }
    if (result.pairs.empty()) runner.fail_without_samples();
    play_game(runner, max_visible, progress, result);
    return result;
}

}  // namespace hearsay
