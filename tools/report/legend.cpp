#include "tools/report/legend.hpp"

#include <algorithm>
#include <cstring>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <boost/algorithm/string/trim.hpp>

#include "tools/report/tables.hpp"
#include "tools/scenario/text.hpp"

namespace hearsay {
namespace {

constexpr std::size_t kLongName = 24;
constexpr const char* kSeparators = " ,;_/";

/// Each word keeps the separators that follow it. Hyphens separate words only in a name without spaces.
Lines words_of(const std::string& name) {
    const std::string separators = kSeparators + std::string(name.find(' ') == std::string::npos ? "-" : "");
    Lines words;
    for (std::size_t start = 0; start < name.size(); start += words.back().size())
        words.push_back(
            name.substr(start, name.find_first_not_of(separators, name.find_first_of(separators, start)) - start));
    return words;
}

std::string bare(const std::string& words) {
    return boost::trim_copy_if(
        words, [](char letter) { return letter == '-' || std::strchr(kSeparators, letter) != nullptr; });
}

/// The words that are chosen, with … for each gap.
std::string join_chosen(const Lines& words, const std::vector<bool>& is_kept, bool chosen, bool marks_ends) {
    std::string text;
    bool has_gap = false;
    for (std::size_t at = 0; at < words.size(); ++at) {
        if (is_kept[at] == chosen) text += (has_gap && (marks_ends || !text.empty()) ? "… " : "") + words[at];
        has_gap = is_kept[at] != chosen;
    }
    return has_gap && marks_ends ? text + "…" : bare(text);
}

ShortNames without_common_words(const Lines& names) {
    std::map<std::string, std::set<std::size_t>> holders;
    for (std::size_t at = 0; at < names.size(); ++at) {
        for (const std::string& word : words_of(names[at])) holders[bare(word)].insert(at);
    }
    ShortNames shortened;
    for (const std::string& name : names) {
        const Lines words = words_of(name);
        std::vector<bool> is_kept(words.size());
        for (std::size_t at = 0; at < words.size(); ++at) {
            is_kept[at] = holders[bare(words[at])].size() < names.size();
            // A number means little without the word before it.
            if (!is_kept[at] || at == 0 || std::isdigit(static_cast<unsigned char>(words[at][0])) == 0) continue;
            is_kept[at - 1] = true;
            if (at > 1 && bare(words[at - 1]) == "=") is_kept[at - 2] = true;
        }
        const std::string rest = join_chosen(words, is_kept, true, false);
        shortened.names.push_back(rest.empty() ? name : rest);
        if (shortened.common.empty() && std::ranges::count(is_kept, false) > 0)
            shortened.common = join_chosen(words, is_kept, false, true);
    }
    const bool are_distinct = std::set(shortened.names.begin(), shortened.names.end()).size() == names.size();
    return are_distinct ? shortened : ShortNames{names};
}

/// Long names without the words that all of them share.
ShortNames shorten_names(const Lines& names) {
    const auto is_long = [](const std::string& name) { return characters(name) > kLongName; };
    Lines long_names;
    std::ranges::copy_if(names, std::back_inserter(long_names), is_long);
    if (long_names.size() < 2) return {names};
    const ShortNames shortened = without_common_words(long_names);
    // If some names are shown in full, the shortened ones are marked.
    const char* mark = long_names.size() < names.size() && !shortened.common.empty() ? "… " : "";
    ShortNames all{names, shortened.common};
    auto next = shortened.names.begin();
    for (std::string& name : all.names) name = is_long(name) ? mark + *next++ : name;
    return all;
}

}  // namespace

Legend::Legend(const StudySummary& summary, const Json& choice)
    : summary_(summary),
      study_name_(summary.manifest.study["name"]),
      sweep_(summary.manifest.study["sweep"]),
      renamed_(choice.value("legend", Json::object())),
      metrics_(plotted_metrics(choice)),
      shown_elsewhere_{choice["x"], choice.value("panels", "")} {
    for (const Point& point : summary.manifest.points) {
        if (variants_.empty() || variants_.back() != point.variant) variants_.push_back(point.variant);
    }
    const auto is_renamed = [&](const std::string& variant) { return renamed_.contains(variant); };
    short_names_ = std::ranges::any_of(variants_, is_renamed) ? ShortNames{variants_} : shorten_names(variants_);
    for (const auto& [key, values] : sweep_.items())
        combinations_ *= std::ranges::count(shown_elsewhere_, key) > 0 ? 1 : values.size();
}

Point Legend::rest_of(Point point) const {
    for (const std::string& key : shown_elsewhere_) {
        point.parameters.erase(key);
        if (key == "variant") point.variant.clear();
    }
    return point;
}

std::size_t Legend::number_of(const std::string& variant) const {
    return std::ranges::find(variants_, variant) - variants_.begin();
}

std::string Legend::variant_label(const std::string& variant) const {
    return variant.empty() ? study_name_ : renamed_.value(variant, short_names_.names.at(number_of(variant)));
}

std::string Legend::key_label(const std::string& key) const {
    if (renamed_.contains(key)) return renamed_[key];
    if (!sweep_.contains(key)) return label_with_split(summary_, name_among(key, metrics_));
    for (std::size_t dot = key.rfind('.'); dot != std::string::npos && dot > 0; dot = key.rfind('.', dot - 1)) {
        const std::string ending = key.substr(dot);
        bool is_ambiguous = ending == ".type" || std::isdigit(static_cast<unsigned char>(ending[1])) != 0;
        for (const auto& [other, values] : sweep_.items()) is_ambiguous |= other != key && other.ends_with(ending);
        if (!is_ambiguous) return ending.substr(1);
    }
    return key;
}

std::string Legend::with_metric(const std::string& point, const std::string& metric) const {
    if (point.empty()) return metric;
    return metrics_.size() > 1 ? point + ": " + metric : point;
}

std::string Legend::name(const Point& point, const std::string& metric) const {
    return with_metric(rest_of(point).label(), name_among(metric, metrics_));
}

std::string Legend::label(const Point& point, const std::string& metric) const {
    const Point rest = rest_of(point);
    Lines parts;
    if (!rest.variant.empty()) parts.push_back(variant_label(rest.variant));
    for (const auto& [key, value] : rest.parameters.items()) parts.push_back(key_label(key) + "=" + value_text(value));
    return with_metric(fmt::format("{}", fmt::join(parts, ", ")), key_label(metric));
}

std::optional<std::size_t> Legend::colour_on_axis(const Point& point) const {
    const bool applies = shown_elsewhere_[0] == "variant" && variants_.size() > 1 && combinations_ == 1;
    return applies ? std::optional(number_of(point.variant) % kNeutralColour) : std::nullopt;
}

Style Legend::style(const Point& point, const std::string& metric) const {
    const Point rest = rest_of(point);
    std::size_t combination = 0;
    for (const auto& [key, value] : rest.parameters.items()) {
        const Json& values = sweep_[key];
        combination = combination * values.size() + (std::find(values.begin(), values.end(), value) - values.begin());
    }
    const std::size_t of_metric = std::ranges::find(metrics_, metric) - metrics_.begin();
    const bool colours_variants = variants_.size() > 1 && shown_elsewhere_[0] != "variant";
    const std::size_t colour = colours_variants    ? number_of(point.variant)
                               : combinations_ > 1 ? combination
                                                   : of_metric;
    const bool shares_colour = colours_variants && combinations_ > 1;
    const std::size_t dash = metrics_.size() > 1 ? of_metric : shares_colour ? combination : 0;
    const std::size_t marker = shares_colour ? combination : colour_on_axis(point) ? of_metric : colour;
    return {colour_on_axis(point) ? kNeutralColour : colour % kNeutralColour, marker % kMarkers, dash % Style::kDotted};
}

}  // namespace hearsay
