#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "models/data/data_files.hpp"
#include "sim/config/limits.hpp"
#include "sim/config/units.hpp"

namespace hearsay {
namespace {

std::string_view take_word(std::string_view& line) {
    constexpr std::string_view kGaps = " \t;,";
    line.remove_prefix(std::min(line.find_first_not_of(kGaps), line.size()));
    const std::string_view word = line.substr(0, line.find_first_of(kGaps));
    line.remove_prefix(word.size());
    return word;
}

/// Whether a word of the line is INDEX:VALUE.
bool has_entry(std::string_view line) {
    for (std::string_view word = take_word(line); !word.empty(); word = take_word(line)) {
        const std::size_t colon = word.find(':');
        if (colon != std::string_view::npos && parse_decimal(word.substr(0, colon)) &&
            parse_decimal(word.substr(colon + 1))) {
            return true;
        }
    }
    return false;
}

template <class Real>
bool fits(double value) {
    return std::abs(value) <= std::numeric_limits<Real>::max();
}

}  // namespace

template <class Real>
Dataset<Real> parse_libsvm(std::string_view text, const std::string& file) {
    Dataset<Real> data{.shape = {}, .row_starts = {0}, .first_column = 1};
    std::uint32_t last_column = 1;
    TextLines lines(text, file);
    while (const auto whole = lines.next()) {
        std::string_view line = whole->substr(0, whole->find('#'));
        const std::string_view first = take_word(line);
        const auto label = parse_decimal(first);
        const bool starts_the_file = data.labels.empty() && lines.number() <= 3;
        const bool is_title = !label && starts_the_file && !has_entry(*whole);
        if (first.empty() || is_title) continue;
        if (!label)
            lines.fail(fmt::format("expected a label, found \"{:.40}\": a line is LABEL INDEX:VALUE ...", first));
        for (std::string_view word = take_word(line); !word.empty(); word = take_word(line)) {
            if (word.starts_with("qid:")) continue;
            const std::size_t colon = word.find(':');
            const double column = parse_decimal(word.substr(0, colon)).value_or(-1);
            const double value =
                colon == std::string_view::npos ? NAN : parse_decimal(word.substr(colon + 1)).value_or(NAN);
            if (!fits<Real>(value) || column < 0 || column != std::trunc(column) || column > limits::kDimension) {
                lines.fail(
                    fmt::format("expected INDEX:VALUE with a decimal point and an index up to {}, found \"{:.40}\"",
                                limits::kDimension, word));
            }
            data.columns.push_back(static_cast<std::uint32_t>(column));
            data.values.push_back(static_cast<Real>(value));
            if (data.columns.size() > data.row_starts.back() + 1 && data.columns.back() <= data.columns.end()[-2])
                lines.fail("the indices must be increasing: sort them");
            data.first_column = std::min(data.first_column, data.columns.back());
            last_column = std::max(last_column, data.columns.back());
        }
        data.labels.push_back(*label);
        data.row_starts.push_back(data.columns.size());
    }
    if (data.labels.empty()) lines.fail("no rows found: a line is LABEL INDEX:VALUE ...");
    data.shape.width = last_column + 1 - data.first_column;
    return data;
}

template Dataset<float> parse_libsvm(std::string_view, const std::string&);
template Dataset<double> parse_libsvm(std::string_view, const std::string&);

}  // namespace hearsay
