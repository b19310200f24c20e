#include "tools/report/plots.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "sim/config/units.hpp"
#include "tools/report/tables.hpp"
#include "tools/study/catalog.hpp"
#include "tools/study/crossings.hpp"
#include "tools/study/text.hpp"

namespace hearsay {
namespace {

constexpr std::size_t kMostSeries = 24;
constexpr std::size_t kMostSamples = 400;
constexpr std::size_t kMostFits = 4;

std::string plain_name(const std::string& metric) {
    return metric.starts_with("analysis.") ? metric.substr(metric.find('.') + 1) : metric;
}

/// A swept value as a number: itself, a fraction, or a quantity in seconds, bits a second or bytes.
std::optional<double> amount_of(const Json& value) {
    if (!value.is_string()) return value.is_number() ? std::optional(value.get<double>()) : std::nullopt;
    const std::string text = value;
    if (const auto time = parse_time(text)) return time->seconds();
    for (const auto parse : {parse_number, parse_rate, parse_size}) {
        if (const auto amount = parse(text)) return amount;
    }
    return std::nullopt;
}

void add_remark(Plot& plot, const std::string& remark) {
    constexpr std::size_t kMostRemarks = 12;
    if (std::ranges::count(plot.remarks, remark) > 0) return;
    if (plot.remarks.size() < kMostRemarks) return plot.remarks.push_back(remark);
    plot.remarks.resize(kMostRemarks);
    plot.remarks.emplace_back("More runs failed or are not drawn: see the table of final values.");
}

void add_sample(Series& series, Plot& plot, double x, const Average& y, const std::string& metric, std::string remark) {
    const double value = y.value(metric);
    if (!std::isfinite(x) || !std::isfinite(value)) return;
    if (plot.log_y && value <= 0 && x > 0)
        add_remark(plot, "Values of 0 or less cannot be drawn on the logarithmic axis.");
    if ((plot.log_x && x <= 0) || (plot.log_y && value <= 0)) return;
    const auto [low, high] = y.interval(metric);
    series.samples.push_back({x, value, low, high, std::move(remark)});
}

Series trace_curve(Series series, Plot& plot, const Curves& curves, const std::string& metric,
                   const std::string& remark) {
    const std::span<const Average> x = curves[plot.x_label];
    const std::span<const Average> y = curves[metric];
    const std::size_t rows = std::min(x.size(), y.size());
    const std::size_t stride = rows / kMostSamples + 1;
    if (stride > 1 && series.role == Series::Role::mean)
        add_remark(plot, fmt::format("At most {} points of a curve are drawn; metrics.csv has all.", kMostSamples));
    for (std::size_t row = 0; row < rows; ++row) {
        const bool is_drawn = row % stride == 0 || row + 1 == rows || (plot.log_x && row < stride);
        if (is_drawn && y[row].count == curves.runs())
            add_sample(series, plot, x[row].value(plot.x_label), y[row], metric, remark);
    }
    return series;
}

/// A line through the curve's end, with the theorem's slope or else the one fitted over the last decade.
Series slope_line(const Series& curve, std::optional<double> theory) {
    const Series::Sample end = curve.samples.back();
    Average x;
    Average y;
    Average product;
    for (const Series::Sample& sample : curve.samples) {
        if (sample.x < end.x / 10) continue;
        x.add(std::log(sample.x));
        y.add(std::log(sample.y));
        product.add(std::log(sample.x) * std::log(sample.y));
    }
    const double fitted = (product.mean - x.mean * y.mean) * static_cast<double>(x.count) / x.squares;
    const double start = std::max(curve.samples.front().x, end.x / (theory ? 100 : 10));
    const double slope = theory.value_or(fitted);
    return {theory ? fmt::format("slope {:.3g} in theory, {:.3g} fitted", slope, fitted)
                   : fmt::format("slope {:.3g} fitted", fitted),
            curve.style,
            Series::Role::theory,
            {{start, end.y * std::pow(start / end.x, slope)}, {end.x, end.y}}};
}

void add_curves_of(Plot& plot, const Digest& digest, std::size_t point, const Lines& metrics) {
    const PointDigest& runs = digest.points[point];
    const std::string label = label_of(digest, point);
    const std::string remark = runs.remark();
    if (!remark.empty()) add_remark(plot, fmt::format("{}: {}.", label, remark));
    if (runs.curves.are_cut_short())
        add_remark(plot, label + ": the mean curve ends where the first of its runs does.");
    if (runs.present - runs.finished > runs.failed_curves.size())
        add_remark(plot, fmt::format("{}: only {} of the failed runs are drawn.", label, runs.failed_curves.size()));
    const std::string mark = runs.ok < runs.repeats ? fmt::format(" ({} of {} ok)", runs.ok, runs.repeats) : "";
    for (std::size_t at = 0; at < metrics.size(); ++at) {
        const std::string& metric = metrics[at];
        const std::string name = label + (metrics.size() > 1 ? ": " + plain_name(metric) : "");
        const std::size_t style = point * metrics.size() + at;
        const Series curve = trace_curve({name + mark, style}, plot, runs.curves, metric, remark);
        if (curve.samples.empty() && runs.finished > 0)
            add_remark(plot, fmt::format("{} has no {} to draw against {}.", label, metric, plot.x_label));
        plot.series.push_back(curve);
        const auto* bounded = std::get_if<std::string>(runs.analysis.find("theory_metric"));
        const bool has_theory = bounded != nullptr && *bounded == metric;
        if ((has_theory || digest.points.size() <= kMostFits) && plot.log_x && plot.log_y && plot.x_label == "rounds" &&
            curve.samples.size() > 3) {
            plot.series.push_back(
                slope_line(curve, has_theory ? std::optional(runs.analysis.number("theory_slope")) : std::nullopt));
        }
        for (const Curves& failed : runs.failed_curves)
            plot.series.push_back(trace_curve({name + " (a failed run)", style, Series::Role::failed}, plot, failed,
                                              metric, "a failed run"));
    }
}

/// A point's place on the x axis, and the label of the series that it belongs to.
std::pair<double, std::string> place_point(Plot& plot, const Digest& digest, std::size_t at, bool is_numeric) {
    Point rest = digest.manifest.points[at];
    const std::string& x = plot.x_label;
    if (x != "variant" && !rest.parameters.contains(x)) return {digest.points[at].final(x).value(x), rest.variant};
    const Json value = x == "variant" ? Json(rest.variant.empty() ? digest.manifest.study["name"].get<std::string>()
                                                                  : std::exchange(rest.variant, ""))
                                      : rest.parameters[x];
    rest.parameters.erase(x);
    if (is_numeric) return {amount_of(value).value_or(NAN), rest.label()};
    const auto category = std::ranges::find(plot.categories, value_text(value)) - plot.categories.begin();
    if (category == std::ssize(plot.categories)) plot.categories.push_back(value_text(value));
    return {static_cast<double>(category), rest.label()};
}

bool have_same_samples(const Series& a, const Series& b) {
    return std::ranges::equal(a.samples, b.samples, [](const Series::Sample& p, const Series::Sample& q) {
        return p.x == q.x && std::abs(p.y - q.y) <= 1e-9 * std::abs(p.y);
    });
}

void add_final_value(Series& line, Plot& plot, const Digest& digest, std::size_t point, double x,
                     const std::string& metric) {
    const PointDigest& runs = digest.points[point];
    const Average value = runs.final(metric);
    const bool is_theory = metric.starts_with("analysis.");
    std::string remark = is_theory ? "" : runs.remark();
    if (!is_theory && value.count < runs.finished)
        remark += fmt::format("{}{} of {} have a {}", remark.empty() ? "" : "; ", value.count, runs.repeats, metric);
    const std::size_t drawn = line.samples.size();
    line.marks_remarks = true;
    if (runs.finished > 0 || is_theory) add_sample(line, plot, x, value, metric, remark);
    if (line.samples.size() == drawn)
        remark += fmt::format("{}its {} is not drawn", remark.empty() ? "" : "; ", plain_name(metric));
    if (!remark.empty()) add_remark(plot, fmt::format("* {}: {}.", label_of(digest, point), remark));
}

void add_final_values(Plot& plot, const Digest& digest, const std::vector<std::size_t>& points, const Lines& metrics) {
    const Json values = digest.manifest.study["sweep"].value(plot.x_label, Json::array());
    const bool is_numeric =
        plot.x_label != "variant" &&
        std::all_of(values.begin(), values.end(), [](const Json& value) { return amount_of(value).has_value(); });
    plot.log_x &= is_numeric;
    for (const std::string& metric : metrics) {
        const bool is_theory = metric.starts_with("analysis.") && metrics.size() > 1;
        std::vector<Series> lines;
        for (const std::size_t point : points) {
            const auto [x, label] = place_point(plot, digest, point, is_numeric);
            const std::string name = label.empty()        ? name_among(metric, metrics)
                                     : metrics.size() > 1 ? label + ": " + name_among(metric, metrics)
                                                          : label;
            const auto found = std::ranges::find(lines, name, &Series::name);
            if (found == lines.end() && lines.size() > kMostSeries) continue;  // make_plot says so
            Series& line = found != lines.end()
                               ? *found
                               : lines.emplace_back(
                                     Series{name, lines.size(), is_theory ? Series::Role::theory : Series::Role::mean});
            add_final_value(line, plot, digest, point, x, metric);
        }
        // A bound that is the same for all variants is drawn once.
        if (is_theory && lines.size() > 1 && std::ranges::all_of(lines, std::bind_front(have_same_samples, lines[0]))) {
            lines.resize(1);
            lines[0].name = name_among(metric, metrics);
        }
        for (Series& line : lines) {
            std::ranges::stable_sort(line.samples, {}, &Series::Sample::x);
            if (!is_theory || lines.size() == 1)
                line.style = is_theory && metric == metrics.back() ? kColours.size() - 1 : plot.series.size();
            plot.series.push_back(std::move(line));
        }
    }
}

Json learning_plots(const Digest& digest, const std::string& swept) {
    Json plots = Json::array();
    const auto add = [&](const std::string& y, const std::string& x, const char* log) {
        if (has_metric(digest, y) && (x == swept || has_metric(digest, x)))
            plots.push_back({{"y", y}, {"x", x}, {"log", log}});
    };
    const std::string first = has_metric(digest, "error") ? "error" : has_metric(digest, "loss") ? "loss" : "variance";
    if (!swept.empty()) add(first, swept, "none");
    if (digest.points.size() > kPointsInDetail) return plots;
    const bool has_slope = std::ranges::any_of(
        digest.points, [](const PointDigest& point) { return point.analysis.find("theory_slope") != nullptr; });
    add(first, "rounds", has_slope && first == "error" ? "xy" : "y");
    add("accuracy", "rounds", "none");
    for (const std::string& metric : digest.manifest.own_metrics()) add(metric, "rounds", "none");
    for (const char* cost : {"bits", "seconds", "joules", "epsilon"}) add(first, cost, "y");
    if (first != "variance" &&
        std::ranges::any_of(digest.points, [](const PointDigest& point) { return point.final("variance").mean > 0; }))
        add("variance", "rounds", "y");
    return plots;
}

}  // namespace

Json chosen_plots(const Digest& digest) {
    const Json& study = digest.manifest.study;
    if (study.contains("plots")) return study["plots"];
    const std::string swept = study["sweep"].empty() ? "" : study["sweep"].begin().key();
    if (!is_caching(digest)) return learning_plots(digest, swept);
    if (!has_metric(digest, "rate")) {
        return Json::array({{{"y", {"load", "analysis.load", "analysis.cut_set_load"}},
                             {"x", swept.empty() ? "variant" : swept},
                             {"log", "none"},
                             {"title", "Load, in files"}}});
    }
    Lines rates{"rate", "analysis.achievable_rate"};
    if (has_metric(digest, "analysis.upper_bound")) rates.emplace_back("analysis.upper_bound");
    return Json::array({{{"y", rates},
                         {"x", swept.empty() ? "variant" : swept},
                         {"log", "none"},
                         {"title", "File symbols per channel use"}},
                        {{"y", "progress"}, {"x", "channel_uses"}, {"log", "none"}}});
}

Plot make_plot(const Digest& digest, const Json& choice, std::size_t number) {
    const Lines metrics = plotted_metrics(choice);
    const std::string x = choice["x"];
    const std::string y = plain_name(metrics[0]);
    const std::string log = choice["log"];
    Plot plot{fmt::format("{}-{}-{}", number, slug(y), slug(x)),
              choice.value("title", fmt::format("{} against {}", y, x)),
              x,
              y,
              log.starts_with('x'),
              log.ends_with('y')};

    std::vector<std::size_t> points;
    for (std::size_t at = 0; at < digest.points.size(); ++at) {
        if (is_plotted(choice, digest.manifest.points[at])) points.push_back(at);
    }
    std::size_t without_curves = 0;
    if (shows_final_values(choice, digest.manifest.study["sweep"])) {
        add_final_values(plot, digest, points, metrics);
    } else {
        without_curves = std::erase_if(points, [](std::size_t point) { return point >= kPointsInDetail; });
        for (const std::size_t point : points) add_curves_of(plot, digest, point, metrics);
    }
    std::erase_if(plot.series, [](const Series& series) { return series.samples.empty(); });
    if (without_curves > 0) {
        plot.remarks.push_back(
            fmt::format("Curves are kept for a study's first {} points, so {} of this plot's are left "
                        "out; metrics.csv has all.",
                        kPointsInDetail, without_curves));
    }
    if (plot.series.size() > kMostSeries) {
        plot.remarks.push_back(fmt::format("Only the first {} curves are drawn; metrics.csv has all.", kMostSeries));
        plot.series.resize(kMostSeries);
    }
    return plot;
}

}  // namespace hearsay
