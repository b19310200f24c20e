#pragma once

#include <map>
#include <optional>

#include "tools/results/result_folder.hpp"

namespace hearsay {

struct Verdict {
    std::string name;
    bool passed;
    std::string found;
};

/// Tests a study's expectations on metrics and statuses. Fingerprints are tested by `check` alone.
class Expectations {
public:
    explicit Expectations(const Manifest& manifest);

    /// Keeps what the tests need of a run. Each point's repeats come in order.
    void note(std::size_t point, const RunResult& run);
    [[nodiscard]] std::vector<Verdict> verdicts() const;
    /// Whether the scenario expects this point's runs to end so.
    [[nodiscard]] bool expects(const Point& point, const Json& status) const;

private:
    using Values = std::map<std::size_t, std::vector<Json>>;  ///< by point, then repeat
    struct Test {
        Json rule;
        Json reference;  ///< chooses what the values are divided by; null if nothing
        Values values{};
        Values divisors{};
    };

    [[nodiscard]] Verdict judge(const Test& test, std::size_t point) const;

    const Manifest& manifest_;
    std::vector<Test> tests_;
};

}  // namespace hearsay
