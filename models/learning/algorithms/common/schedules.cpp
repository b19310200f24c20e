#include <algorithm>
#include <numbers>
#include "sim/config/settings.hpp"

namespace hearsay {
namespace {

Schedule cosine(const Settings& settings) {
    if (!settings["rounds"]) settings["rounds"].fail("missing: add the round at which the decay ends, or stop.rounds");
    const double peak = settings["peak"].number();
    const double floor = settings["floor"].number();
    const double warmup = settings["warmup"].number();
    const double rounds = settings["rounds"].number();
    if (floor > peak) settings["floor"].fail("must be at most the peak");
    return Schedule::of([=](double t) {
        if (warmup > 0 && t <= warmup) return peak * t / warmup;
        if (t >= rounds) return floor;
        return floor + (peak - floor) * (1 + portable::cos(std::numbers::pi * (t - warmup) / (rounds - warmup))) / 2;
    });
}

Schedule steps(const Settings& settings) {
    const Numbers values = settings["values"].numbers();
    const Numbers rounds = settings["at"].numbers();
    if (values.size() != rounds.size() + 1)
        settings["at"].fail(
            "lists the rounds at which the next value begins: give one round fewer than the number of values");
    if (std::ranges::adjacent_find(rounds, std::greater_equal()) != rounds.end())
        settings["at"].fail("must be ascending");
    return Schedule::of([=](double t) { return values[std::ranges::upper_bound(rounds, t) - rounds.begin()]; });
}

}  // namespace

void add_schedules(Registry& registry) {
    Parameter rounds{"rounds", type::integer(0, 4e9),
                     "Round in which the schedule reaches the floor; stop.rounds by default", kOptional};
    rounds.fallback_key = "stop.rounds";
    registry.add(kSchedule, "cosine", "Rises linearly to the peak, and then falls to the floor along half a cosine",
                 {{"peak", type::non_negative(), "The value at the end of the warm-up"},
                  {"warmup", type::integer(0, 2e9), "Number of rounds of the linear rise", "0"},
                  rounds,
                  {"floor", type::non_negative(), "The final value, used from round `rounds` onward", "0"}},
                 cosine);
    registry.add(kSchedule, "steps", "Piecewise constant",
                 {{"values", type::list(type::non_negative(), 1), "The values, in order"},
                  {"at", type::list(type::integer(1, 2e9)), "The first round of each value after the first"}},
                 steps);
}

}  // namespace hearsay
