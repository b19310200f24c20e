#pragma once

#include <string>
#include <vector>

#include "sim/config/json.hpp"

namespace hearsay {

/// Rewrites a scenario's text so that `expect` has `entries` in place of the items that `is_replaced` picks.
/// Every other byte stays, comments included. The text must be a valid JSON object.
std::string replace_expectations(const std::string& text, const std::function<bool(const Json&)>& is_replaced,
                                 const std::vector<Json>& entries);

}  // namespace hearsay
