#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace hearsay {

/// "Valid: a, b, c", cut short if they are many.
std::string list_valid(const std::vector<std::string>& valid);
/// Names the nearest of `valid` if one is near, and lists them all.
std::string suggest(std::string_view given, const std::vector<std::string>& valid);

}  // namespace hearsay
