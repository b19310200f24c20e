#pragma once

#include <map>
#include "tools/statistics/slopes.hpp"

namespace hearsay {

struct Verdict {
    std::string name;
    bool passed;
    std::string found;
};

/// Tests a study's expectations on metrics, slopes and statuses. Only `hearsay check` tests fingerprints.
class Expectations {
public:
    explicit Expectations(const Manifest& manifest);

    /// Stores the values that the tests need. Each point's repeats must be added in order.
    void note(std::size_t point, const RunResult& run);
    [[nodiscard]] std::vector<Verdict> verdicts(const std::vector<Slope>& slopes) const;
    /// Whether the scenario expects this point's runs to end with this status.
    [[nodiscard]] bool expects(const Point& point, const Json& status) const;

private:
    using Values = std::map<std::size_t, std::vector<Json>>;  ///< by point, then repeat
    struct Test {
        Json rule;
        Json reference;  ///< selects the divisors; null if there are none
        Values values{};
        Values divisors{};
    };

    [[nodiscard]] Verdict judge(const Test& test, std::size_t point) const;

    const Manifest& manifest_;
    std::vector<Test> tests_;
    std::vector<Json> slope_rules_;
    std::map<std::size_t, std::string> first_failures_;  ///< by point, as in "the run ID diverged"
};

}  // namespace hearsay
