#pragma once

#include "tools/audit/audit.hpp"
#include "tools/cli/commands.hpp"
#include "tools/scenario/scenario.hpp"

namespace CLI {  // NOLINT(readability-identifier-naming): the library's name
class Option;
}

namespace hearsay {

/// A query without a scenario: the epsilon of some releases on Poisson samples, or the noise that they need.
struct AccountantQuery {
    std::optional<double> multiplier;
    std::optional<double> epsilon;
    std::optional<double> rate;
    std::optional<double> steps;
    double delta = 1e-5;
    std::string adjacency = "replace";
    std::string mechanism = "gaussian";
};

/// Adds the query's options, which exclude the scenario argument.
void add_accountant_options(CLI::App& command, CLI::Option& scenario, AccountantQuery& query);
int answer_accountant_query(const AccountantQuery& query, bool as_json);

/// Audits each private variant, and prints the findings. Returns the exit status.
int audit_scenario(const Scenario& scenario, Lab& lab, const AuditOptions& options, bool as_json);

}  // namespace hearsay
