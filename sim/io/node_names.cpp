#include "sim/io/table_head.hpp"

#include <map>
#include <set>

#include <fmt/format.h>

#include "sim/config/units.hpp"
#include "sim/io/text_encoding.hpp"

namespace hearsay {

std::optional<std::vector<std::size_t>> find_nodes_among(const Lines& names, const Lines& nodes, const Settings& key) {
    const auto are_distinct = [](const Lines& words) {
        std::set<std::string> folded;
        for (const std::string& word : words) folded.insert(fold_case(word));
        return folded.size() == words.size();
    };
    const bool ignores_case = are_distinct(names) && are_distinct(nodes);
    const auto spelling = [&](const std::string& name) { return ignores_case ? fold_case(name) : name; };
    std::map<std::string, std::size_t> place_of;
    for (std::size_t place = 0; place < names.size(); ++place) place_of.emplace(spelling(names[place]), place);
    std::vector<std::size_t> places;
    const std::string* missing = nullptr;
    for (const std::string& node : nodes) {
        if (const auto found = place_of.extract(spelling(node))) {
            places.push_back(found.mapped());
        } else if (missing == nullptr) {
            missing = &node;
        }
    }
    if (places.empty()) return std::nullopt;
    if (missing == nullptr) return places;
    if (parse_decimal(names[places[0]])) return std::nullopt;
    key.fail(fmt::format(
        "it names some of the graph's nodes and not others, such as \"{:.40}\": add the rest, spelt alike", *missing));
}

}  // namespace hearsay
