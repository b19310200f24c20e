#pragma once

#include "models/network/nodes/churn.hpp"

namespace hearsay {

/// Each node's absences, by when they begin, from the table that `settings` names. Its rows are absences or sessions.
std::vector<std::vector<Absence>> read_churn_table(const Settings& settings, std::size_t nodes, RunContext& context);

}  // namespace hearsay
