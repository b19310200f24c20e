#include "models/network/mobility/trace_columns.hpp"

#include <fmt/format.h>
#include <algorithm>
#include <chrono>
#include <cmath>
#include <map>
#include <numeric>
#include <regex>
#include "sim/config/units.hpp"

namespace hearsay {
namespace {

constexpr Time kSecond{1'000'000'000};
constexpr double kMaxTicks = 4.6e18;  // so that the difference of two times fits the clock

std::optional<Time> parse_date(const std::string& text) {
    static const std::regex kDate(R"((\d{4})[-/](\d\d?)[-/](\d\d?)[-T ](\d\d?):(\d\d)(?::(\d\d(?:\.\d+)?))?)"
                                  R"( ?(?:Z|UTC|([-+])(\d\d):?(\d\d)?)?)");
    constexpr std::size_t kMaxLength = 40;
    std::smatch parts;
    if (text.size() > kMaxLength || !std::regex_match(text, parts, kDate)) return std::nullopt;
    const auto part = [&](std::size_t at) { return std::stoi(parts[at]); };
    const std::chrono::year_month_day date = std::chrono::year(part(1)) / part(2) / part(3);
    if (!date.ok() || part(1) < 1900 || part(1) > 2100) return std::nullopt;
    const std::chrono::nanoseconds minute =
        std::chrono::sys_days(date).time_since_epoch() + std::chrono::hours(part(4)) + std::chrono::minutes(part(5));
    std::chrono::nanoseconds offset{0};
    if (parts[7].matched) offset = std::chrono::hours(part(8)) + std::chrono::minutes(parts[9].matched ? part(9) : 0);
    return Time{(parts[7] == "-" ? minute + offset : minute - offset).count()} +
           Time::from_seconds(parse_decimal(parts.str(6)).value_or(0));
}

/// Splits "node12" into "node" and 12, so that it comes after "node2".
std::pair<std::string_view, double> sort_key(std::string_view name) {
    if (const auto number = parse_decimal(name)) return {"", *number};
    const std::size_t digits = name.find_last_not_of("0123456789") + 1;
    return {name.substr(0, digits), parse_decimal(name.substr(digits)).value_or(-1)};
}

}  // namespace

// Spreadsheets and pandas write one node as 7, 07 or 7.0.
std::uint32_t NodeNames::add(std::string_view name) {
    if (name.ends_with(".0") && name.find_first_not_of("0123456789") == name.size() - 2) name.remove_suffix(2);
    while (name.size() > 1 && name[0] == '0' && name.find_first_not_of("0123456789") == std::string_view::npos)
        name.remove_prefix(1);
    return numbers_.try_emplace(std::string(name), numbers_.size()).first->second;
}

NodeNames::Numbering NodeNames::finish(const Settings& nodes) const {
    std::vector<std::tuple<std::pair<std::string_view, double>, std::string_view, std::uint32_t>> sorted;
    sorted.reserve(numbers_.size());
    for (const auto& [name, provisional] : numbers_) sorted.emplace_back(sort_key(name), name, provisional);
    std::ranges::sort(sorted);
    const std::size_t count = nodes ? nodes.count() : sorted.size();
    if (count < sorted.size())
        nodes.fail(fmt::format("the file has {} nodes: raise this number, or remove it", sorted.size()));
    const bool keeps_numbers = std::ranges::all_of(numbers_, [&](const auto& entry) {
        const double number = parse_decimal(entry.first).value_or(-1);
        return number >= 0 && number < static_cast<double>(count) && fmt::format("{:.0f}", number) == entry.first;
    });

    Numbering numbering{std::vector<std::uint32_t>(sorted.size()), Lines(keeps_numbers ? 0 : count)};
    for (std::uint32_t rank = 0; rank < sorted.size(); ++rank) {
        const auto& [key, name, provisional] = sorted[rank];
        numbering.numbers[provisional] = keeps_numbers ? static_cast<std::uint32_t>(key.second) : rank;
        if (!keeps_numbers) numbering.names[rank] = name;
    }
    return numbering;
}

// A double cannot hold a Unix time to the nanosecond, so the fraction is read on its own.
std::optional<Time> parse_timestamp(std::string_view text, Time unit) {
    const std::optional<double> value = parse_decimal(text);
    if (!value) return parse_date(std::string(text));
    const auto ticks = static_cast<double>(unit.ns);
    if (std::abs(*value) * ticks > kMaxTicks) return std::nullopt;
    const std::size_t point = text.find('.');
    const double whole = std::trunc(*value);
    double fraction = *value - whole;
    if (fraction != 0 && point != std::string_view::npos && text.find_first_of("eE") == std::string_view::npos)
        fraction = std::copysign(parse_decimal(fmt::format("0{}", text.substr(point))).value_or(0), *value);
    return Time{static_cast<std::int64_t>(whole) * unit.ns + std::llround(fraction * ticks)};
}

Time read_timestamp(const TextTable& table, std::size_t column, Time unit) {
    std::string text(table.cell(column));
    const bool is_number = table.try_number(column).has_value();
    if (is_number) std::ranges::replace(text, ',', '.');
    if (const std::optional<Time> time = parse_timestamp(text, unit)) return *time;
    if (is_number)
        table.fail(fmt::format(R"(the time {:.40} is past the clock's range: set "unit", such as "1ms")", text));
    table.fail(fmt::format(
        R"(expected a time in column {} (from 0), found "{:.40}": write a number, or a date such as 2024-05-01 12:00:00)",
        column, text));
}

ColumnNames::ColumnNames(const Lines& header) {
    static const std::regex kWithUnit(
        R"((.*?)(?:_*[(\[](.*)[)\]]|_(s|secs?|seconds|ms|us|ns|mins?|minutes|h|hours|days|m|km|cm|mm|ft)))");
    constexpr std::size_t kMaxLength = 100;
    for (const std::string& cell : header) {
        const std::string name = plain_name(cell.substr(0, kMaxLength));
        std::smatch parts;
        const bool has_unit = std::regex_match(name, parts, kWithUnit);
        names_.push_back(has_unit ? parts.str(1) : name);
        units_.push_back(has_unit ? parts.str(2) + parts.str(3) : "");
    }
}

std::optional<std::size_t> ColumnNames::find(const Lines& names) const {
    for (const std::string& name : names) {
        if (const auto found = std::ranges::find(names_, name); found != names_.end()) return found - names_.begin();
    }
    return std::nullopt;
}

std::optional<Time> ColumnNames::time_unit(std::size_t column, const TextTable& table) const {
    static const std::map<std::string, double> kSeconds{
        {"sec", 1},   {"secs", 1},     {"seconds", 1},  {"milliseconds", 1e-3},
        {"mins", 60}, {"minutes", 60}, {"hours", 3600}, {"days", 86'400}};
    if (column >= units_.size() || units_[column].empty() || !table.try_number(column)) return std::nullopt;
    const std::string& unit = units_[column];
    if (unit == "utc" || unit == "unix") return std::nullopt;
    if (kSeconds.contains(unit)) return Time::from_seconds(kSeconds.at(unit));
    if (const std::optional<Time> time = parse_time("1" + unit)) return time;
    table.fail(fmt::format(R"(the header gives the times in "{}", which is no known unit: write s, ms, min or h there)",
                           unit));
}

Time ColumnNames::time_unit(std::size_t column, const TextTable& table, const Settings& unit) const {
    return unit ? unit.time() : time_unit(column, table).value_or(kSecond);
}

double ColumnNames::metres_in_unit(std::size_t column, const TextTable& table) const {
    static const std::map<std::string, double> kMetres{{"", 1},      {"m", 1},     {"metres", 1}, {"meters", 1},
                                                       {"km", 1000}, {"cm", 0.01}, {"mm", 0.001}, {"ft", 0.3048}};
    if (column >= units_.size()) return 1;
    if (kMetres.contains(units_[column])) return kMetres.at(units_[column]);
    table.fail(fmt::format(
        R"(the header gives a position in "{}": use m, km, cm, mm or ft, or name the columns longitude and latitude)",
        units_[column]));
}

TableHead read_trace_head(TextTable& table, std::optional<bool> header) {
    TableHead head = read_head(table, header, kSetHeader);
    if (head.names.empty() && header != false && table.comment_above().size() == table.width())
        head.names = table.comment_above();
    return head;
}

Parameter time_unit_parameter() {
    return {"unit", type::positive_time(), "Unit of the times; seconds, unless a column has a name such as time_ms",
            kOptional};
}

}  // namespace hearsay
