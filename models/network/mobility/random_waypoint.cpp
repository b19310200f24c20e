#include <cmath>
#include "models/network/links/duration.hpp"
#include "models/network/mobility/trajectories.hpp"

namespace hearsay {
namespace {

/// One number stands for both.
std::array<double, 2> read_pair(const Settings& key) {
    if (key.is_number()) return {key.number(), key.number()};
    return {key.numbers()[0], key.numbers()[1]};
}

/// A node's draws depend on the seed and the number of its trip, so at another speed it visits the same places.
class RandomWaypoint {
public:
    RandomWaypoint(const Settings& settings, std::uint32_t nodes, std::uint64_t seed)
        : area_(read_pair(settings["area"])),
          speeds_(read_pair(settings["speed"])),
          pause_(read_duration(settings["pause"])),
          streams_(seed, "motion"),
          trips_(nodes) {
        if (speeds_[0] > speeds_[1]) settings["speed"].fail("expected [minimum, maximum]: swap them");
    }

    [[nodiscard]] bool moves() const { return speeds_[1] > 0; }
    [[nodiscard]] Position start_of(std::uint32_t node) const {
        Random random = streams_({node});
        return draw_place(random);
    }

    /// Appends the next trip, and the pause after it.
    bool operator()(std::uint32_t node, Track& track) {
        constexpr double kLastSecond = 4e9;
        const std::uint32_t trip = ++trips_[node];
        Random random = streams_({node, 0, trip});
        const auto [time, here] = track.back();
        const Position goal = draw_place(random);
        const double speed = speeds_[1] - (speeds_[1] - speeds_[0]) * random.uniform();
        const Position way{goal[0] - here[0], goal[1] - here[1]};
        const double seconds = std::sqrt(way[0] * way[0] + way[1] * way[1]) / speed;
        if (seconds > kLastSecond) {
            const double share = kLastSecond / seconds;
            track.push_back(
                {time + Time::from_seconds(kLastSecond), {here[0] + share * way[0], here[1] + share * way[1]}});
            return false;
        }
        const Time arrival = time + std::max(Time::from_seconds(seconds), Time{1});
        track.push_back({arrival, goal});
        if (const Time pause = pause_(streams_, {node, 1, trip}); pause > Time{})
            track.push_back({arrival + pause, goal});
        return track.back().time.seconds() < kLastSecond;
    }

private:
    [[nodiscard]] Position draw_place(Random& random) const {
        const double x = area_[0] * random.uniform();
        return {x, area_[1] * random.uniform()};
    }

    std::array<double, 2> area_;
    std::array<double, 2> speeds_;
    Duration pause_;
    Streams streams_;
    std::vector<std::uint32_t> trips_;  ///< by node
};

Motion random_waypoint(const Settings& settings, const Settings& nodes, RunContext& context) {
    const std::uint32_t count = require_node_count(nodes);
    RandomWaypoint model(settings, count, context.seed(settings));
    Motion motion;
    for (std::uint32_t node = 0; node < count; ++node) motion.tracks.push_back({{Time{}, model.start_of(node)}});
    if (model.moves()) motion.extend = std::move(model);
    return motion;
}

}  // namespace

void add_random_waypoint(Registry& registry) {
    const auto one_or_two = [](const Type& number) { return type::either({number, type::list(number, 2, 2)}); };
    registry.add(
        kMotion, "random_waypoint",
        "Each node starts at a uniform point, goes straight to another, pauses, and repeats that (Johnson and Maltz, "
        "1996)",
        {{"area", one_or_two(type::between(1e-3, kMaxCoordinate)), "Side of a square, or [width, height], in metres"},
         {"speed", one_or_two(type::between(0, 3e8)),
          "Metres per second, or [minimum, maximum] of a uniform speed for each trip"},
         {"pause", duration_type(), "Pause after each trip", R"("0s")"},
         own_seed()},
        random_waypoint);
}

}  // namespace hearsay
