#pragma once

#include <algorithm>
#include <unordered_map>

#include <fmt/format.h>

#include "sim/base/named_values.hpp"
#include "sim/config/units.hpp"

namespace hearsay {

/// A remark on the first two node names that differ only in letter case, which may be a typing mistake. Empty if none.
inline std::string remark_on_case_variants(const Lines& names) {
    const auto has_capital = [](const std::string& name) { return name != lower_case(name); };
    if (std::ranges::none_of(names, has_capital)) return "";
    std::unordered_map<std::string, const std::string*> by_lower_case;
    for (const std::string& name : names) {
        const std::string& first = *by_lower_case.try_emplace(lower_case(name), &name).first->second;
        if (first != name)
            return fmt::format(R"(; "{:.40}" and "{:.40}" differ in letter case alone, and are two nodes)", first,
                               name);
    }
    return "";
}

}  // namespace hearsay
