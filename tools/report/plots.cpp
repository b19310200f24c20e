#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "tools/report/labels.hpp"
#include "tools/report/legend.hpp"
#include "tools/report/report.hpp"
#include "tools/scenario/quantities.hpp"
#include "tools/scenario/text.hpp"

namespace hearsay {
namespace {

constexpr std::size_t kMaxSamples = 400;
constexpr std::ptrdiff_t kMaxFits = 4;

/// A line through the curve's end, with the theorem's slope or else the fitted one.
Series slope_line(const Series& curve, const Slope& fit) {
    const Sample& end = curve.samples.back();
    const bool has_theory = !std::isnan(fit.theory);
    const double start = std::max(curve.samples.front().x, has_theory ? end.x / 100 : fit.from);
    const double slope = has_theory ? fit.theory : fit.value;
    const std::string name = has_theory ? fmt::format("slope {:.3g} in theory, {:.3g} fitted", slope, fit.value)
                                        : fmt::format("slope {:.3g} fitted", slope);
    const Sample first{start, end.y * std::pow(start / end.x, slope)};
    return {name, name, {curve.style.colour, 0, 1}, Series::Role::theory, {{first}, {{end.x, end.y}}}};
}

bool have_same_samples(const Series& a, const Series& b) {
    return std::ranges::equal(a.samples, b.samples, [](const Sample& p, const Sample& q) {
        return p.x == q.x && std::abs(p.y - q.y) <= 1e-9 * std::abs(p.y);
    });
}

/// Fills one plot with the curves or the final values of some of a study's points.
class PlotMaker {
public:
    PlotMaker(const StudySummary& summary, const Json& choice, const Legend& legend)
        : summary_(summary), legend_(legend), metrics_(plotted_metrics(choice)), shows_lists_(shows_lists(choice)) {
        const std::string log = choice["log"];
        plot_.x = make_axis(choice, "x", choice["x"], log.starts_with('x'));
        plot_.y = make_axis(choice, "y", name_among(metrics_[0], {}), log.ends_with('y'));
        plot_.title = choice.value("title", fmt::format("{} against {}", plot_.y.label, plot_.x.label));
        plot_.shows_final_values = shows_final_values(choice, summary.manifest.study["sweep"]);
        if (choice.contains("target")) plot_.target = choice["target"].get<double>();
    }

    Plot make(const PointNumbers& points) {
        if (plot_.shows_final_values) {
            choose_scale_of_x();
            const std::vector<PointNumbers> lines = choose_lines(points);
            for (const std::string& metric : metrics_) add_final_values(lines, metric);
        } else {
            const PointNumbers drawn = points_with_lines(summary_.manifest, points, metrics_.size());
            for (const std::size_t point : drawn) {
                if (shows_lists_) {
                    add_lists_of(point);
                } else {
                    add_curves_of(point);
                }
            }
            remark_on_lines_left_out(drawn.size(), points);
        }
        std::erase_if(plot_.series, [](const Series& series) { return series.samples.empty(); });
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

    /// `all` has a point for each line.
    void remark_on_lines_left_out(std::size_t drawn, const PointNumbers& all) {
        if (drawn == all.size()) return;
        plot_.remarks.push_back(fmt::format(
            "{} of {} curves are drawn, shared evenly among the variants; metrics.csv contains all of them.",
            drawn * metrics_.size(), all.size() * metrics_.size()));
        const auto has_failed = [](const PointSummary& point) { return point.ok < point.repeats; };
        if (std::ranges::any_of(summary_.points, has_failed))
            plot_.remarks.emplace_back(
                "Some runs failed, possibly in curves that are not drawn: see the table of final values.");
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
        series.samples.push_back({{x, value, has_band ? low : value, has_band ? high : value, remark}});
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
            add_remark(
                fmt::format("At most {} points of a curve are drawn; metrics.csv contains all of them.", kMaxSamples));
        for (std::size_t row = 0; row < rows; ++row) {
            const bool is_drawn = row % stride == 0 || row + 1 == rows || (plot_.x.is_log && row < stride);
            if (is_drawn && y[row].count == curves.runs())
                add_sample(series, x[row].value(plot_.x.name), y[row], metric, remark);
        }
        return series;
    }

    /// `owner` is the point, without the key x if that is swept.
    void add_slope(const Series& line, const Point& owner, const std::string& metric) {
        const bool may_be_power_law = plot_.x.name == "rounds" || plot_.shows_final_values;
        if (!plot_.x.is_log || !plot_.y.is_log || !may_be_power_law || line.samples.size() < 2) return;
        const SlopeRequest request{metric, plot_.x.name};
        const auto fit = std::ranges::find_if(summary_.slopes, [&](const Slope& slope) {
            return slope.of == request && slope.point.variant == owner.variant &&
                   slope.point.parameters == owner.parameters;
        });
        if (fit == summary_.slopes.end() || std::isnan(fit->value)) return;
        const bool has_few_fits = std::ranges::count(summary_.slopes, request, &Slope::of) <= kMaxFits;
        if (!has_few_fits && std::isnan(fit->theory)) return;
        Series slope = slope_line(line, *fit);
        if (std::isfinite(slope.samples[0].y) && slope.samples[0].y > 0) plot_.series.push_back(std::move(slope));
    }

    /// Each delivery ends when its users have decoded, so the mean curve goes on to the mean of those ends.
    void extend_to_mean_end(Series& curve, const PointSummary& runs, const std::string& metric,
                            const std::string& remark) {
        const double end = runs.final(plot_.x.name).value(plot_.x.name);
        if (!curve.samples.empty() && end > curve.samples.back().x)
            add_sample(curve, end, runs.final(metric), metric, remark);
    }

    void add_curves_of(std::size_t point) {
        const PointSummary& runs = summary_.points[point];
        const std::string label = label_of(summary_, point);
        const std::string remark = runs.remark(true, common_cautions_);
        if (!remark.empty()) add_remark(fmt::format("{}: {}.", label, remark));
        const bool are_deliveries = is_caching(summary_);
        if (runs.curves.are_cut_short() && !are_deliveries)
            add_remark(label + ": the mean curve ends where its shortest run ends.");
        if (runs.present - runs.finished > runs.failed_curves.size())
            add_remark(fmt::format("{}: only {} of the failed runs are drawn.", label, runs.failed_curves.size()));
        const std::string mark = runs.ok < runs.repeats ? fmt::format(" ({} of {} ok)", runs.ok, runs.repeats) : "";
        for (const std::string& metric : metrics_) {
            Series series = series_of(summary_.manifest.points[point], metric);
            if (summary_.manifest.points[point].label().empty() && metrics_.size() == 1)
                series.name = series.label = label;
            Series curve = trace_curve(with_suffix(series, mark), runs.curves, metric, remark);
            if (are_deliveries) extend_to_mean_end(curve, runs, metric, remark);
            if (curve.samples.empty() && runs.finished > 0)
                add_remark(fmt::format("{} has no {} to draw against {}.", label, metric, plot_.x.name));
            plot_.series.push_back(curve);
            add_slope(curve, summary_.manifest.points[point], metric);

            series.role = Series::Role::failed;
            series.style.dash = Style::kDotted;
            for (const Curves& failed : runs.failed_curves) {
                plot_.series.push_back(
                    trace_curve(with_suffix(series, " (a failed run)"), failed, metric, "a failed run"));
            }
        }
    }

    /// A list, or each row of a matrix, of the point's first run.
    void add_lists_of(std::size_t point) {
        constexpr std::size_t kMaxRows = 12;
        const PointSummary& runs = summary_.points[point];
        const std::string label = label_of(summary_, point);
        if (runs.repeats > 1) add_remark("The values are those of the first repeat.");
        if (const std::string remark = runs.remark(false, common_cautions_); !remark.empty())
            add_remark(fmt::format("{}: {}.", label, remark));
        for (const std::string& metric : metrics_) {
            const Value* value = metric.starts_with("analysis.") ? runs.analysis.find(name_among(metric, {}))
                                                                 : runs.metrics.find(metric);
            const auto* list = std::get_if<Numbers>(value);
            const auto* matrix = std::get_if<Matrix>(value);
            const Matrix rows = matrix != nullptr ? *matrix : list != nullptr ? Matrix{*list} : Matrix();
            if (rows.empty()) add_remark(fmt::format("{} has no list {} to draw.", label, metric));
            if (rows.size() > kMaxRows) add_remark(fmt::format("Only the first {} rows are drawn.", kMaxRows));
            for (std::size_t row = 0; row < std::min(rows.size(), kMaxRows); ++row) {
                Series series = series_of(summary_.manifest.points[point], metric);
                if (matrix != nullptr) {
                    series = with_suffix(series, fmt::format(" [{}]", row));
                    series.style.colour = row % kNeutralColour;
                    series.style.dash = series.style.marker = (&metric - metrics_.data()) % Style::kDotted;
                }
                for (std::size_t at = 0; at < rows[row].size(); ++at)
                    add_sample(series, static_cast<double>(at), {.mean = rows[row][at], .count = 1}, "", "");
                plot_.series.push_back(std::move(series));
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
        if (!is_theory && value.count > 0 && value.count < runs.finished)
            add_to_remark(fmt::format("{} of {} have a {}", value.count, runs.repeats, metric));
        const double x = place_of(point);
        if ((runs.finished > 0 || is_theory) && add_sample(line, x, value, metric, remark)) {
            line.samples.back().colour = legend_.colour_on_axis(summary_.manifest.points[point]);
        } else if (!is_theory || metrics_.size() == 1) {
            // A formula beside the measurements need not apply at every point.
            const bool is_undefined = runs.finished > 0 && value.count == 0;
            add_to_remark(fmt::format("its {} is {}", name_among(metric, {}),
                                      is_undefined ? "infinite or undefined" : "not drawn"));
        }
        if (!remark.empty()) add_remark(fmt::format("* {}: {}.", label_of(summary_, point), remark));
    }

    /// The points of each line that is drawn.
    std::vector<PointNumbers> choose_lines(const PointNumbers& points) {
        std::map<std::string, PointNumbers> by_name;
        PointNumbers firsts;
        const auto line_of = [&](std::size_t point) -> PointNumbers& {
            return by_name[legend_.rest_of(owner_of(point)).label()];
        };
        for (const std::size_t point : points) {
            if (line_of(point).empty()) firsts.push_back(point);
            line_of(point).push_back(point);
        }
        std::vector<PointNumbers> lines;
        for (const std::size_t first : points_with_lines(summary_.manifest, firsts, metrics_.size()))
            lines.push_back(line_of(first));
        remark_on_lines_left_out(lines.size(), firsts);
        return lines;
    }

    /// If x is a metric, a variant's whole sweep is one line.
    [[nodiscard]] Point owner_of(std::size_t point) const {
        Point owner = summary_.manifest.points[point];
        if (value_at(owner, plot_.x.name).is_null()) owner.parameters = Json::object();
        owner.parameters.erase(plot_.x.name);
        return owner;
    }

    void add_final_values(const std::vector<PointNumbers>& points_of_lines, const std::string& metric) {
        const bool is_theory = metric.starts_with("analysis.") && metrics_.size() > 1;
        std::vector<Series> lines;
        for (const PointNumbers& points : points_of_lines) {
            Series& line = lines.emplace_back(series_of(owner_of(points[0]), metric));
            if (is_theory) line.role = Series::Role::theory;
            for (const std::size_t point : points) add_final_value(line, point, metric);
        }
        // A bound that is the same for all variants is drawn once.
        if (is_theory && lines.size() > 1 && std::ranges::all_of(lines, std::bind_front(have_same_samples, lines[0]))) {
            lines.resize(1);
            lines[0].name = name_among(metric, metrics_);
            lines[0].label = legend_.key_label(metric);
            lines[0].style.colour = kNeutralColour;
        }
        for (std::size_t at = 0; at < lines.size(); ++at) {
            std::ranges::stable_sort(lines[at].samples, {}, &Sample::x);
            plot_.series.push_back(lines[at]);
            if (!is_theory) add_slope(lines[at], owner_of(points_of_lines[at][0]), metric);
        }
    }

    const StudySummary& summary_;
    const Legend& legend_;
    Lines metrics_;
    bool shows_lists_;
    std::set<std::string> common_cautions_ = summary_.common_cautions();  ///< listed once, not for each point
    Plot plot_;
    bool has_categories_ = false;
};

void share_axes(std::vector<Plot>& panels) {
    std::vector<const Series*> all;
    for (const Plot& plot : panels) {
        for (const Series& series : plot.series) all.push_back(&series);
    }
    for (Plot& plot : panels) fit_axes(all, plot.target, plot.x, plot.y);
}

void remark_on_what_is_outside(Plot& plot) {
    const auto is_outside = [&](const Sample& sample) { return !plot.x.holds(sample.x) || !plot.y.holds(sample.y); };
    for (const Series& series : plot.series) {
        const bool is_lost = plot.shows_final_values ? std::ranges::any_of(series.samples, is_outside)
                                                     : std::ranges::all_of(series.samples, is_outside);
        if (is_lost) plot.remarks.push_back(series.label + ": some values lie outside the axes.");
    }
}

}  // namespace

std::vector<Chart> make_plots(const StudySummary& summary, const Json& choice, std::size_t number) {
    const std::string key = choice.value("panels", "");
    const Panels panels = panels_of(summary.manifest, choice);
    const Legend legend(summary, choice);
    std::vector<Plot> plots;
    for (const auto& [value, points] : panels.drawn) {
        Plot& plot = plots.emplace_back(PlotMaker(summary, choice, legend).make(points));
        plot.name = fmt::format("{}-{}-{}", number, slug(plot.y.name), slug(plot.x.name));
        if (key.empty()) continue;
        plot.name += fmt::format("-{}", plots.size());
        plot.title +=
            ": " + (key == "variant" ? legend.variant_label(value) : legend.key_label(key) + " = " + value_text(value));
        if (panels.has_more)
            plot.remarks.push_back(fmt::format("Only the first {} panels are drawn.", panels.drawn.size()));
    }
    share_axes(plots);
    std::vector<Chart> charts;
    for (Plot& plot : plots) {
        remark_on_what_is_outside(plot);
        charts.push_back(plot.describe());
    }
    return charts;
}

std::vector<Json> against_other_costs(const StudySummary& summary, const Json& choice) {
    std::vector<Json> others;
    if (shows_final_values(choice, summary.manifest.study["sweep"]) || shows_lists(choice)) return others;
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
