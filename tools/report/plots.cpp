#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "tools/report/legend.hpp"
#include "tools/report/quantities.hpp"
#include "tools/report/report.hpp"
#include "tools/report/tables.hpp"
#include "tools/scenario/text.hpp"
#include "tools/statistics/study_summary.hpp"

namespace hearsay {
namespace {

constexpr std::size_t kMaxSeries = 24;
constexpr std::size_t kMaxSamples = 400;
constexpr std::size_t kMaxFits = 4;
constexpr std::size_t kMaxPanels = 12;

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
    const std::string name = theory ? fmt::format("slope {:.3g} in theory, {:.3g} fitted", slope, fitted)
                                    : fmt::format("slope {:.3g} fitted", fitted);
    const Series::Sample first{start, end.y * std::pow(start / end.x, slope)};
    return {name, name, {curve.style.colour, 0, 1}, Series::Role::theory, {first, {end.x, end.y}}};
}

bool have_same_samples(const Series& a, const Series& b) {
    return std::ranges::equal(a.samples, b.samples, [](const Series::Sample& p, const Series::Sample& q) {
        return p.x == q.x && std::abs(p.y - q.y) <= 1e-9 * std::abs(p.y);
    });
}

Json value_at(const Point& point, const std::string& key) {
    return key == "variant" ? Json(point.variant) : point.parameters.value(key, Json());
}

/// Fills one plot with the curves or the final values of some of a study's points.
class PlotMaker {
public:
    PlotMaker(const StudySummary& summary, const Json& choice, const Legend& legend)
        : summary_(summary), legend_(legend), metrics_(plotted_metrics(choice)) {
        const std::string log = choice["log"];
        plot_.x = make_axis(choice, "x", choice["x"], log.starts_with('x'));
        plot_.y = make_axis(choice, "y", name_among(metrics_[0], {}), log.ends_with('y'));
        plot_.title = choice.value("title", fmt::format("{} against {}", plot_.y.label, plot_.x.label));
        plot_.shows_final_values = shows_final_values(choice, summary.manifest.study["sweep"]);
        plot_.legend_title = legend.title();
        if (choice.contains("target")) plot_.target = choice["target"].get<double>();
    }

    Plot make(std::vector<std::size_t> points) {
        std::size_t without_curves = 0;
        if (plot_.shows_final_values) {
            choose_scale_of_x();
            for (const std::string& metric : metrics_) add_final_values(points, metric);
        } else {
            without_curves = std::erase_if(points, [](std::size_t point) { return point >= kPointsInDetail; });
            for (const std::size_t point : points) add_curves_of(point);
        }
        std::erase_if(plot_.series, [](const Series& series) { return series.samples.empty(); });
        if (without_curves > 0) {
            plot_.remarks.push_back(
                fmt::format("Curves are kept for a study's first {} points, so {} of this plot's are left out; "
                            "metrics.csv has all.",
                            kPointsInDetail, without_curves));
        }
        if (plot_.series.size() > kMaxSeries) {
            plot_.remarks.push_back(
                fmt::format("Only the first {} curves are drawn; metrics.csv has all.", kMaxSeries));
            plot_.series.resize(kMaxSeries);
        }
        for (const std::string& caution : common_cautions_)
            plot_.remarks.push_back(fmt::format("Every finished run {}.", caution));
        return std::move(plot_);
    }

private:
    [[nodiscard]] Axis make_axis(const Json& choice, const std::string& letter, const std::string& name,
                                 bool is_log) const {
        Axis axis{name, choice.value(letter + "_label", legend_.key_label(name)), unit_of(name), is_log};
        if (choice.contains(letter + "_limits")) axis.limits = choice[letter + "_limits"].get<Numbers>();
        return axis;
    }

    void add_remark(const std::string& remark) {
        constexpr std::size_t kMaxRemarks = 12;
        if (std::ranges::count(plot_.remarks, remark) > 0) return;
        if (plot_.remarks.size() < kMaxRemarks) return plot_.remarks.push_back(remark);
        plot_.remarks.resize(kMaxRemarks);
        plot_.remarks.emplace_back("More runs failed or are not drawn: see the table of final values.");
    }

    /// Returns whether it can be drawn.
    bool add_sample(Series& series, double x, const Average& y, const std::string& metric, const std::string& remark) {
        const double value = y.value(metric);
        if (!std::isfinite(x) || !std::isfinite(value)) return false;
        if (plot_.y.is_log && value <= 0 && x > 0)
            add_remark("Values of 0 or less cannot be drawn on the logarithmic axis.");
        if ((plot_.x.is_log && x <= 0) || (plot_.y.is_log && value <= 0)) return false;
        const auto [low, high] = y.interval(metric);
        const bool has_band = std::isfinite(low) && std::isfinite(high);
        series.samples.push_back({x, value, has_band ? low : value, has_band ? high : value, remark});
        return true;
    }

    [[nodiscard]] Series series_of(const Point& point, const std::string& metric) const {
        return {legend_.name(point, metric), legend_.label(point, metric), legend_.style(point, metric)};
    }

    static Series with_suffix(Series series, const std::string& suffix) {
        series.name += suffix;
        series.label += suffix;
        return series;
    }

    Series trace_curve(Series series, const Curves& curves, const std::string& metric, const std::string& remark) {
        const std::span<const Average> x = curves[plot_.x.name];
        const std::span<const Average> y = curves[metric];
        const std::size_t rows = std::min(x.size(), y.size());
        const std::size_t stride = rows / kMaxSamples + 1;
        if (stride > 1 && series.role == Series::Role::mean)
            add_remark(fmt::format("At most {} points of a curve are drawn; metrics.csv has all.", kMaxSamples));
        for (std::size_t row = 0; row < rows; ++row) {
            const bool is_drawn = row % stride == 0 || row + 1 == rows || (plot_.x.is_log && row < stride);
            if (is_drawn && y[row].count == curves.runs())
                add_sample(series, x[row].value(plot_.x.name), y[row], metric, remark);
        }
        return series;
    }

    void add_slope(const Series& curve, const PointSummary& runs, const std::string& metric) {
        const auto* bounded = std::get_if<std::string>(runs.analysis.find("theory_metric"));
        const bool has_theory = bounded != nullptr && *bounded == metric;
        const bool shows_slopes = plot_.x.is_log && plot_.y.is_log && plot_.x.name == "rounds";
        if (!shows_slopes || curve.samples.size() <= 3 || (!has_theory && summary_.points.size() > kMaxFits)) return;
        Series line =
            slope_line(curve, has_theory ? std::optional(runs.analysis.number("theory_slope")) : std::nullopt);
        if (std::isfinite(line.samples[0].y) && line.samples[0].y > 0) plot_.series.push_back(std::move(line));
    }

    void add_curves_of(std::size_t point) {
        const PointSummary& runs = summary_.points[point];
        const std::string label = label_of(summary_, point);
        const std::string remark = runs.remark(true, common_cautions_);
        if (!remark.empty()) add_remark(fmt::format("{}: {}.", label, remark));
        if (runs.curves.are_cut_short()) add_remark(label + ": the mean curve ends where the first of its runs does.");
        if (runs.present - runs.finished > runs.failed_curves.size())
            add_remark(fmt::format("{}: only {} of the failed runs are drawn.", label, runs.failed_curves.size()));
        const std::string mark = runs.ok < runs.repeats ? fmt::format(" ({} of {} ok)", runs.ok, runs.repeats) : "";
        for (const std::string& metric : metrics_) {
            Series series = series_of(summary_.manifest.points[point], metric);
            if (summary_.manifest.points[point].label().empty() && metrics_.size() == 1)
                series.name = series.label = label;
            Series curve = trace_curve(with_suffix(series, mark), runs.curves, metric, remark);
            for (Series::Sample& sample : curve.samples) sample.has_blown_up = runs.problems.contains("blew up");
            if (curve.samples.empty() && runs.finished > 0)
                add_remark(fmt::format("{} has no {} to draw against {}.", label, metric, plot_.x.name));
            plot_.series.push_back(curve);
            if (!runs.problems.contains("blew up")) add_slope(curve, runs, metric);

            series.role = Series::Role::failed;
            series.style.dash = Style::kDotted;
            for (const Curves& failed : runs.failed_curves) {
                plot_.series.push_back(
                    trace_curve(with_suffix(series, " (a failed run)"), failed, metric, "a failed run"));
                for (Series::Sample& sample : plot_.series.back().samples) sample.has_blown_up = true;
            }
        }
    }

    /// The axis is numeric if all swept values are numbers or quantities, and categorical otherwise.
    void choose_scale_of_x() {
        has_categories_ = plot_.x.name == "variant";
        for (const Json& value : summary_.manifest.study["sweep"].value(plot_.x.name, Json::array())) {
            const std::optional<Quantity> quantity = quantity_of(value);
            has_categories_ |= !quantity;
            if (quantity && !quantity->unit.empty()) plot_.x.unit = quantity->unit;
        }
        plot_.x.is_log &= !has_categories_;
    }

    double place_of(std::size_t point) {
        Axis& x = plot_.x;
        const Json value = value_at(summary_.manifest.points[point], x.name);
        if (!has_categories_)
            return value.is_null() ? summary_.points[point].final(x.name).value(x.name) : quantity_of(value)->amount;
        const bool is_unnamed_variant = value.is_string() && value.get<std::string>().empty();
        const std::string text = is_unnamed_variant ? legend_.variant_label("") : value_text(value);
        const auto category = std::ranges::find(x.categories, text) - x.categories.begin();
        if (category == std::ssize(x.categories)) {
            x.categories.push_back(text);
            x.category_labels.push_back(x.name == "variant" ? legend_.variant_label(value) : text);
        }
        return static_cast<double>(category);
    }

    void add_final_value(Series& line, std::size_t point, const std::string& metric) {
        const PointSummary& runs = summary_.points[point];
        const Average value = runs.final(metric);
        const bool is_theory = metric.starts_with("analysis.");
        std::string remark = is_theory ? "" : runs.remark(true, common_cautions_);
        const auto add_to_remark = [&](const std::string& words) { remark += (remark.empty() ? "" : "; ") + words; };
        if (!is_theory && value.count < runs.finished)
            add_to_remark(fmt::format("{} of {} have a {}", value.count, runs.repeats, metric));
        const double x = place_of(point);
        if ((runs.finished > 0 || is_theory) && add_sample(line, x, value, metric, remark)) {
            line.samples.back().colour = legend_.colour_on_axis(summary_.manifest.points[point]);
            line.samples.back().has_blown_up = !is_theory && runs.problems.contains("blew up");
        } else {
            add_to_remark(fmt::format("its {} is not drawn", name_among(metric, {})));
        }
        if (!remark.empty()) add_remark(fmt::format("* {}: {}.", label_of(summary_, point), remark));
    }

    void add_final_values(const std::vector<std::size_t>& points, const std::string& metric) {
        const bool is_theory = metric.starts_with("analysis.") && metrics_.size() > 1;
        const bool x_is_metric = value_at(summary_.manifest.points[0], plot_.x.name).is_null();
        std::vector<Series> lines;
        for (const std::size_t point : points) {
            Point owner = summary_.manifest.points[point];
            if (x_is_metric) owner.parameters = Json::object();  // a variant's whole sweep is one line
            auto line = std::ranges::find(lines, legend_.name(owner, metric), &Series::name);
            if (line == lines.end() && lines.size() > kMaxSeries) continue;  // `make` adds a remark
            if (line == lines.end()) line = lines.insert(line, series_of(owner, metric));
            if (is_theory) line->role = Series::Role::theory;
            add_final_value(*line, point, metric);
        }
        // A bound that is the same for all variants is drawn once.
        if (is_theory && lines.size() > 1 && std::ranges::all_of(lines, std::bind_front(have_same_samples, lines[0]))) {
            lines.resize(1);
            lines[0].name = name_among(metric, metrics_);
            lines[0].label = legend_.key_label(metric);
            lines[0].style.colour = kNeutralColour;
        }
        for (Series& line : lines) {
            std::ranges::stable_sort(line.samples, {}, &Series::Sample::x);
            plot_.series.push_back(std::move(line));
        }
    }

    const StudySummary& summary_;
    const Legend& legend_;
    Lines metrics_;
    std::set<std::string> common_cautions_ = summary_.common_cautions();  ///< listed once, not for each point
    Plot plot_;
    bool has_categories_ = false;
};

/// Runs that blow up would flatten the others, so they count only if there are no others.
void fit_axes(std::vector<Plot>& panels) {
    Numbers xs;
    Numbers ys;
    Numbers blown_up;
    for (const Plot& plot : panels) {
        for (const Series& series : plot.series) {
            for (const Series::Sample& sample : series.samples) {
                xs.push_back(sample.x);
                if (plot.x.limits && (sample.x < plot.x.limits->front() || sample.x > plot.x.limits->back())) continue;
                // On a logarithmic axis, a band that nears 0 would take all the room.
                const double low = plot.y.is_log ? std::max(sample.low, sample.y / 2) : sample.low;
                for (const double value : {low, sample.high}) (sample.has_blown_up ? blown_up : ys).push_back(value);
            }
        }
    }
    if (ys.empty()) ys = blown_up;
    for (Plot& plot : panels) {
        if (plot.target && (*plot.target > 0 || !plot.y.is_log)) ys.push_back(*plot.target);
        plot.x.fit(xs);
        plot.y.fit(ys);
    }
}

void remark_on_what_is_outside(Plot& plot) {
    const auto is_outside = [&](const Series::Sample& sample) {
        return sample.x < plot.x.low || sample.x > plot.x.high || sample.y < plot.y.low || sample.y > plot.y.high;
    };
    for (const Series& series : plot.series) {
        const bool is_lost = plot.shows_final_values ? std::ranges::any_of(series.samples, is_outside)
                                                     : std::ranges::all_of(series.samples, is_outside);
        if (is_lost) plot.remarks.push_back(series.label + ": some values lie outside the axes.");
    }
}

}  // namespace

std::vector<Plot> make_plots(const StudySummary& summary, const Json& choice, std::size_t number) {
    const std::string key = choice.value("panels", "");
    std::vector<Json> values;
    std::vector<std::vector<std::size_t>> points;
    for (std::size_t at = 0; at < summary.points.size(); ++at) {
        if (!is_plotted(choice, summary.manifest.points[at])) continue;
        const Json value = value_at(summary.manifest.points[at], key);
        const std::size_t panel = std::ranges::find(values, value) - values.begin();
        if (panel == values.size() && panel <= kMaxPanels) {
            values.push_back(value);
            points.emplace_back();
        }
        if (panel < points.size()) points[panel].push_back(at);
    }

    const Legend legend(summary, choice);
    std::vector<Plot> panels;
    for (std::size_t panel = 0; panel < std::min(values.size(), kMaxPanels); ++panel) {
        Plot& plot = panels.emplace_back(PlotMaker(summary, choice, legend).make(points[panel]));
        plot.name = fmt::format("{}-{}-{}", number, slug(plot.y.name), slug(plot.x.name));
        if (key.empty()) continue;
        plot.name += fmt::format("-{}", panel + 1);
        plot.title += ": " + (key == "variant" ? legend.variant_label(values[panel])
                                               : legend.key_label(key) + " = " + value_text(values[panel]));
        if (values.size() > kMaxPanels)
            plot.remarks.push_back(fmt::format("Only the first {} panels are drawn.", kMaxPanels));
    }
    fit_axes(panels);
    std::ranges::for_each(panels, remark_on_what_is_outside);
    return panels;
}

std::vector<Json> against_other_costs(const StudySummary& summary, const Json& choice) {
    std::vector<Json> others;
    if (shows_final_values(choice, summary.manifest.study["sweep"])) return others;
    for (const std::string cost : {"rounds", "bits", "seconds", "epsilon", "joules", "channel_uses"}) {
        const auto has_curve = [&](const PointSummary& point) { return !point.curves[cost].empty(); };
        if (cost == "rounds" && is_caching(summary)) continue;  // they are its channel uses
        if (choice["x"] == cost || choice["y"] == cost || std::ranges::none_of(summary.points, has_curve)) continue;
        Json& other = others.emplace_back(choice);
        other["x"] = cost;
        for (const char* key : {"x_label", "x_limits", "title"}) other.erase(key);
    }
    return others;
}

}  // namespace hearsay
