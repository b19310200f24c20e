#include <algorithm>
#include "sim/config/settings.hpp"

namespace hearsay {
namespace {

Schedule steps(const Settings& settings) {
    const Numbers values = settings["values"].numbers();
    const Numbers rounds = settings["at"].numbers();
    if (values.size() != rounds.size() + 1)
        settings["at"].fail("lists the rounds at which the next value begins: give one fewer than there are values");
    if (std::ranges::adjacent_find(rounds, std::greater_equal()) != rounds.end())
        settings["at"].fail("must be ascending");
    return Schedule::of([=](double t) { return values[std::ranges::upper_bound(rounds, t) - rounds.begin()]; });
}

}  // namespace

void add_schedules(Registry& registry) {
    registry.add(kSchedule, "steps", "Piecewise constant",
                 {{"values", type::list(type::non_negative(), 1), "The values, in order"},
                  {"at", type::list(type::integer(1, 2e9)), "The first round of each value after the first"}},
                 steps);
}

}  // namespace hearsay
