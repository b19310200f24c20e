#pragma once

#include <string>
#include <vector>

#include "sim/base/named_values.hpp"

namespace hearsay {

/// Cells of text. The first column is aligned left and the others right.
struct Table {
    [[nodiscard]] std::string as_text() const;
    [[nodiscard]] std::string as_html() const;
    [[nodiscard]] std::string as_latex() const;

    /// Parts that each fit the width of a page.
    [[nodiscard]] std::vector<Table> split(std::size_t characters_in_line) const;

    std::string name;  ///< of its file
    std::string title;
    Lines header;
    std::vector<Lines> rows{};
    Lines remarks{};                  ///< shown below it in every format
    std::size_t leading_columns = 1;  ///< repeated in every part
};

}  // namespace hearsay
