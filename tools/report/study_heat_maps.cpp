#include "tools/report/study_heat_maps.hpp"

#include <fmt/format.h>
#include <algorithm>
#include "tools/report/heat_map.hpp"
#include "tools/report/labels.hpp"
#include "tools/scenario/catalog.hpp"
#include "tools/scenario/quantities.hpp"
#include "tools/scenario/text.hpp"
#include "tools/statistics/derived_metrics.hpp"

namespace hearsay {
namespace {

constexpr std::size_t kMaxCells = 2500;
constexpr std::size_t kMaxMapsOfOneKind = 12;

/// The keys that take several values among these combinations. Numbers are sorted.
std::vector<HeatMap::Key> varying_keys(const StudySummary& summary, const std::vector<Json>& combinations) {
    std::vector<HeatMap::Key> keys;
    for (const std::string& name : keys_of(combinations.at(0))) {
        HeatMap::Key key{name, renamed(summary, name), {}};
        std::set<Json> seen;
        for (const Json& combination : combinations) {
            if (seen.insert(combination[name]).second) key.values.push_back(combination[name]);
        }
        if (std::ranges::all_of(key.values, [](const Json& value) { return quantity_of(value).has_value(); }))
            std::ranges::stable_sort(key.values, {}, [](const Json& value) { return quantity_of(value)->amount; });
        if (key.values.size() > 1) keys.push_back(std::move(key));
    }
    return keys;
}

/// Adds maps that share their colours, so that they can be compared.
void add_group(std::vector<HeatMap> group, const char* file_stem, HeatMaps& maps) {
    const auto is_too_large = [](const HeatMap& map) { return map.cells.size() > kMaxCells; };
    if (std::erase_if(group, is_too_large) > 0)
        maps.remarks.push_back(
            fmt::format("A heat map of more than {} cells is not drawn; summary.json has its values.", kMaxCells));
    std::pair<double, double> range{NAN, NAN};
    for (const HeatMap& map : group) {
        for (const HeatMap::Cell& cell : map.cells)
            range = {std::fmin(range.first, cell.value), std::fmax(range.second, cell.value)};
    }
    for (HeatMap& map : group) {
        const char* suffix = map.scale == HeatMap::Scale::values ? "" : "-difference";
        map.name = fmt::format("{}-{}-{}{}", file_stem, maps.drawn.size() + 1, slug(map.metric), suffix);
        maps.drawn.push_back({map.describe(range), map.as_csv()});
    }
}

std::string title_of_difference(const std::string& quantity, const std::string& own, const std::string& baseline,
                                bool is_ratio) {
    return fmt::format("{}: {} {} {}", quantity, own, is_ratio ? "divided by" : "minus", baseline);
}

/// A metric's final value, or a cost to reach a target.
struct MappedQuantity {
    friend bool operator==(const MappedQuantity&, const MappedQuantity&) = default;

    std::string metric;
    std::optional<std::size_t> target{};  ///< a place in StudySummary::targets
};

bool is_comparison_of(const PairedComparison& comparison, const MappedQuantity& quantity, const StudySummary& summary) {
    if (comparison.metric != quantity.metric) return false;
    return quantity.target ? comparison.target == summary.targets[*quantity.target] : !comparison.target;
}

std::vector<MappedQuantity> mapped_quantities(const StudySummary& summary) {
    std::vector<MappedQuantity> quantities;
    for (const std::string& metric : compared_metrics(summary)) quantities.push_back({metric});
    for (const Json& plot : summary.manifest.study.value("plots", Json::array())) {
        const Lines metrics = plotted_metrics(plot);
        if (!shows_final_values(plot, summary.manifest.study["sweep"]) || std::ranges::none_of(metrics, is_derived))
            continue;
        for (const std::string& metric : metrics) {
            if (std::ranges::count(quantities, MappedQuantity{metric}) == 0) quantities.push_back({metric});
        }
    }
    for (const PairedComparison& comparison : summary.comparisons) {
        if (!comparison.target) continue;
        const std::size_t target = std::ranges::find(summary.targets, *comparison.target) - summary.targets.begin();
        const MappedQuantity cost{comparison.metric, target};
        if (std::ranges::count(quantities, cost) == 0) quantities.push_back(cost);
    }
    return quantities;
}

/// Draws the maps of one quantity over a sweep.
class SweepMapper {
public:
    SweepMapper(const StudySummary& summary, const std::vector<HeatMap::Key>& keys, std::size_t sweep_size,
                const MappedQuantity& quantity)
        : summary_(summary),
          target_(quantity.target),
          sweep_size_(sweep_size),
          blank_{"",
                 "",
                 quantity.metric,
                 is_higher_better(summary.manifest.study, quantity.metric),
                 HeatMap::Scale::values,
                 keys[0],
                 keys[1]},
          quantity_(label_of_metric(summary, quantity.metric)) {
        if (target_) quantity_ += " to " + label_of_target(summary, summary.targets[*target_]);
        for (const PairedComparison& comparison : summary.comparisons) {
            if (is_comparison_of(comparison, quantity, summary)) comparisons_[comparison.point] = &comparison;
        }
        for (const std::string& caution : common_cautions_)
            blank_.remarks.push_back(fmt::format("Every finished run {}.", caution));
    }

    /// `first` is the variant's first point.
    [[nodiscard]] HeatMap values(std::size_t first) const {
        HeatMap map = blank_;
        const bool has_variants = !summary_.manifest.points[first].variant.empty();
        map.title = has_variants ? fmt::format("{}: {}", quantity_, variant_of(first)) : quantity_;
        for (std::size_t point = first; point < first + sweep_size_; ++point) map.cells.push_back(cell_of(point));
        return map;
    }

    [[nodiscard]] HeatMap differences(std::size_t first, std::size_t first_of_baseline) const {
        const bool is_ratio = comparisons_.contains(first) && comparisons_.at(first)->is_ratio;
        HeatMap map = blank_;
        map.scale = is_ratio ? HeatMap::Scale::ratios : HeatMap::Scale::differences;
        map.title = title_of_difference(quantity_, variant_of(first), variant_of(first_of_baseline), is_ratio);
        for (std::size_t at = 0; at < sweep_size_; ++at)
            map.cells.push_back(difference_of(first + at, first_of_baseline + at));
        return map;
    }

private:
    [[nodiscard]] std::string variant_of(std::size_t point) const {
        return label_of(summary_, Point{summary_.manifest.points[point].variant});
    }

    [[nodiscard]] HeatMap::Cell cell_of(std::size_t point) const {
        const PointSummary& runs = summary_.points[point];
        const CostToTarget* to_target = target_ ? &runs.costs_to_targets[*target_] : nullptr;
        const Average mean = to_target != nullptr ? to_target->costs[blank_.metric] : runs.final(blank_.metric);
        const auto [low, high] = mean.interval(blank_.metric);
        HeatMap::Cell cell{summary_.manifest.points[point].parameters, mean.value(blank_.metric), low, high};
        cell.remark = runs.remark(true, common_cautions_);
        // A metric such as `failed` measures the runs that fell short.
        cell.has_failures = (traits_of(blank_.metric).is_event ? runs.finished : runs.ok) < runs.repeats;
        if (to_target != nullptr && to_target->reached < runs.repeats) {
            cell.remark = fmt::format("{} of {} reached the target", to_target->reached, runs.repeats);
            cell.has_failures = true;
        }
        return cell;
    }

    [[nodiscard]] HeatMap::Cell difference_of(std::size_t point, std::size_t baseline_point) const {
        const HeatMap::Cell own = cell_of(point);
        const HeatMap::Cell baseline = cell_of(baseline_point);
        const bool has_failures = own.has_failures || baseline.has_failures;
        if (const auto found = comparisons_.find(point); found != comparisons_.end()) {
            const PairedComparison& comparison = *found->second;
            if (comparison.is_rounding_error && comparison.test.pairs > 0) {
                const double no_change = comparison.is_ratio ? 1 : 0;
                return {own.parameters, no_change, no_change, no_change, comparison.verdict, has_failures};
            }
            return {own.parameters,     comparison.test.mean, comparison.test.low,        comparison.test.high,
                    comparison.verdict, has_failures,         comparison.is_significant()};
        }
        // Without repeats there is no test.
        HeatMap::Cell cell{own.parameters, own.value - baseline.value};
        cell.remark = own.remark.empty() && !baseline.remark.empty() ? "the baseline " + baseline.remark : own.remark;
        cell.has_failures = has_failures;
        return cell;
    }

    const StudySummary& summary_;
    std::optional<std::size_t> target_;
    std::size_t sweep_size_;
    std::set<std::string> common_cautions_ = summary_.common_cautions();
    HeatMap blank_;
    std::string quantity_;
    std::map<std::size_t, const PairedComparison*> comparisons_;  ///< by point
};

/// Empty unless two keys vary in that point's grid.
std::optional<HeatMap> scores_of(const StudySummary& summary, std::size_t point) {
    const Json& search = summary.manifest.tuning.at(point);
    std::vector<Json> grid;
    for (const Json& trial : search["trials"]) grid.push_back(trial["values"]);
    const std::vector<HeatMap::Key> keys = varying_keys(summary, grid);
    if (keys.size() != 2) return std::nullopt;

    const std::string metric = search["metric"];
    const std::string title =
        fmt::format("{} in tuning: {}", search.value("score_label", metric), label_of(summary, point));
    const bool is_maximized = summary.manifest.study["tune"].contains("maximize");
    HeatMap map{"", title, metric, is_maximized, HeatMap::Scale::values, keys[0], keys[1]};
    for (const Json& trial : search["trials"]) {
        const bool has_score = trial["score"].is_number();
        HeatMap::Cell cell{trial["values"], has_score ? trial["score"].get<double>() : NAN};
        if (!has_score) cell.remark = trial.value("failure", "failed");
        map.cells.push_back(std::move(cell));
    }
    return map;
}

/// Empty unless the two have the same grid.
std::optional<HeatMap> subtract_scores(HeatMap map, const HeatMap& baseline) {
    if (!std::ranges::equal(map.cells, baseline.cells, {}, &HeatMap::Cell::parameters, &HeatMap::Cell::parameters))
        return std::nullopt;
    map.scale = HeatMap::Scale::differences;
    for (std::size_t at = 0; at < map.cells.size(); ++at) {
        HeatMap::Cell& cell = map.cells[at];
        cell.low = cell.high = cell.value -= baseline.cells[at].value;
        if (cell.remark.empty() && !baseline.cells[at].remark.empty())
            cell.remark = "the baseline " + baseline.cells[at].remark;
    }
    return map;
}

}  // namespace

HeatMaps sweep_heat_maps(const StudySummary& summary) {
    const Manifest& manifest = summary.manifest;
    std::vector<Json> sweep;
    for (const Point& point : manifest.points) {
        if (point.variant == manifest.points[0].variant) sweep.push_back(point.parameters);
    }
    const std::vector<HeatMap::Key> keys = varying_keys(summary, sweep);
    if (keys.size() != 2) return {};

    HeatMaps maps;
    const std::size_t variants = manifest.points.size() / sweep.size();
    if (variants > kMaxMapsOfOneKind)
        maps.remarks.push_back(fmt::format("Only the first {} variants have heat maps.", kMaxMapsOfOneKind));
    const std::size_t baseline = baseline_of(manifest, 0);
    for (const MappedQuantity& quantity : mapped_quantities(summary)) {
        const SweepMapper mapper(summary, keys, sweep.size(), quantity);
        std::vector<HeatMap> values;
        std::vector<HeatMap> differences;
        for (std::size_t variant = 0; variant < std::min(variants, kMaxMapsOfOneKind); ++variant) {
            const std::size_t first = variant * sweep.size();
            values.push_back(mapper.values(first));
            if (first != baseline) differences.push_back(mapper.differences(first, baseline));
        }
        add_group(std::move(values), "sweep", maps);
        add_group(std::move(differences), "sweep", maps);
    }
    return maps;
}

HeatMaps tuning_heat_maps(const StudySummary& summary) {
    const Manifest& manifest = summary.manifest;
    PointNumbers with_map;
    for (std::size_t point = 0; point < manifest.tuning.size(); ++point) {
        if (scores_of(summary, point)) with_map.push_back(point);
    }
    HeatMaps maps;
    const PointNumbers drawn = share_among_variants(manifest, with_map, kMaxMapsOfOneKind);
    if (drawn.size() < with_map.size())
        maps.remarks.push_back(fmt::format("{} of {} grids have a heat map.", drawn.size(), with_map.size()));

    std::vector<HeatMap> values;
    std::vector<HeatMap> differences;
    for (const std::size_t point : drawn) {
        const HeatMap& own = values.emplace_back(scores_of(summary, point).value());
        const std::size_t baseline = baseline_of(manifest, point);
        const std::optional<HeatMap> of_baseline = scores_of(summary, baseline);
        if (baseline == point || !of_baseline || traits_of(own.metric).is_guarantee) continue;
        if (std::optional<HeatMap> difference = subtract_scores(own, *of_baseline)) {
            const std::string quantity = manifest.tuning[point].value("score_label", own.metric) + " in tuning";
            difference->title =
                title_of_difference(quantity, label_of(summary, point), label_of(summary, baseline), false);
            differences.push_back(std::move(*difference));
        }
    }
    add_group(std::move(values), "tuning", maps);
    add_group(std::move(differences), "tuning", maps);
    return maps;
}

}  // namespace hearsay
