#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace hearsay {

/// "Valid: a, b, c", truncated if the list is long.
std::string list_valid(const std::vector<std::string>& valid);
/// Suggests the closest name in `valid`, if one is close, and lists them all.
std::string suggest(std::string_view given, const std::vector<std::string>& valid);

}  // namespace hearsay
