#include <fmt/format.h>
#include <fmt/ranges.h>
#include <algorithm>
#include <cmath>
#include <numeric>
#include "models/network/mobility/contact_files.hpp"
#include "sim/config/units.hpp"

namespace hearsay {
namespace {

/// The columns of a table of contacts. A row with neither an end nor a duration lasts for `hold`.
struct Layout {
    [[nodiscard]] bool has_one_time() const { return !end && !duration; }

    std::size_t a;
    std::size_t b;
    std::size_t start;
    std::optional<std::size_t> end{};
    std::optional<std::size_t> duration{};
};

constexpr std::string_view kNameTheColumns =
    R"(name them in a header, or in "columns", such as ["time", "a", "b"] or ["start", "end", "a", "b"])";

std::optional<std::size_t> find_start(const ColumnNames& names) {
    return names.find({"start", "start_time", "starttime", "t_start", "begin", "onset", "first_seen"});
}

std::optional<Layout> find_named_layout(const ColumnNames& names) {
    const auto start =
        find_start(names)
            ? find_start(names)
            : names.find({"time", "t", "timestamp", "contact_time", "unixts", "unixtime", "ts", "seconds", "datetime"});
    const auto end = names.find(
        {"end", "end_time", "endtime", "t_end", "stop", "stop_time", "terminus", "finish", "last_seen", "until"});
    const auto duration = end ? std::nullopt : names.find({"duration"});
    auto a =
        names.find({"a", "i", "u", "source", "src", "from", "sender", "node1", "node_1", "node_a", "id1", "user_a"});
    auto b =
        names.find({"b", "j", "v", "target", "dst", "to", "receiver", "node2", "node_2", "node_b", "id2", "user_b"});
    if (!start) return std::nullopt;
    std::vector<std::size_t> others;
    for (std::size_t column = 0; column < names.size(); ++column) {
        if (column != start && column != end && column != duration && column != names.find({"", "unnamed:_0"}))
            others.push_back(column);
    }
    if ((!a || !b) && others.size() == 2) std::tie(a, b) = std::pair(others[0], others[1]);
    return a && b ? std::optional(Layout{*a, *b, *start, end, duration}) : std::nullopt;
}

/// Tells the published layouts apart by the first rows of a table without names.
class LayoutDetector {
public:
    explicit LayoutDetector(TextTable table) : first_row_(table), columns_(std::min(table.width(), kMaxColumns)) {
        constexpr std::size_t kSampledRows = 2000;
        do {
            for (std::size_t at = 0; at < columns_.size(); ++at) {
                columns_[at].cells.emplace_back(table.cell(at));
                columns_[at].numbers.push_back(table.try_number(at).value_or(NAN));
            }
        } while (columns_[0].cells.size() < kSampledRows && table.next());
    }

    [[nodiscard]] Layout detect(bool has_hold) const {
        constexpr double kClearLead = 0.25;
        const std::size_t width = columns_.size();
        if (width < 3) first_row_.fail("expected two nodes and a time, or a start and an end, on each line");
        std::vector<std::pair<double, Layout>> ranking;
        const auto consider = [&](const Layout& layout, double prior) {
            if (is_possible(layout)) ranking.emplace_back(prior + score(layout), layout);
        };
        if (width == 4 || (width > 4 && !has_hold)) consider({2, 3, 0, 1}, has_hold ? 0 : 1);
        const Layout haggle{0, 1, 2, 3};  // a, b, start, end, count, gap
        if (width == 6 && has_large_times(haggle)) consider(haggle, 2);
        if (width == 4 && !has_hold && has_large_times({0, 1, 2})) consider({0, 1, 2, 3}, 1);
        consider({1, 2, 0}, has_hold ? 0.3 : 0);
        consider({0, 1, width - 1}, has_hold ? 0.3 : 0);
        std::ranges::stable_sort(ranking, std::greater(), [](const auto& entry) { return entry.first; });
        const bool is_clear =
            ranking.size() == 1 || (ranking.size() > 1 && ranking[0].first >= ranking[1].first + kClearLead);
        if (!is_clear)
            first_row_.fail(
                fmt::format("it is unclear which columns are times and which are nodes: {}", kNameTheColumns));
        return ranking[0].second;
    }

private:
    static constexpr std::size_t kMaxColumns = 20;

    struct Column {
        Lines cells;
        Numbers numbers;  ///< NaN for other cells
    };

    /// A few bad rows do not rule a layout out, so that the error can name their line.
    [[nodiscard]] bool is_possible(const Layout& layout) const {
        const Column& a = columns_[layout.a];
        const Column& b = columns_[layout.b];
        const auto is_time = [&](std::size_t column, std::size_t row) {
            return !std::isnan(columns_[column].numbers[row]) || parse_timestamp(columns_[column].cells[row], Time{1});
        };
        const auto is_node = [](const Column& column, std::size_t row) {
            return !is_missing(column.cells[row]) && !(column.numbers[row] > std::trunc(column.numbers[row]));
        };
        std::size_t fitting = 0;
        for (std::size_t row = 0; row < a.cells.size(); ++row) {
            const bool has_times = is_time(layout.start, row) && (!layout.end || is_time(*layout.end, row));
            fitting += has_times && is_node(a, row) && is_node(b, row) && a.cells[row] != b.cells[row] ? 1 : 0;
        }
        return 2 * fitting >= a.cells.size();
    }

    [[nodiscard]] bool has_large_times(const Layout& layout) const {
        const auto largest = [&](std::size_t column) {
            const Numbers& numbers = columns_[column].numbers;
            return std::accumulate(numbers.begin(), numbers.end(), 0.0,
                                   [](double x, double y) { return std::fmax(x, y); });
        };
        return largest(layout.end.value_or(layout.start)) > 2 * std::max(largest(layout.a), largest(layout.b));
    }

    /// The two columns of nodes share their values. Times are often sorted and large, and an end follows its start.
    [[nodiscard]] double score(const Layout& layout) const {
        const std::set<std::string> a(columns_[layout.a].cells.begin(), columns_[layout.a].cells.end());
        const std::set<std::string> b(columns_[layout.b].cells.begin(), columns_[layout.b].cells.end());
        const auto shared = std::ranges::count_if(a, [&](const std::string& name) { return b.contains(name); });
        double total = static_cast<double>(shared) / static_cast<double>(std::max(a.size(), b.size()));

        const Numbers& times = columns_[layout.start].numbers;
        if (std::ranges::is_sorted(times) && times.front() < times.back()) total += 0.3;
        if (has_large_times(layout)) total += 0.5;
        if (!layout.end) return total;
        std::size_t reversed = 0;
        for (std::size_t row = 0; row < times.size(); ++row)
            reversed += columns_[*layout.end].numbers[row] < times[row] ? 1 : 0;
        return reversed > 1 && 4 * reversed > times.size() ? total - 2 : total;
    }

    TextTable first_row_;
    std::vector<Column> columns_;
};

/// The columns that the layout uses, each with its meaning.
std::map<std::size_t, const char*> meanings_of(const Layout& layout) {
    std::map<std::size_t, const char*> meanings{
        {layout.a, "a"}, {layout.b, "b"}, {layout.start, layout.has_one_time() ? "time" : "start"}};
    if (layout.end) meanings[*layout.end] = "end";
    if (layout.duration) meanings[*layout.duration] = "duration";
    return meanings;
}

/// SocioPatterns' badges report every 20 s, though their clock may be reset between days.
Time guess_hold(const std::vector<Contact>& rows, const Layout& layout, const std::string& file) {
    constexpr Time kBadgeInterval{20'000'000'000};
    std::size_t steps = 0;
    std::size_t irregular = 0;
    std::size_t consecutive = 0;
    for (std::size_t row = 1; row < rows.size(); ++row) {
        const Time step = rows[row].start - rows[row - 1].start;
        steps += step != Time{} ? 1 : 0;
        irregular += step.ns % kBadgeInterval.ns != 0 ? 1 : 0;
        consecutive += std::abs(step.ns) == kBadgeInterval.ns ? 1 : 0;
    }
    if (layout.start < layout.a && 100 * irregular <= steps && (consecutive > 0 || steps == 0)) return kBadgeInterval;
    throw InputError(file +
                     R"(: each row has one time: say how long it lasts, as in "hold": "20s". )"
                     R"(If another column has the ends, name it in "columns", as in ["a", "b", "start", "end"])");
}

/// Fails where a table seems to have the contacts' ends in a column that is not used.
void require_single_times(const TextTable& table, const Layout& layout, const ColumnNames& names, bool has_hold) {
    if (find_start(names) && !has_hold)
        table.fail(R"(the contacts have a start but no end: name a column end or duration, or give "hold")");
    for (std::size_t column = 0; column < table.width(); ++column) {
        const std::string cell = lower_case(std::string(table.cell(column)));
        if (column != layout.a && column != layout.b && (cell == "up" || cell == "down"))
            table.fail("the rows are changes of links: write them as TIME CONN A B up, or as rows of start, end, a, b");
    }
}

/// `end_unit` is that of the end or the duration.
void read_rows(TextTable& table, const Layout& layout, Time unit, Time end_unit, ContactFile& result) {
    const auto is_negative = [&](std::size_t column) {
        return table.cell(column).starts_with('-') && table.try_number(column);
    };
    std::size_t skipped = 0;
    do {
        if (is_missing(table.cell(layout.a)) || is_missing(table.cell(layout.b)))
            table.fail("expected two nodes: correct or remove the line");
        const Time start = read_timestamp(table, layout.start, unit);
        Time end = layout.end ? read_timestamp(table, *layout.end, end_unit) : start;
        if (layout.duration) end = start + read_timestamp(table, *layout.duration, end_unit);
        if (end < start) table.fail(kEndsBeforeStart);
        if (is_negative(layout.a) || is_negative(layout.b)) {
            ++skipped;
            continue;
        }
        const std::uint32_t a = result.nodes.add(table.cell(layout.a));
        result.contacts.push_back({start, end, {a, result.nodes.add(table.cell(layout.b))}});
    } while (table.next());
    table.check_decimal_marks();
    if (skipped > 0)
        result.notes.push_back(
            fmt::format("In the file of contacts, {} with a negative node, which marks a scan that found no other "
                        "node, were left out.",
                        counted(skipped, "row")));
}

}  // namespace

ContactFile parse_contact_table(std::string_view text, const std::string& file, const Settings& settings) {
    const TableFormat format = read_table_format(settings["header"], settings["separator"]);
    TextTable table(text, file, format);
    const TableHead head = read_trace_head(table, format.header);
    ContactFile result;
    if (!head.has_rows) return result;

    Lines given;
    for (const Settings& name : settings["columns"].items()) given.push_back(name.text());
    const ColumnNames names(settings["columns"] ? given : head.names);
    const std::optional<Layout> named = find_named_layout(names);
    if (!named && settings["columns"])
        settings["columns"].fail("expected a, b, and either time, or start and end or duration");
    const bool has_unknown_names = !named && head.names.size() > 4 && head.names != table.comment_above();
    if (has_unknown_names)
        table.fail(
            fmt::format("the header above does not specify which columns are times and nodes: {}", kNameTheColumns));
    const Layout layout = named ? *named : LayoutDetector(table).detect(bool(settings["hold"]));

    std::set<std::size_t> used;
    Lines words;
    for (const auto& [column, meaning] : meanings_of(layout)) {
        used.insert(column);
        words.emplace_back(meaning);
    }
    result.part = FilePart::of_table(table, head.names, used);
    result.layout = fmt::format("rows of {}", fmt::join(words, ", "));
    result.contacts.reserve(std::ranges::count(text, '\n') + 1);
    if (layout.has_one_time()) require_single_times(table, layout, names, bool(settings["hold"]));
    const Time unit = names.time_unit(layout.start, table, settings["unit"]);
    const std::optional<std::size_t> second = layout.end ? layout.end : layout.duration;
    read_rows(table, layout, unit, second ? names.time_unit(*second, table).value_or(unit) : unit, result);
    if (!layout.has_one_time()) return result;

    const Time hold = settings["hold"] ? settings["hold"].time() : guess_hold(result.contacts, layout, file);
    for (Contact& contact : result.contacts) contact.end = contact.start + hold;
    result.has_ends = false;
    result.layout += fmt::format(", each for {}", format_time(hold));
    return result;
}

}  // namespace hearsay
