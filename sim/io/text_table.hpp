#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace hearsay {

/// The lines of a text file.
class TextLines {
public:
    /// `file` names the text in errors.
    TextLines(std::string_view text, std::string file);

    /// The next line that is neither blank nor a comment, untrimmed; empty at the end.
    std::optional<std::string_view> next();
    /// The next non-blank line, including comments.
    std::optional<std::string_view> next_with_comments();
    /// The text from the start of the current line on.
    [[nodiscard]] std::string_view from_current() const { return {current_, rest_.data() + rest_.size()}; }
    /// Skips the remaining lines of a record that starts at the current line and has this many bytes.
    void finish_record(std::size_t bytes);

    /// Throws an InputError that names the file and the current line.
    [[noreturn]] void fail(std::string_view message) const;
    [[nodiscard]] std::size_t number() const { return number_; }
    [[nodiscard]] const std::string& file() const { return file_; }

private:
    std::string_view take_line();

    std::string_view rest_;
    const char* current_;
    std::string file_;
    std::size_t number_ = 0;
};

/// The user's settings for a table. Unset ones are detected from the text, if it is unambiguous.
struct TableFormat {
    std::optional<char> separator{};  ///< a space means any run of blanks
    std::optional<bool> header{};
    bool starts_with_text = false;  ///< the first column may hold any text, so a leading # need not mark a comment
};

/// Whether a cell is empty, or is a missing-value marker of pandas, R, the UCI data sets or a spreadsheet.
bool is_missing(std::string_view cell);

/// Rows of cells by RFC 4180, with any of the usual separators. Empty rows and comments are skipped.
class TextTable {
public:
    TextTable(std::string_view text, const std::string& file, const TableFormat& format = {});

    /// Moves to the next row.
    bool next();
    /// The row without the empty cells at its end.
    [[nodiscard]] const std::vector<std::string>& cells() const { return cells_; }
    /// Empty beyond the row's end.
    [[nodiscard]] std::string_view cell(std::size_t column) const;
    /// The number of cells that most rows have.
    [[nodiscard]] std::size_t width() const { return width_; }
    /// Whether the row has `width` cells, including empty ones.
    [[nodiscard]] bool is_whole() const { return cells_.size() <= width_ && written_cells_ >= width_; }
    [[nodiscard]] bool starts_with_quote() const { return lines_.from_current().starts_with('"'); }
    [[nodiscard]] bool is_blank_separated() const { return separator_ == ' '; }
    /// The detected format, which parses the same text into the same rows.
    [[nodiscard]] TableFormat format() const { return {separator_, std::nullopt, starts_with_text_}; }
    /// The cells of the last comment above the row, without its mark.
    [[nodiscard]] std::vector<std::string> comment_above() const;
    /// The number of comment lines skipped so far.
    [[nodiscard]] std::size_t comments() const { return comments_; }

    /// A cell's number, if it is one. A comma that does not separate cells is a decimal mark.
    [[nodiscard]] std::optional<double> try_number(std::size_t column) const;
    [[nodiscard]] double number(std::size_t column) const;
    /// Call after the last row. Fails if the commas in numbers could be thousands separators.
    void check_decimal_marks() const;

    [[nodiscard]] std::size_t line() const { return lines_.number(); }
    [[noreturn]] void fail(std::string_view message) const { lines_.fail(message); }

private:
    /// Statistics of the leading rows when split by one separator.
    struct Layout {
        char separator = ' ';
        std::size_t rows = 0;
        std::size_t votes = 0;  ///< rows with the commonest number of cells, if that is more than one
        std::size_t width = 1;
        bool starts_with_text = false;
        std::size_t final_numbers = 0;      ///< rows that end in a number
        std::size_t punctuated_starts = 0;  ///< rows with another separator inside their first cell
    };

    [[nodiscard]] Layout try_separator(char separator) const;
    [[nodiscard]] bool is_inside_names(const Layout& layout) const;
    [[nodiscard]] Layout find_layout() const;
    [[nodiscard]] bool is_data_despite_its_mark(std::string_view line);

    TextLines lines_;
    char separator_ = ' ';
    std::size_t width_ = 0;
    bool starts_with_text_ = false;
    std::vector<std::string> cells_;
    std::size_t written_cells_ = 0;
    std::size_t comments_ = 0;
    std::string_view last_comment_;
    mutable bool saw_point_ = false;
    mutable bool saw_sure_comma_ = false;
    mutable std::string doubtful_;  ///< the first number like 1,234, with its line
};

}  // namespace hearsay
