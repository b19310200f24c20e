#include <cmath>
#include "models/network/mobility/contact_table.hpp"
#include "models/network/mobility/range_contacts.hpp"
#include "tests/support.hpp"

namespace hearsay {
namespace {

Time at(double seconds) { return Time::from_seconds(seconds); }

std::vector<LinkChange> all_changes(const ContactPlan& plan) {
    std::vector<LinkChange> changes;
    for (ChangeBatch batch; batch.end != Time::never();) {
        batch = plan.changes_from(batch.end);
        changes.insert(changes.end(), batch.changes.begin(), batch.changes.end());
    }
    CHECK(std::is_sorted(changes.begin(), changes.end()));
    return changes;
}

/// The three ways to ask a plan all agree with `is_up`.
void check_plan(const ContactPlan& plan, std::uint32_t nodes, const std::vector<Time>& times,
                const std::function<bool(Edge, Time)>& is_up) {
    const std::vector<LinkChange> changes = all_changes(plan);
    for (const Time time : times) {
        std::set<Edge> expected;
        for (std::uint32_t a = 0; a < nodes; ++a) {
            for (std::uint32_t b = a + 1; b < nodes; ++b) {
                if (is_up({a, b}, time)) expected.insert({a, b});
                REQUIRE(plan.is_up({b, a}, time) == expected.contains({a, b}));
            }
        }
        std::set<Edge> by_changes;
        for (const LinkChange& change : changes) {
            if (change.time > time) break;
            REQUIRE((change.is_up ? by_changes.insert(change.edge).second : by_changes.erase(change.edge) == 1));
        }
        const std::vector<Edge> listed = plan.edges_at(time);
        CHECK(by_changes == expected);
        CHECK(std::set(listed.begin(), listed.end()) == expected);
        CHECK(listed.size() == expected.size());
    }
}

Position interpolate(const Track& track, Time time) {
    if (time <= track[0].time) return track[0].place;
    for (std::size_t next = 1; next < track.size(); ++next) {
        const Waypoint& last = track[next - 1];
        if (time >= track[next].time) continue;
        const double share = (time - last.time).seconds() / (track[next].time - last.time).seconds();
        return {std::lerp(last.place[0], track[next].place[0], share),
                std::lerp(last.place[1], track[next].place[1], share)};
    }
    return track.back().place;
}

TEST_CASE("a table's links are up exactly during the union of their contacts") {
    for (std::uint64_t seed = 0; seed < 20; ++seed) {
        Random random = Streams(seed, "test")();
        std::vector<Contact> rows(1 + random.below(2000));
        for (auto& [start, end, edge] : rows) {
            start = at(random.below(3000));
            end = start + at(random.below(30));
            edge = {random.below(7), random.below(7)};
        }
        std::vector<Time> times(20);
        std::ranges::generate(times, [&] { return at(random.below(3100)); });
        check_plan(ContactTable(rows, false), 7, times, [&](Edge edge, Time time) {
            return std::ranges::any_of(rows, [&](const Contact& row) {
                return (row.edge == edge || row.edge == Edge{edge.to, edge.from}) && row.start <= time &&
                       time < row.end;
            });
        });
    }
}

TEST_CASE("moving nodes are linked exactly while they are within range, whatever their speeds") {
    for (std::uint64_t seed = 0; seed < 30; ++seed) {
        Random random = Streams(seed, "test")();
        const std::uint32_t nodes = 2 + random.below(60);
        const double range = 1 + 40 * random.uniform();
        std::vector<Track> tracks(nodes);
        for (Track& track : tracks) {
            const double longest_leg = random.chance(0.1) ? 0.01 : 30;
            Time time = at(5 * random.uniform());
            for (std::uint32_t points = 1 + random.below(12); points > 0; --points) {
                const Position place{200 * random.uniform() - 100, 200 * random.uniform() - 100};
                track.push_back({time, !track.empty() && random.chance(0.2) ? track.back().place : place});
                time = time + at(1e-6 + longest_leg * random.uniform());
            }
        }
        const RangeContacts plan(std::make_shared<Trajectories>(Motion{tracks}), range);
        const auto distance = [&](Edge pair, Time time) {
            const Position a = interpolate(tracks[pair.from], time);
            const Position b = interpolate(tracks[pair.to], time);
            return std::hypot(a[0] - b[0], a[1] - b[1]);
        };
        std::vector<Time> times(10);
        std::ranges::generate(times, [&] { return at(200 * random.uniform()); });
        check_plan(plan, nodes, times, [&](Edge pair, Time time) { return distance(pair, time) <= range; });
        for (const LinkChange& change : all_changes(plan)) {
            if (change.time == Time{}) continue;
            const double before = distance(change.edge, change.time - Time{1});
            const double after = distance(change.edge, change.time + Time{1});
            CHECK(std::min(before, after) <= range + 1e-9);
            CHECK(std::max(before, after) >= range - 1e-9);
        }
    }
}

TEST_CASE("nodes that keep exactly the range, on legs of different lengths, stay linked") {
    const Track leader{{at(0), {0, 0}}, {at(1), {0.1, 0.7}}, {at(3), {0.3, 2.1}}};
    const Track follower{{at(0), {3, 4}}, {at(3), {3.3, 6.1}}};
    CHECK(all_changes(RangeContacts(std::make_shared<Trajectories>(Motion{{leader, follower}}), 5)).size() == 1);
}

}  // namespace

}  // namespace hearsay
