#include "sim/run/metric.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "sim/config/suggest.hpp"

namespace hearsay {

void require_metric(const Settings& name, const std::vector<std::string>& offered, std::string_view owner) {
    if (std::ranges::find(offered, name.text()) != offered.end()) return;
    // A registered metric is not a misspelling, and its description says what it requires.
    const Component* known = name.registry().find(kMetric.name, name.text());
    const std::string meaning = known != nullptr ? fmt::format(" ({})", known->description) : "";
    const std::string advice = known != nullptr ? list_valid(offered) : suggest(name.text(), offered);
    name.fail(fmt::format("{} has no metric \"{:.80}\"{}. {}", owner, name.text(), meaning, advice));
}

}  // namespace hearsay
