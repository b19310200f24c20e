#include <algorithm>

#include <fmt/format.h>

#include "models/data/data_files.hpp"
#include "sim/io/table_head.hpp"

namespace hearsay {
namespace {

/// Common names of feature or label arrays, such as x_test and test_images for the split "test".
std::set<std::string> usual_names(bool are_labels, const std::string& split) {
    std::set<std::string> names;
    for (const std::string& word :
         are_labels ? Lines{"y", "labels", "target", "targets"} : Lines{"x", "features", "data", "images"}) {
        names.insert({fmt::format("{}_{}", word, split), fmt::format("{}_{}", split, word), word + split});
        if (split == "train") names.insert({word, are_labels ? "arr_1" : "arr_0"});
    }
    return names;
}

std::string only_match(const Lines& names, const std::set<std::string>& usual) {
    const std::vector<std::size_t> found = columns_named(names, usual);
    return found.size() == 1 ? names[found[0]] : "";
}

}  // namespace

std::array<std::string, 2> choose_arrays(const Lines& names, const ArrayRequest& request) {
    const auto is_there = [&](const std::string& name) { return std::ranges::count(names, name) > 0; };
    const bool has_test_split = !columns_named(names, usual_names(false, "test")).empty() ||
                                !columns_named(names, usual_names(true, "test")).empty();
    std::array<std::string, 2> chosen;
    for (const bool are_labels : {false, true}) {
        const std::string& given = request.given.at(are_labels ? 1 : 0);
        const std::string& inherited = request.inherited.at(are_labels ? 1 : 0);
        const std::string& partner = request.given.at(are_labels ? 0 : 1);
        const auto is_partner_in = [&](const char* split) {
            return usual_names(!are_labels, split).contains(plain_name(partner));
        };
        // Features and labels must come from the same split.
        const bool takes_test_split =
            partner.empty() ? request.wants_test_split && has_test_split : is_partner_in("test");
        const bool is_in_doubt = !partner.empty() && has_test_split && !takes_test_split && !is_partner_in("train");
        std::string& name = chosen.at(are_labels ? 1 : 0);
        if (!given.empty()) {
            name = is_there(given) ? given : "";
        } else if (!takes_test_split && is_there(inherited)) {
            name = inherited;
        } else if (!is_in_doubt) {
            name = only_match(names, usual_names(are_labels, takes_test_split ? "test" : "train"));
        }
    }
    return chosen;
}

}  // namespace hearsay
