#include "sim/config/suggest.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <numeric>

#include "sim/config/units.hpp"

namespace hearsay {
namespace {

std::size_t edit_distance(std::string_view a, std::string_view b) {
    std::vector<std::size_t> row(b.size() + 1);
    std::iota(row.begin(), row.end(), 0);
    for (const char letter : a) {
        std::size_t diagonal = row[0]++;
        for (std::size_t j = 0; j < b.size(); ++j) {
            const std::size_t best = std::min({row[j] + 1, row[j + 1] + 1, diagonal + (letter != b[j] ? 1 : 0)});
            diagonal = std::exchange(row[j + 1], best);
        }
    }
    return row.back();
}

}  // namespace

std::string list_valid(const std::vector<std::string>& valid) {
    if (valid.empty()) return "There are no valid choices here";
    const auto shown = valid.begin() + static_cast<std::ptrdiff_t>(std::min<std::size_t>(valid.size(), 40));
    return fmt::format("Valid: {}{}", fmt::join(valid.begin(), shown, ", "), shown != valid.end() ? ", ..." : "");
}

std::string suggest(std::string_view given, const std::vector<std::string>& valid) {
    const std::string typed = lower_case(given.substr(0, 100));
    const std::string* nearest = nullptr;
    std::size_t min_distance = std::max<std::size_t>(2, typed.size() / 2) + 1;
    for (const std::string& name : valid) {
        const std::string known = lower_case(name.substr(0, 100));
        std::size_t distance = edit_distance(typed, known);
        const bool contained = typed.find(known) != typed.npos || known.find(typed) != known.npos;
        if (contained && std::min(typed.size(), known.size()) >= 3) distance = std::min<std::size_t>(distance, 2);
        if (distance < min_distance) {
            min_distance = distance;
            nearest = &name;
        }
    }
    return (nearest != nullptr ? fmt::format("Did you mean \"{}\"? ", *nearest) : "") + list_valid(valid);
}

}  // namespace hearsay
