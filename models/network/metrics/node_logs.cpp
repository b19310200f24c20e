#include "models/network/metrics/node_logs.hpp"

#include <fmt/format.h>
#include "models/network/metrics/measure.hpp"

namespace hearsay {
namespace {

bool can_name_a_column(const std::string& name) {
    const std::set<std::string> reserved{"run", "variant", "seed", "round", "status", "remarks", "ok"};
    const auto is_plain = [](unsigned char letter) { return std::isalnum(letter) != 0 || letter == '_'; };
    return !name.empty() && std::ranges::all_of(name, is_plain) && !reserved.contains(name);
}

}  // namespace

void LogSummary::add(LoggedNumber::Over over, double value) {
    if (std::isnan(value)) return;
    if (count++ == 0) {
        combined = value;
    } else if (over == LoggedNumber::Over::min) {
        combined = std::min(combined, value);
    } else if (over == LoggedNumber::Over::max) {
        combined = std::max(combined, value);
    } else {
        combined += value;
    }
}

double LogSummary::result(LoggedNumber::Over over) const {
    if (count == 0) return NAN;
    return over == LoggedNumber::Over::mean ? combined / static_cast<double>(count) : combined;
}

void NodeLogs::declare(std::vector<LoggedNumber> numbers, std::uint32_t nodes, const Settings& algorithm) {
    numbers_ = std::move(numbers);
    nodes_ = nodes;
    algorithm.require_memory(8.0 * nodes * static_cast<double>(numbers_.size()), "the numbers that its nodes log");
    for (const LoggedNumber& number : numbers_) {
        if (!can_name_a_column(number.name))
            algorithm.fail(fmt::format(
                R"(logs "{:.40}", which cannot name a column: choose another name, of letters, digits and _)",
                number.name));
        const Component* known = algorithm.registry().find(kMeasure.name, number.name);
        const bool is_taken = known != nullptr && known->factory(kMeasure) != nullptr;
        if (is_taken || std::ranges::count(numbers_, number.name, &LoggedNumber::name) > 1)
            algorithm.fail(fmt::format(
                R"(logs "{0}", which is already a metric: choose another name, such as "my_{0}")", number.name));
        values_.emplace_back(nodes, number.initial);
    }
}

std::size_t NodeLogs::slot_of(std::string_view name) const {
    const auto found = std::ranges::find(numbers_, name, &LoggedNumber::name);
    if (found == numbers_.end())
        throw InputError(
            fmt::format(R"(the algorithm logs "{:.40}", but has not declared it: add it to its `logs`)", name));
    return static_cast<std::size_t>(found - numbers_.begin());
}

void NodeLogs::add_to(std::vector<LogSummary>& summaries, std::uint32_t first, std::uint32_t end) const {
    summaries.resize(numbers_.size());
    for (std::size_t slot = 0; slot < numbers_.size(); ++slot) {
        for (std::uint32_t node = first; node < end; ++node)
            summaries[slot].add(numbers_[slot].over, values_[slot][node]);
    }
}

Numbers NodeLogs::results(const std::vector<LogSummary>& summaries) const {
    Numbers results;
    for (std::size_t slot = 0; slot < summaries.size(); ++slot)
        results.push_back(summaries[slot].result(numbers_[slot].over));
    return results;
}

}  // namespace hearsay
