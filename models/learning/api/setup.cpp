#include "models/learning/api/setup.hpp"

#include <fmt/format.h>
#include "models/learning/problems/problem.hpp"
#include "models/network/metrics/stop_condition.hpp"

namespace hearsay {

void require_learning_scenario(const Settings& scenario) {
    const Settings problem = scenario["problem"];
    if (!problem) problem.fail(R"(missing: add one, such as {"type": "quadratic", "dimension": 2})");
    const Component& component = *scenario.registry().find("problem", problem.type());
    if (component.factory(kProblem<float>) == nullptr) {
        scenario["algorithm"].fail(fmt::format("{} cannot solve the problem {}. {}", scenario["algorithm"].type(),
                                               component.name, component.description));
    }
    if (!StopCondition(scenario["stop"]).is_given())
        scenario["stop"].fail("missing: add rounds, time, events or metric");
}

}  // namespace hearsay
