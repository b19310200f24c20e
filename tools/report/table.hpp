#pragma once

#include "sim/base/named_values.hpp"

namespace hearsay {

/// Cells of text. The first column and columns of words are aligned left, and the others right.
struct Table {
    [[nodiscard]] std::string as_text() const;
    [[nodiscard]] std::string as_html() const;
    [[nodiscard]] std::string as_latex() const;

    /// Adds a last column with an entry for each row, unless all are empty.
    void add_column_if_used(const std::string& heading, const Lines& cells);
    /// The first rows, with a remark if there are more.
    [[nodiscard]] Table cut_to(std::size_t limit) const;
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
