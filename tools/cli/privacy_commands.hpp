#pragma once

#include "tools/audit/audit.hpp"
#include "tools/cli/commands.hpp"
#include "tools/scenario/scenario.hpp"

namespace CLI {  // NOLINT(readability-identifier-naming): the library's name
class Option;
}

namespace hearsay {

/// What so many releases on Poisson samples cost, or what noise they need, with no scenario.
struct BareQuestion {
    std::optional<double> multiplier;
    std::optional<double> epsilon;
    std::optional<double> rate;
    std::optional<double> steps;
    double delta = 1e-5;
    std::string adjacency = "replace";
    std::string mechanism = "gaussian";
};

/// Adds its options, which stand in place of the scenario.
void add_bare_question(CLI::App& command, CLI::Option& scenario, BareQuestion& question);
int answer_bare_question(const BareQuestion& question, bool as_json);

/// Audits each private variant, and prints the findings. Returns the exit status.
int audit_scenario(const Scenario& scenario, Lab& lab, const AuditOptions& options, bool as_json);

}  // namespace hearsay
