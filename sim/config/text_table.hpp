#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace hearsay {

/// The lines of a text file that hold something: blank lines and comments are passed over.
class TextLines {
public:
    /// `file` names the text in errors.
    TextLines(std::string_view text, std::string file);

    /// The next line, untrimmed; empty at the end.
    std::optional<std::string_view> next();
    /// Throws an InputError that names the file and the current line.
    [[noreturn]] void fail(std::string_view message) const;
    [[nodiscard]] std::size_t number() const { return number_; }

private:
    std::string_view rest_;
    std::string file_;
    std::size_t number_ = 0;
};

/// Rows of cells, as people save them: separated by commas, semicolons, tabs, bars or spaces, perhaps quoted, with
/// empty rows anywhere and a title or header above the data.
class TextTable {
public:
    TextTable(std::string_view text, const std::string& file);

    /// Moves to the next row that is not empty.
    bool next();
    [[nodiscard]] const std::vector<std::string>& cells() const { return cells_; }
    /// The number of cells that most rows have.
    [[nodiscard]] std::size_t width() const { return width_; }
    /// Whether the row can only be a title: it has no number, and another width than the table or only one cell.
    [[nodiscard]] bool is_title() const;
    [[nodiscard]] bool has_number() const;

    /// A cell's number, if it is one. Where commas do not separate cells, a comma is a decimal mark.
    [[nodiscard]] std::optional<double> try_number(std::size_t column) const;
    [[nodiscard]] double number(std::size_t column) const;
    /// After the last row: fails if the commas in numbers may as well have separated thousands.
    void check_decimal_marks() const;

    [[noreturn]] void fail(std::string_view message) const { lines_.fail(message); }

private:
    TextLines lines_;
    std::string file_;
    char separator_ = ' ';
    std::size_t width_ = 0;
    std::vector<std::string> cells_;
    mutable bool saw_point_ = false;
    mutable bool saw_sure_comma_ = false;
    mutable std::string doubtful_;  ///< the first number like 1,234, with its line
};

}  // namespace hearsay
