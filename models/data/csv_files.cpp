#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "models/data/data_files.hpp"
#include "sim/config/suggest.hpp"
#include "sim/config/units.hpp"
#include "sim/io/table_head.hpp"

namespace hearsay {
namespace {

/// Numbers strings in order of appearance, and then gives each one's rank in sorted order.
class Vocabulary {
public:
    double number(std::string_view word) {
        const auto key = std::pair(lower_case(word), std::string(word));
        return numbers_.emplace(key, static_cast<double>(numbers_.size())).first->second;
    }
    [[nodiscard]] Lines sorted() const {
        Lines words;
        for (const auto& [key, number] : numbers_) words.push_back(key.second);
        return words;
    }
    /// Indexed by the result of `number`.
    [[nodiscard]] Numbers ranks() const {
        Numbers ranks(numbers_.size());
        double rank = 0;
        for (const auto& [key, number] : numbers_) ranks[static_cast<std::size_t>(number)] = rank++;
        return ranks;
    }
    /// Two words that differ in letter case alone.
    [[nodiscard]] std::optional<std::pair<std::string, std::string>> case_variants() const {
        const auto found =
            std::ranges::adjacent_find(numbers_, {}, [](const auto& entry) { return entry.first.first; });
        if (found == numbers_.end()) return std::nullopt;
        return std::pair(found->first.second, std::next(found)->first.second);
    }

private:
    std::map<std::pair<std::string, std::string>, double> numbers_;  ///< sorted without regard to case first
};

/// Whether the row is 0, 1, 2, ... and perhaps a final name: the header that pandas writes for unnamed columns.
bool may_number_the_columns(const TextTable& table) {
    std::size_t counted_columns = 0;
    while (table.cell(counted_columns) == std::to_string(counted_columns)) ++counted_columns;
    if (counted_columns < 2 || counted_columns + 1 < table.width()) return false;
    const bool ends_in_word = counted_columns < table.width() && is_word(table, counted_columns);
    bool has_fractions = false;
    TextTable ahead = table;
    for (int row = 0; row < 200 && ahead.next(); ++row) {
        if (ends_in_word && ahead.cell(counted_columns) == table.cell(counted_columns)) return false;
        const double first = ahead.try_number(0).value_or(0);
        has_fractions |= first != std::trunc(first);
    }
    if (counted_columns == table.width()) return table.width() > 2 || has_fractions;
    return ends_in_word || (table.cell(counted_columns) == "0" && has_fractions);
}

using OwnerKey = std::pair<double, std::string>;

/// Outside the template below, where GCC 14 fails to construct the variant.
bool has_first_column(const std::vector<ColumnChoice>& columns, TextTable& top) {
    const bool has_its_name = top.next() && std::ranges::count(columns, ColumnChoice(top.cells()[0])) > 0;
    return has_its_name || std::ranges::count(columns, ColumnChoice(0L)) > 0;
}

template <class Real>
class CsvReader {
public:
    CsvReader(std::string_view text, const std::string& file, const CsvOptions& options)
        : options_(options), table_(text, file, format_of(text, file)) {}

    Dataset<Real> read() {
        head_ = read_head(table_, header(), kSetHeader);
        if (!head_.has_rows) table_.fail("no rows of numbers found: check the file");
        if (head_.names.empty() && !options_.format.header && may_number_the_columns(table_))
            table_.fail(fmt::format("0, 1, 2, ... may be a header or a sample: {}", kSetHeader));
        choose_columns();
        const TextTable first_row = table_;
        do {
            add_row();
        } while (table_.next());
        table_.check_decimal_marks();
        if (label_texts_.empty()) table_.fail("every row has a missing value: ignore the columns that are empty");
        refuse_row_numbers(first_row);
        finalize_labels();
        finalize_categories();
        finalize_owners();
        const char* cause = options_.missing == Missing::drop ? " with a missing value" : " without a label";
        if (dropped_ > 0) data_.remarks.push_back(counted(dropped_, "row") + cause + " left out");
        if (filled_ > 0) data_.remarks.push_back("missing values filled in for " + counted(filled_, "row"));
        if (table_.comments() > 0) data_.remarks.push_back(counted(table_.comments(), "comment line") + " skipped");
        return std::move(data_);
    }

private:
    /// A column that is chosen by name shows that there is a header.
    [[nodiscard]] std::optional<bool> header() const {
        const std::string* label = options_.label ? std::get_if<std::string>(&*options_.label) : nullptr;
        if (label == nullptr && options_.owner) label = std::get_if<std::string>(&*options_.owner);
        if (options_.format.header || label == nullptr) return options_.format.header;
        const auto names_label = [&](const std::string& cell) { return plain_name(cell) == plain_name(*label); };
        TextTable top = table_;
        for (int row = 0; row < 10 && top.next(); ++row) {
            if (std::ranges::any_of(top.cells(), names_label)) return true;
        }
        return std::nullopt;
    }

    [[nodiscard]] TableFormat format_of(std::string_view text, const std::string& file) const {
        TableFormat format = options_.format;
        std::vector<ColumnChoice> ignored = options_.ignored.value_or(std::vector<ColumnChoice>());
        if (options_.owner) ignored.push_back(*options_.owner);
        TextTable top(text, file, format);
        format.starts_with_text = has_first_column(ignored, top);
        return format;
    }

    [[nodiscard]] std::size_t find_column(const ColumnChoice& choice) const {
        const auto width = static_cast<long>(table_.width());
        if (const long* number = std::get_if<long>(&choice)) {
            if (*number >= width || *number < -width)
                table_.fail(fmt::format("there is no column {}: the table has {}", *number, width));
            return static_cast<std::size_t>((*number + width) % width);
        }
        const auto& name = std::get<std::string>(choice);
        const Lines& names = head_.names;
        if (names.empty())
            table_.fail(fmt::format("no header names the column \"{}\": add one, or give the column's number", name));
        const bool is_exact = std::ranges::count(names, name) > 0;
        const auto matches = [&](const std::string& cell) {
            return is_exact ? cell == name : plain_name(cell) == plain_name(name);
        };
        const auto found = std::ranges::count_if(names, matches);
        if (found == 0) table_.fail(fmt::format("no column is called \"{}\". {}", name, suggest(name, names)));
        if (found > 1) table_.fail(fmt::format("{} columns are called \"{}\": rename them", found, name));
        return static_cast<std::size_t>(std::ranges::find_if(names, matches) - names.begin());
    }

    void choose_columns() {
        std::set<std::size_t> others;
        for (std::size_t column = 0; column < head_.names.size() && names_an_index(head_.names[column]); ++column)
            others.insert(column);
        for (const ColumnChoice& choice : options_.ignored.value_or(std::vector<ColumnChoice>())) {
            if (must_be_there(choice)) others.insert(find_column(choice));
        }
        if (options_.owner && must_be_there(*options_.owner))
            others.insert(owner_.emplace(find_column(*options_.owner)));
        for (const ColumnChoice& choice : options_.features) features_.push_back(find_column(choice));
        label_ = options_.label ? find_column(*options_.label) : find_usual_label(others);
        others.insert(label_);
        for (std::size_t column = 0; column < table_.width() && options_.features.empty(); ++column)
            features_.push_back(column);
        std::erase_if(features_, [&](std::size_t column) { return others.contains(column); });
        if (features_.empty())
            table_.fail("expected a label and at least one feature: set \"separator\" to the column separator");
        std::set<std::size_t> used(features_.begin(), features_.end());
        used.insert({label_, owner_.value_or(label_)});
        data_.used_part = FilePart::of_table(table_, head_.names, used);
        for (const ColumnChoice& choice : options_.categorical) vocabularies_[find_column(choice)];
        data_.shape = {1, 1, features_.size()};
        for (const std::size_t column : features_) {
            if (!head_.names.empty()) data_.feature_names.push_back(plain_name(head_.names[column]));
        }
    }

    /// "y" and "class" are also common names of features, so they count only as the first or the last column.
    std::size_t find_usual_label(const std::set<std::size_t>& others) {
        const std::size_t last = table_.width() - 1;
        std::vector<std::size_t> named = columns_named(head_.names, {"label", "labels", "target"});
        for (const std::size_t column : columns_named(head_.names, {"y", "class"})) {
            if (column == (head_.has_index ? 1 : 0) || column == last) named.push_back(column);
        }
        std::erase_if(named, [&](std::size_t column) {
            return others.contains(column) || std::ranges::count(features_, column) > 0;
        });
        if (named.size() > 1) {
            table_.fail(
                fmt::format(R"(the columns "{:.40}" and "{:.40}" may both hold the labels: name one as "label")",
                            head_.names[named[0]], head_.names[named[1]]));
        }
        if (named.empty() || named[0] == last) return last;
        data_.remarks.push_back(fmt::format("the labels are in the column \"{:.40}\"", head_.names[named[0]]));
        return named[0];
    }

    /// For a column that is neither a feature nor the label.
    [[nodiscard]] bool must_be_there(const ColumnChoice& choice) const {
        const std::string* name = std::get_if<std::string>(&choice);
        return name == nullptr || !options_.is_test_data || !columns_named(head_.names, {plain_name(*name)}).empty();
    }

    /// Numeric owners sort by value, and before text.
    void add_owner() {
        if (is_missing(table_.cell(*owner_)))
            table_.fail("the partition column is empty in this row: fill in the row's owner");
        const std::optional<double> number = table_.try_number(*owner_);
        const OwnerKey key{number.value_or(INFINITY), number ? "" : table_.cell(*owner_)};
        row_owners_.push_back(&owner_ranks_[key]);
    }

    void finalize_owners() {
        std::uint32_t next = 0;
        for (auto& [key, rank] : owner_ranks_) {
            rank = next++;
            data_.owner_names.push_back(key.second.empty() ? fmt::format("{}", key.first) : key.second);
        }
        for (const std::uint32_t* rank : row_owners_) data_.owners.push_back(*rank);
        if (owner_) data_.remarks.push_back(counted(next, "owner"));
    }

    [[nodiscard]] bool lacks_label() const {
        const std::string_view label = table_.cell(label_);
        return is_missing(label) && std::ranges::count(options_.classes, label) == 0;
    }

    [[nodiscard]] std::string describe_column(std::size_t column) const {
        if (column >= head_.names.size() || head_.names[column].empty())
            return fmt::format("column {} (from 0)", column);
        return fmt::format(R"(column {} ("{:.40}"))", column, head_.names[column]);
    }

    /// A sentence on the row's other features that would be refused next, so that one edit fixes them all.
    [[nodiscard]] std::string list_text_columns(std::optional<std::size_t> except = {}) const {
        constexpr std::size_t kMostListed = 10;
        Lines listed;
        for (const std::size_t column : features_) {
            const bool is_text = !is_missing(table_.cell(column)) && !table_.try_number(column);
            if (is_text && column != except && !vocabularies_.contains(column) && listed.size() < kMostListed)
                listed.push_back(describe_column(column));
        }
        if (listed.empty()) return "";
        return fmt::format(R"(. Text in {} also needs "ignore" or "categorical")", fmt::join(listed, ", "));
    }

    void add_row() {
        if (!table_.is_whole()) {
            table_.fail(fmt::format("expected {} cells, found {}: complete or remove the row, or set \"separator\"",
                                    table_.width(), table_.cells().size()));
        }
        const auto row = static_cast<double>(data_.rows() + dropped_);
        if (row == 0) first_number_ = table_.try_number(0).value_or(NAN);
        counts_rows_ &= (first_number_ == 0 || first_number_ == 1) && table_.try_number(0) == first_number_ + row;
        const auto gap =
            std::ranges::find_if(features_, [&](std::size_t column) { return is_missing(table_.cell(column)); });
        const bool has_gap = gap != features_.end();
        if ((has_gap || lacks_label()) && options_.missing == Missing::refuse) {
            table_.fail(fmt::format(R"({} has no value: complete the row, set "missing" to drop or mean, or list the )"
                                    R"(column under "ignore"{})",
                                    describe_column(has_gap ? *gap : label_), list_text_columns()));
        }
        if (lacks_label() || (has_gap && options_.missing == Missing::drop)) {
            ++dropped_;
            return;
        }
        data_.has_gaps |= has_gap;
        filled_ += has_gap ? 1 : 0;
        if (owner_) add_owner();
        for (const std::size_t column : features_) data_.values.push_back(static_cast<Real>(feature(column)));
        label_texts_.emplace_back(table_.cell(label_));
        data_.labels.push_back(table_.try_number(label_).value_or(NAN));
        if (std::isnan(data_.labels.back()) && !first_word_label_) first_word_label_ = table_;
    }

    double feature(std::size_t column) {
        const std::string_view cell = table_.cell(column);
        if (is_missing(cell)) return NAN;
        const std::optional<double> value = table_.try_number(column);
        if (const auto words = vocabularies_.find(column); words != vocabularies_.end())
            return words->second.number(value ? fmt::to_string(*value) : cell);  // 1.0 is 1
        if (!value) {
            table_.fail(fmt::format(R"({} holds "{:.40}", which is not a number: correct it, or list the )"
                                    R"(column under "ignore" or "categorical"{})",
                                    describe_column(column), cell, list_text_columns(column)));
        }
        if (std::abs(*value) > std::numeric_limits<Real>::max())
            table_.fail("a value is too large for float32: scale it, or use float64");
        return *value;
    }

    /// A first column that counts the rows is likelier an index than a feature, unless its name says otherwise.
    void refuse_row_numbers(const TextTable& first_row) const {
        constexpr std::size_t kMinRows = 5;
        const std::set<std::string> index_names{"index", "idx", "id", "row", "level_0", "...1", "x"};
        const bool is_open = !options_.ignored && options_.features.empty() && !vocabularies_.contains(0);
        const bool has_own_name =
            !head_.names.empty() && (head_.names[0] == "x" || !index_names.contains(plain_name(head_.names[0])));
        if (!is_open || has_own_name || features_.size() < 2 || features_[0] != 0) return;
        const bool is_pandas_index = !head_.names.empty() && (head_.names[0] == "index" || head_.names[0] == "level_0");
        if (is_pandas_index || (counts_rows_ && data_.rows() + dropped_ >= kMinRows))
            first_row.fail(
                R"(the first column numbers the rows: set "ignore" to [0] if it is an index, or to [] if not)");
    }

    void finalize_labels() {
        const auto words = static_cast<std::size_t>(
            std::ranges::count_if(data_.labels, [](double label) { return std::isnan(label); }));
        const bool are_declared = vocabularies_.contains(label_) || !options_.classes.empty();
        if (words == 0 && options_.classes.empty()) return;
        if (!are_declared && 2 * words < data_.rows()) {
            first_word_label_->fail(
                fmt::format(R"(the label "{:.40}" is not a number, unlike the others: correct it, or list )"
                            R"(the labels under "classes")",
                            first_word_label_->cell(label_)));
        }
        Vocabulary names;
        for (std::size_t row = 0; row < data_.rows(); ++row) data_.labels[row] = names.number(label_texts_[row]);
        const Numbers ranks = names.ranks();
        for (double& label : data_.labels) label = ranks[static_cast<std::size_t>(label)];
        data_.label_names = names.sorted();
        remark_on_case_variants(names, "classes");
    }

    void finalize_categories() {
        for (std::size_t at = 0; at < features_.size(); ++at) {
            const auto words = vocabularies_.find(features_[at]);
            if (words == vocabularies_.end()) continue;
            const Numbers ranks = words->second.ranks();
            for (std::size_t row = 0; row < data_.rows(); ++row) {
                Real& value = data_.values[row * features_.size() + at];
                if (!std::isnan(value)) value = static_cast<Real>(ranks[static_cast<std::size_t>(value)]);
            }
            data_.categories[at] = words->second.sorted();
            remark_on_case_variants(words->second, "categories");
        }
    }

    void remark_on_case_variants(const Vocabulary& words, const char* what) {
        if (const auto case_variants = words.case_variants()) {
            data_.remarks.push_back(fmt::format(R"("{:.40}" and "{:.40}" differ in letter case alone, and are two {})",
                                                case_variants->first, case_variants->second, what));
        }
    }

    const CsvOptions& options_;
    TextTable table_;
    TableHead head_;
    std::size_t label_ = 0;
    std::optional<std::size_t> owner_;
    std::map<OwnerKey, std::uint32_t> owner_ranks_;
    std::vector<const std::uint32_t*> row_owners_;  ///< into `owner_ranks_`
    std::vector<std::size_t> features_;
    std::map<std::size_t, Vocabulary> vocabularies_;  ///< by column
    Lines label_texts_;
    std::optional<TextTable> first_word_label_;
    std::size_t dropped_ = 0;
    std::size_t filled_ = 0;
    double first_number_ = 0;
    bool counts_rows_ = true;  ///< whether the first column is a row counter
    Dataset<Real> data_{};
};

}  // namespace

template <class Real>
Dataset<Real> parse_csv(std::string_view text, const std::string& file, const CsvOptions& options) {
    return CsvReader<Real>(text, file, options).read();
}

template Dataset<float> parse_csv(std::string_view, const std::string&, const CsvOptions&);
template Dataset<double> parse_csv(std::string_view, const std::string&, const CsvOptions&);

}  // namespace hearsay
