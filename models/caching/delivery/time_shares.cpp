#include <cmath>
#include <numbers>
#include <numeric>

#include "models/caching/bounds/linear_program.hpp"
#include "models/caching/bounds/rates.hpp"
#include "models/caching/delivery/streams.hpp"
#include "sim/base/interruption.hpp"
#include "sim/numeric/elementary.hpp"

namespace hearsay {
namespace {

/// By stream: each member, with the length that it must receive.
using StreamNeeds = std::vector<std::vector<std::pair<std::uint32_t, double>>>;

struct TimeShares {
    double uses = INFINITY;
    Matrix levels{};  ///< by stream
};

/// Users who hear nothing are left out, so that the others are served.
StreamNeeds needs_of(const std::vector<Stream>& streams, const Matrix& ccdf) {
    StreamNeeds needs(streams.size());
    for (std::size_t at = 0; at < streams.size(); ++at) {
        for (const auto& [user, length] : streams[at].needs()) {
            if (ccdf[user][0] > 0) needs[at].emplace_back(user, length);
        }
    }
    return needs;
}

double total_time(const StreamNeeds& needs, const Matrix& ccdf) {
    double total = 0;
    for (const auto& members : needs) {
        for (const auto& [user, length] : members) total += length / strength(ccdf[user]);
    }
    return total;
}

// The delivery ends with its last stream, and a margin is cheap for a short one. So each need may be late with a
// probability equal to its share of the total time. Each spare symbol halves the code's failure probability.
void add_margins(StreamNeeds& needs, const Matrix& ccdf) {
    const double total = total_time(needs, ccdf);
    for (auto& members : needs) {
        for (auto& [user, length] : members) {
            const double log_inverse_risk = std::max(portable::log(total * strength(ccdf[user]) / length), 0.0);
            const double heard = std::inner_product(ccdf[user].begin(), ccdf[user].end(), ccdf[user].begin(), 0.0) /
                                 strength(ccdf[user]);
            const double spread = 0.8 * std::sqrt(2 * log_inverse_risk * std::max(1 - heard, 0.0));
            const double root =
                spread / 2 + std::sqrt(spread * spread / 4 + length + 1 + log_inverse_risk / std::numbers::ln2);
            length = root * root;  // n − spread · √n is then the length with its spare symbols
        }
    }
}

void slow_to_weakest_user(StreamNeeds& needs, const Matrix& ccdf) {
    const Order order = by_rising_strength(ccdf);
    const auto weakest = std::ranges::find_if(order, [&](std::uint32_t user) { return ccdf[user][0] > 0; });
    for (auto& members : needs) {
        if (!members.empty())
            members = {{*weakest, std::ranges::max(members, {}, &std::pair<std::uint32_t, double>::second).second}};
    }
}

double uses_for(const StreamNeeds::value_type& members, const Numbers& levels, const Matrix& ccdf) {
    double uses = 0;
    for (const auto& [user, length] : members)
        uses = std::max(uses, length / std::inner_product(levels.begin(), levels.end(), ccdf[user].begin(), 0.0));
    return uses;
}

void fill_each_level(Matrix& levels, std::size_t count) {
    Numbers sums(count);
    for (const Numbers& own : levels) std::ranges::transform(sums, own, sums.begin(), std::plus());
    for (Numbers& own : levels)
        std::ranges::transform(own, sums, own.begin(),
                               [](double share, double sum) { return sum > 0 ? share / sum : 0; });
}

/// Scales each stream's level shares until all streams end together. A stream starts on all levels if a member cannot
/// receive it on its current ones.
TimeShares rescale(Matrix levels, const StreamNeeds& needs, const Matrix& ccdf) {
    constexpr int kPasses = 20;
    const std::size_t count = ccdf[0].size();
    for (std::size_t at = 0; at < needs.size(); ++at) {
        if (levels[at].empty() || !std::isfinite(uses_for(needs[at], levels[at], ccdf))) levels[at].assign(count, 1);
    }
    TimeShares best;
    for (int pass = 0; pass < (count > 1 ? kPasses : 1); ++pass) {
        for (std::size_t at = 0; at < needs.size(); ++at) {
            const double uses = uses_for(needs[at], levels[at], ccdf);
            for (double& share : levels[at]) share *= uses;
        }
        fill_each_level(levels, count);
        double uses = 0;
        for (std::size_t at = 0; at < needs.size(); ++at) uses = std::max(uses, uses_for(needs[at], levels[at], ccdf));
        if (pass == 0 || uses < best.uses) best = {uses, levels};
    }
    return best;
}

/// In units of `uses`, which is near the optimum.
Matrix solve_for_levels(const StreamNeeds& needs, const Matrix& ccdf, double uses) {
    Matrix levels(needs.size());
    DeliveryProgram delivery(ccdf, needs.size());
    for (std::size_t at = 0; at < needs.size(); ++at) {
        if (needs[at].empty()) continue;
        const double unit = uses_for(needs[at], Numbers(ccdf[0].size(), 1), ccdf) / uses;
        const std::size_t first = delivery.add_stream(levels[at], unit);
        for (const auto& [user, length] : needs[at])
            delivery.add_need(user, first, {{DeliveryProgram::kRate, length / uses / unit}});
    }
    delivery.solve();
    return levels;
}

/// Solves the linear program only if it has at most `max_rows`, and keeps the current shares unless it clearly gains.
TimeShares share_time(const std::vector<Stream>& streams, const StreamNeeds& needs, const Matrix& ccdf, double max_rows,
                      double min_gain) {
    Matrix levels;
    double rows = 0;
    for (std::size_t at = 0; at < streams.size(); ++at) {
        levels.push_back(streams[at].levels);
        rows += static_cast<double>(needs[at].size());
    }
    TimeShares scaled = rescale(levels, needs, ccdf);
    if (ccdf[0].size() == 1 || rows == 0 || rows > max_rows) return scaled;
    check_interruption();
    TimeShares solved = rescale(solve_for_levels(needs, ccdf, scaled.uses), needs, ccdf);
    return solved.uses * (1 + min_gain) < scaled.uses ? solved : scaled;
}

constexpr double kMinGain = 1e-3;
constexpr std::size_t kMaxTeams = 16;

TimeShares share_real_time(const std::vector<Stream>& streams, const Matrix& ccdf, Pace pace) {
    constexpr double kMaxQuickRows = 1500;
    StreamNeeds needs = needs_of(streams, ccdf);
    add_margins(needs, ccdf);
    if (pace == Pace::of_weakest_user) slow_to_weakest_user(needs, ccdf);
    return share_time(streams, needs, ccdf, pace == Pace::of_members ? kMaxQuickRows : 0, kMinGain);
}

/// How many symbols the users solve for in all.
double decoding_work(const std::vector<Stream>& streams) {
    double work = 0;
    for (const Stream& stream : streams) {
        for (const auto& [user, length] : stream.needs()) work += length;
    }
    return work;
}

struct Fit {
    std::size_t plan = 0;
    Merging merging{};
    TimeShares shares{};
};

/// With many users, one merged stream makes each of them decode far more than it needs. Where that is much work, the
/// streams are merged by teams, for a delivery that is at most 1% longer.
void limit_decoding(const std::vector<Stream>& streams, const Matrix& ccdf, Pace pace, Fit& fit) {
    constexpr double kLittleWork = 2e7;
    constexpr double kMaxWaste = 6;
    const double max_work = std::max(kLittleWork, kMaxWaste * decoding_work(streams));
    const double max_uses = 1.01 * fit.shares.uses;
    std::vector<Stream> merged = merge_short_streams(streams, fit.merging, ccdf);
    while (decoding_work(merged) > max_work && fit.merging.teams < kMaxTeams) {
        const Merging finer{fit.merging.longest, fit.merging.teams + 1};
        merged = merge_short_streams(streams, finer, ccdf);
        TimeShares shares = share_real_time(merged, ccdf, pace);
        if (shares.uses > max_uses) return;
        fit = {fit.plan, finer, std::move(shares)};
    }
}

/// The first row is the plan's number, the length up to which streams are merged, and the number of teams if there are
/// several. The others are the streams' shares.
Matrix choose_fit(const std::vector<DeliveryPlan>& plans, const Matrix& ccdf, Pace pace) {
    std::optional<Fit> best;
    for (std::size_t number = 0; number < plans.size(); ++number) {
        std::size_t streams_before = SIZE_MAX;
        for (const double longest : {0.0, 4.0, 16.0, 64.0, 256.0, 1024.0, 4096.0}) {
            const std::vector<Stream> streams = merge_short_streams(plans[number].streams, {longest}, ccdf);
            if (std::exchange(streams_before, streams.size()) == streams.size()) continue;
            TimeShares shares = share_real_time(streams, ccdf, pace);
            if (best && shares.uses * (1 + kMinGain) >= best->shares.uses) continue;
            best = {number, {longest}, std::move(shares)};
        }
    }
    Fit& fit = best.value();
    limit_decoding(plans[fit.plan].streams, ccdf, pace, fit);
    Matrix rows = std::move(fit.shares.levels);
    rows.insert(rows.begin(), {static_cast<double>(fit.plan), fit.merging.longest});
    if (fit.merging.teams > 1) rows[0].push_back(static_cast<double>(fit.merging.teams));
    return rows;
}

}  // namespace

double nominal_rate(const std::vector<Stream>& streams, const Matrix& ccdf) {
    for (const Stream& stream : streams) {
        if (std::ranges::any_of(stream.needs(), [&](const auto& need) { return ccdf[need.first][0] == 0; })) return 0;
    }
    return 1 / share_time(streams, needs_of(streams, ccdf), ccdf, DeliveryProgram::kMaxRows, 0).uses;
}

DeliveryPlan fit_to_real_lengths(std::vector<DeliveryPlan> plans, const Matrix& ccdf, Pace pace, NamedValues& pins) {
    if (pins.find("fit") == nullptr) pins.set("fit", choose_fit(plans, ccdf, pace));
    const auto require = [](bool holds) {
        if (!holds) throw InputError("the pinned time shares do not fit this scenario: record it again");
    };
    const Matrix* fit = std::get_if<Matrix>(pins.find("fit"));
    require(fit != nullptr && !fit->empty() && fit->front().size() >= 2);
    const Numbers& choice = fit->front();
    require(choice[0] >= 0 && choice[0] < static_cast<double>(plans.size()));
    DeliveryPlan plan = std::move(plans[static_cast<std::size_t>(choice[0])]);
    const double teams = choice.size() > 2 ? choice[2] : 1;
    require(teams >= 1 && teams <= kMaxTeams);
    plan.streams = merge_short_streams(plan.streams, {choice[1], static_cast<std::size_t>(teams)}, ccdf);
    require(fit->size() == plan.streams.size() + 1);
    for (std::size_t at = 0; at < plan.streams.size(); ++at) {
        const Numbers& levels = plan.streams[at].levels = (*fit)[at + 1];
        require(levels.size() == ccdf[0].size() &&
                std::ranges::all_of(levels, [](double share) { return share >= 0 && share <= 1; }));
    }
    return plan;
}

}  // namespace hearsay
