#include <fmt/format.h>
#include <fmt/ranges.h>
#include <algorithm>
#include "tools/chart/chart.hpp"
#include "tools/chart/colours.hpp"
#include "tools/scenario/text.hpp"

namespace hearsay {
namespace {

constexpr std::size_t kMaxPointsForTex = 7200;  // per chart, since TeX's memory is fixed
constexpr std::size_t kLettersInLine = 44;
constexpr double kTextPoints = 5.5;  // what Mark::width is multiplied by
constexpr const char* kEndOfAxis = "\\end{axis}\n\\end{tikzpicture}\\par\\scriptsize\n";

/// A command that takes a list of points, each written as "x,y".
struct Command {
    std::string before;
    std::string between;
    std::string after;
};

std::string tikz_colour(const std::string& colour) {
    const auto [red, green, blue] = channels_of(colour);
    return fmt::format("{{rgb,255:red,{};green,{};blue,{}}}", red, green, blue);
}

std::string options_of(const Mark& mark) {
    constexpr std::array<const char*, 6> kMarkerNames{"*", "square*", "triangle*", "diamond*", "pentagon*", "x"};
    if (mark.kind == Mark::Kind::area)
        return fmt::format("fill={}, draw=none, opacity={}", tikz_colour(mark.colour), mark.opacity);
    const double width = kTextPoints * mark.width;
    std::string options = fmt::format("color={}, line width={:.2f}pt", tikz_colour(mark.colour), width);
    if (mark.kind == Mark::Kind::markers) {
        options += fmt::format(", only marks, mark={}, mark size={}pt, mark options={{fill={}}}",
                               kMarkerNames.at(static_cast<std::size_t>(mark.marker)),
                               mark.marker == Marker::cross ? 2.5 : 1.5, tikz_colour(mark.fill));
    }
    for (std::size_t at = 0; at < mark.dashes.size(); ++at) {
        options += fmt::format("{} {} {:.2f}pt", at == 0 ? ", dash pattern=" : "", at % 2 == 0 ? "on" : "off",
                               width * mark.dashes[at]);
    }
    return options;
}

Command command_of(const Mark& mark) {
    if (mark.kind == Mark::Kind::text) {
        const char* anchor = mark.anchor == 0.5 ? "center" : mark.anchor < 0.5 ? "west" : "east";
        return {fmt::format("\\node[text={}, font=\\tiny, inner sep=1pt, anchor={}, yshift={:.1f}pt] at (axis cs:",
                            tikz_colour(mark.colour), anchor, kTextPoints * mark.raised),
                "", fmt::format(") {{{}}};\n", latex_text(mark.text))};
    }
    // A heat map has thousands of cells, and \addplot is slow to start.
    if (mark.kind == Mark::Kind::area && mark.x.size() == 2)
        return {fmt::format("\\path[{}] (axis cs:", options_of(mark)), ") -- (axis cs:", ") -- cycle;\n"};
    return {fmt::format("\\addplot[{}] coordinates {{(", options_of(mark)), ") (", ")};\n"};
}

std::size_t stride_of(const Chart& chart) {
    constexpr std::size_t kTooShortToThin = 4;
    std::size_t points = 0;
    for (const Mark& mark : chart.marks)
        points += mark.x.size() > kTooShortToThin ? mark.x.size() + mark.y_end.size() : 0;
    return points / kMaxPointsForTex + 1;
}

Lines points_of(const Mark& mark, const Axis& x, const Axis& y, std::size_t stride) {
    const bool is_path = mark.kind == Mark::Kind::line || mark.kind == Mark::Kind::area;
    Lines points;
    Lines way_back;
    for (std::size_t at = 0; at < mark.x.size(); ++at) {
        const double height = mark.is_pinned ? std::clamp(mark.y[at], y.low, y.high) : mark.y[at];
        const bool is_kept =
            is_path ? at % stride == 0 || at + 1 == mark.x.size() : x.holds(mark.x[at]) && y.holds(height);
        if (!is_kept) continue;
        // TeX's lengths overflow far outside the frame.
        const auto point = [&](double up) {
            return fmt::format("{:.9g},{:.9g}", x.clamped(mark.x[at]), y.clamped(up));
        };
        points.push_back(point(height));
        if (!mark.y_end.empty()) way_back.push_back(point(mark.y_end[at]));
    }
    points.insert(points.end(), way_back.rbegin(), way_back.rend());
    return points;
}

std::string axis_options(char letter, const Axis& axis) {
    constexpr std::size_t kMaxCategories = 20;
    const std::vector<Axis::Tick> ticks = axis.ticks(letter == 'x' && !axis.unit.empty() ? 4 : 6);
    Numbers values;
    Lines labels;
    std::size_t letters = 0;
    for (std::size_t at = 0; at < ticks.size(); at += ticks.size() / (kMaxCategories + 1) + 1) {
        values.push_back(ticks[at].value);
        labels.push_back("{" + latex_text(ticks[at].text) + "}");
        letters = std::max(letters, characters(ticks[at].text));
    }
    const bool would_overlap = letter == 'x' && letters * labels.size() > kLettersInLine;
    return fmt::format("  {0}min={1:.9g}, {0}max={2:.9g}, {0}tick={{{3:.9g}}}, {0}ticklabels={{{4}}},{5}\n", letter,
                       axis.low, axis.high, fmt::join(values, ","), fmt::join(labels, ","),
                       would_overlap ? " xticklabel style={rotate=90, anchor=east}," : "");
}

/// Up to the options that depend on the ranges.
std::string opening_of(const Chart& chart) {
    const auto mode = [](const Axis& axis) { return axis.is_log ? "log" : "normal"; };
    std::size_t letters = 0;
    for (const std::string& label : chart.y.category_labels) letters = std::max(letters, characters(label));
    return fmt::format(
        "% Needs \\usepackage{{pgfplots}}. It takes the width of the line.\n"
        "\\noindent\\begin{{minipage}}{{\\linewidth}}\\raggedright\\footnotesize\n"
        "{}\\par\\smallskip\n\\begin{{tikzpicture}}\n"
        "\\begin{{axis}}[scale only axis, width=\\linewidth-{}pt, height=0.48\\linewidth,\n"
        "  grid=major, grid style={{black!10}}, scaled ticks=false, xlabel near ticks, ylabel near ticks,\n"
        "  xlabel={{{}}}, xmode={}, ylabel={{{}}}, ymode={},\n",
        latex_paragraph(chart.title), std::max<std::size_t>(70, 30 + 5 * letters), latex_text(chart.x.label),
        mode(chart.x), latex_text(chart.y.label), mode(chart.y));
}

/// Running text, so that the legend wraps to any width.
std::string legend_entry(const LegendEntry& entry) {
    const Axis unit{"", ""};
    std::string key;
    for (const Mark& mark : entry.key) {
        key += fmt::format("\\path[draw, {}] plot coordinates {{({})}}; ", options_of(mark),
                           fmt::join(points_of(mark, unit, unit, 1), ") ("));
    }
    if (!key.empty()) key = fmt::format("\\tikz[x=0.5cm, y=0.2cm, baseline=0.2ex]{{{}}}~", key);
    if (characters(entry.label) < kLettersInLine)
        return fmt::format("\\mbox{{{}{}}}\\quad\n", key, latex_text(entry.label));
    return fmt::format("\\par {}{}\\par\n", key, latex_paragraph(entry.label));
}

std::string closing_of(const Chart& chart) {
    std::string text;
    for (const std::string& remark : chart.remarks) text += "\\par " + latex_paragraph(remark) + "\n";
    if (const std::size_t stride = stride_of(chart); stride > 1)
        text += fmt::format("\\par Only one point in every {} is drawn.\n", stride);
    return text + "\\end{minipage}\n";
}

}  // namespace

std::string Chart::as_pgfplots() const {
    const std::size_t stride = stride_of(*this);
    std::string text = opening_of(*this) + axis_options('x', x) + axis_options('y', y) + "]\n";
    for (const Mark& mark : marks) {
        const auto [before, between, after] = command_of(mark);
        const Lines points = points_of(mark, x, y, stride);
        if (!points.empty()) text += fmt::format("{}{}{}", before, fmt::join(points, between), after);
    }
    text += kEndOfAxis;
    for (const LegendEntry& entry : legend) text += legend_entry(entry);
    return text + closing_of(*this);
}

Json pgfplots_pieces(const Chart& chart) {
    Json pieces{{"opening", opening_of(chart)}, {"stride", stride_of(chart)}, {"endOfAxis", kEndOfAxis},
                {"closing", closing_of(chart)}, {"commands", Json::array()},  {"legend", Json::array()}};
    for (const Mark& mark : chart.marks) {
        const auto [before, between, after] = command_of(mark);
        pieces["commands"].push_back(Lines{before, between, after});
    }
    for (const LegendEntry& entry : chart.legend) pieces["legend"].push_back(legend_entry(entry));
    // A tick's label is looked up whole, or else character by character.
    Json& texts = pieces["texts"] = Json::object();
    for (const std::string& label : chart.x.category_labels) texts[label] = latex_text(label);
    for (const std::string& character : split_characters(kTickCharacters)) {
        if (character.size() > 1) texts[character] = latex_text(character);
    }
    return pieces;
}

}  // namespace hearsay
