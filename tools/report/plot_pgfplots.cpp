#include <algorithm>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "tools/report/plot.hpp"
#include "tools/scenario/text.hpp"

namespace hearsay {
namespace {

constexpr std::size_t kMaxSamplesForTex = 2400;  // per plot, since TeX's memory is fixed
constexpr std::size_t kLettersInLine = 44;

std::size_t stride_of(const Plot& plot) {
    std::size_t samples = 0;
    for (const Series& series : plot.series) samples += series.samples.size();
    return samples / kMaxSamplesForTex + 1;
}

std::vector<Series::Sample> thinned(const Series& series, std::size_t stride) {
    std::vector<Series::Sample> kept;
    for (std::size_t at = 0; at < series.samples.size(); ++at) {
        if (at % stride == 0 || at + 1 == series.samples.size()) kept.push_back(series.samples[at]);
    }
    return kept;
}

/// TeX's lengths overflow far outside the frame.
std::string coordinate(const Plot& plot, double x, double y) {
    return fmt::format("({:.9g},{:.9g}) ", plot.x.clamped(x), plot.y.clamped(y));
}

std::string pen_of(const Series& series) {
    constexpr std::array<const char*, 5> kDashes{"solid", "dashed", "dashdotted", "densely dashed", "dotted"};
    return fmt::format("hearsay{}, {}{}", series.style.colour, kDashes.at(series.style.dash),
                       series.role == Series::Role::mean ? ", thick" : "");
}

std::string marker_of(const Series& series) {
    constexpr std::array<const char*, kMarkers> kMarks{"*", "square", "triangle*", "diamond", "pentagon*"};
    if (series.role != Series::Role::mean) return "mark=none";
    return fmt::format("mark={}, mark size=1.5pt, mark options={{solid}}", kMarks.at(series.style.marker));
}

std::string joined_series(const Series& series, const Plot& plot) {
    const std::vector<Series::Sample> samples = thinned(series, stride_of(plot));
    std::string line;
    std::string above;
    std::string below;
    for (const Series::Sample& sample : samples) {
        line += coordinate(plot, sample.x, sample.y);
        above += coordinate(plot, sample.x, sample.high);
        below.insert(0, coordinate(plot, sample.x, sample.low));
    }
    const std::string band = fmt::format("\\addplot[fill=hearsay{}, draw=none, opacity=0.16] coordinates {{{}{}}};\n",
                                         series.style.colour, above, below);
    return (above == line ? "" : band) + fmt::format("\\addplot[{}, {}, mark repeat={}] coordinates {{{}}};\n",
                                                     pen_of(series), marker_of(series),
                                                     plot.shows_final_values ? 1 : samples.size() / 12 + 1, line);
}

std::string category_sample(Series series, const Series::Sample& sample, const Plot& plot) {
    series.style.colour = sample.colour.value_or(series.style.colour);
    if (series.role == Series::Role::theory) {
        return fmt::format("\\addplot[{}] coordinates {{{}{}}};\n", pen_of(series),
                           coordinate(plot, sample.x - 0.35, sample.y), coordinate(plot, sample.x + 0.35, sample.y));
    }
    return fmt::format("\\addplot[hearsay{}, {}, mark indices={{2}}] coordinates {{{}{}{}}};\n", series.style.colour,
                       marker_of(series), coordinate(plot, sample.x, sample.low), coordinate(plot, sample.x, sample.y),
                       coordinate(plot, sample.x, sample.high));
}

std::string pgf_series(const Series& series, const Plot& plot) {
    std::string text = plot.x.categories.empty() ? joined_series(series, plot) : "";
    const Series bare{"", "", series.style, series.role};
    for (const Series::Sample& sample : thinned(series, stride_of(plot))) {
        if (!plot.x.categories.empty()) text += category_sample(bare, sample, plot);
        if (plot.shows_final_values && !sample.remark.empty())
            text += fmt::format("\\node[right] at (axis cs:{:.9g},{:.9g}) {{*}};\n", plot.x.clamped(sample.x),
                                std::clamp(sample.y, plot.y.low, plot.y.high));
    }
    return text;
}

std::string axis_options(char letter, const Axis& axis) {
    Numbers values;
    Lines labels;
    std::size_t letters = 0;
    for (const auto& [value, text] : axis.ticks(letter == 'x' && !axis.unit.empty() ? 4 : 6)) {
        values.push_back(value);
        labels.push_back("{" + latex_text(text) + "}");
        letters = std::max(letters, characters(text));
    }
    const bool would_overlap = letter == 'x' && letters * labels.size() > kLettersInLine;
    return fmt::format(
        "  {0}label={{{1}}}, {0}mode={2}, {0}min={3:.9g}, {0}max={4:.9g},\n"
        "  {0}tick={{{5:.9g}}}, {0}ticklabels={{{6}}},{7}\n",
        letter, latex_text(axis.label), axis.is_log ? "log" : "normal", axis.low, axis.high, fmt::join(values, ","),
        fmt::join(labels, ","), would_overlap ? " xticklabel style={rotate=90, anchor=east}," : "");
}

/// Running text, so that it wraps to any width.
std::string legend_and_remarks(const Plot& plot) {
    std::string text = plot.legend_title.empty() ? "" : latex_text(plot.legend_title) + "\\par\n";
    for (const Series& series : plot.legend_entries()) {
        const char* box = characters(series.label) < kLettersInLine ? "\\mbox" : "";
        text += fmt::format(
            "{}{{\\tikz[baseline=-0.6ex]{{\\draw[{}] (0,0) -- (0.5,0); \\draw[hearsay{}] plot[{}] coordinates "
            "{{(0.25,0)}};}}~{}}}\\quad\n",
            box, pen_of(series), series.style.colour, marker_of(series), latex_text(series.label));
    }
    for (const std::string& remark : plot.remarks) text += "\\par " + latex_text(remark) + "\n";
    if (const std::size_t stride = stride_of(plot); stride > 1)
        text += fmt::format("\\par One point in {} is drawn.\n", stride);
    return text;
}

}  // namespace

std::string Plot::as_pgfplots() const {
    std::string text =
        "% Needs \\usepackage{pgfplots}. It takes the width of the line.\n"
        "\\noindent\\begin{minipage}{\\linewidth}\\raggedright\\footnotesize\n";
    for (std::size_t at = 0; at < kColours.size(); ++at)
        text += fmt::format("\\definecolor{{hearsay{}}}{{HTML}}{{{}}}%\n", at, kColours.at(at));
    text += fmt::format(
        "{}\\par\\smallskip\n\\begin{{tikzpicture}}\n\\begin{{axis}}[scale only axis, width=\\linewidth-70pt, "
        "height=0.48\\linewidth,\n  grid=major, grid style={{black!10}}, scaled ticks=false, xlabel near ticks, ylabel "
        "near ticks,\n{}{}]\n",
        latex_text(title), axis_options('x', x), axis_options('y', y));
    if (target && *target >= y.low && *target <= y.high) {
        text += fmt::format("\\addplot[gray, dashed] coordinates {{{}{}}} node[above left] {{target}};\n",
                            coordinate(*this, x.low, *target), coordinate(*this, x.high, *target));
    }
    for (const Series& line : series) text += pgf_series(line, *this);
    return text + "\\end{axis}\n\\end{tikzpicture}\\par\\scriptsize\n" + legend_and_remarks(*this) +
           "\\end{minipage}\n";
}

}  // namespace hearsay
