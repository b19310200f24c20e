#include "models/network/nodes/churn.hpp"

#include <algorithm>

#include "models/network/links/duration.hpp"
#include "models/network/nodes/node_column.hpp"

namespace hearsay {

Churn::Churn(const Settings& settings, std::size_t nodes, RunContext& context)
    : absences_(settings.make(kChurn, nodes, context)),
      resets_(settings["returns"].text() == "reset"),
      cursors_(nodes) {
    for (std::uint32_t node = 0; node < nodes; ++node) cursors_[node].absence = absences_(node, 0, {});
}

void Churn::advance(Cursor& cursor, std::uint32_t node, Time to) const {
    while (cursor.absence.returns <= to && cursor.absence.returns != Time::never()) {
        cursor.absence = absences_(node, ++cursor.count, cursor.absence.returns);
    }
}

Absence Churn::next_absence(std::uint32_t node, Time now, Time at) {
    if (node >= cursors_.size()) return {};
    advance(cursors_[node], node, now);
    return cursors_[node].absence.returns > at ? cursors_[node].absence : look_ahead(node, at);
}

// A long queue asks about the same far future for each of its messages.
Absence Churn::look_ahead(std::uint32_t node, Time at) {
    constexpr std::uint32_t kSpacing = 32;
    Milestone place{{}, cursors_[node]};
    std::uint32_t last_marked = place.cursor.count;
    if (const auto found = milestones_.find(node); found != milestones_.end()) {
        std::deque<Milestone>& known = found->second;
        while (!known.empty() && known.front().cursor.count <= place.cursor.count) known.pop_front();
        const auto too_late = std::ranges::upper_bound(known, at, {}, &Milestone::latest_return);
        if (too_late != known.begin()) place = *std::prev(too_late);
        if (!known.empty()) last_marked = known.back().cursor.count;
    }
    Cursor& ahead = place.cursor;
    while (ahead.absence.returns <= at && ahead.absence.returns != Time::never()) {
        place.latest_return = std::max(place.latest_return, ahead.absence.returns);
        ahead.absence = absences_(node, ++ahead.count, ahead.absence.returns);
        if (ahead.count != last_marked + kSpacing) continue;
        milestones_[node].push_back(place);
        last_marked = ahead.count;
    }
    return ahead.absence;
}

std::optional<Time> Churn::away_until(std::uint32_t node, Time now, Time at) {
    const Absence absence = next_absence(node, now, at);
    return absence.leaves <= at ? std::optional(absence.returns) : std::nullopt;
}

Time Churn::next_away(std::uint32_t node, Time now, Time from) {
    return std::max(from, next_absence(node, now, from).leaves);
}

std::vector<Absence> Churn::list(std::uint32_t node, Time from, Time until) const {
    std::vector<Absence> found;
    if (node >= cursors_.size()) return found;
    Cursor cursor{absences_(node, 0, {})};
    for (advance(cursor, node, from); cursor.absence.leaves <= until; advance(cursor, node, found.back().returns)) {
        const Time earliest = found.empty() ? Time{} : found.back().returns;
        found.push_back({std::max(cursor.absence.leaves, earliest), cursor.absence.returns});
        if (cursor.absence.returns == Time::never()) break;
    }
    return found;
}

bool Churn::has_forgotten(std::uint32_t node, Time now) {
    if (!resets_ || node >= cursors_.size()) return false;
    Cursor& cursor = cursors_[node];
    advance(cursor, node, now);
    return std::exchange(cursor.count_when_asked, cursor.count) != cursor.count;
}

namespace {

Absences random_absences(const Settings& settings, std::size_t /*nodes*/, RunContext& context) {
    return [up = read_duration(settings["up"]), down = read_duration(settings["down"]),
            streams = Streams(context.seed(settings), "churn")](std::uint32_t node, std::uint32_t count, Time since) {
        const Time leaves = since + std::max(up(streams, {node, 0, count}), Time{1000});
        return Absence{leaves, leaves + down(streams, {node, 1, count})};
    };
}

Absences listed_absences(const Settings& settings, std::size_t nodes, RunContext& context) {
    auto lists = read_churn_table(settings, nodes, context);
    return [lists = std::move(lists)](std::uint32_t node, std::uint32_t count, Time /*since*/) {
        return count < lists[node].size() ? lists[node][count] : Absence{};
    };
}

}  // namespace

void add_churn(Registry& registry) {
    const Parameter returns{"returns", type::choice({"keep", "reset"}),
                            "Whether a returning node keeps its state, or resets to its initial state", R"("keep")"};
    registry.add(kChurn, "random", "Each node alternates between online and offline",
                 {{"up", duration_type(), "Duration of each online period; at least 1us"},
                  {"down", duration_type(), "Duration of each offline period"},
                  returns,
                  own_seed()},
                 random_absences);
    registry.add(kChurn, "file",
                 "A table of absences with the columns node, leaves and returns, or of sessions with node, joins and "
                 "leaves. Times are in seconds, and the last may be empty",
                 {{"path", type::path(), "Path of the table"},
                  {"rows", type::choice({"absences", "sessions"}),
                   "Whether rows are absences or sessions; needed only if the header uses other names", kOptional},
                  returns,
                  node_numbers_parameter()},
                 listed_absences);
}

}  // namespace hearsay
