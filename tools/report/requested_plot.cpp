#include "tools/report/report.hpp"
#include "tools/runner/references.hpp"
#include "tools/scenario/catalog.hpp"
#include "tools/statistics/summary_files.hpp"

namespace hearsay {

Chart plot_results(const ResultFolder& folder, const Json& given, const Registry& registry) {
    const Origin origin{"plot()", {}, {}};
    const Json choice = resolve(given, plot_type(), registry, origin);
    const Settings plot(choice, origin.name, registry);
    if (plot["panels"])
        plot["panels"].fail("one call draws on one `ax`: remove `panels`, and call plot() once for each panel");

    Manifest manifest = require_manifest(folder);
    const std::vector<Settings> metrics = check_plot(plot, manifest.study);
    manifest.study["plots"] = Json::array({choice});
    const StudySummary summary = summarize(folder, std::move(manifest), [](const RunResult& /*run*/) {});
    std::set<std::string> measured;
    for (const PointSummary& point : summary.points) measured.insert(point.measured.begin(), point.measured.end());
    for (const Settings& metric : metrics) {
        if (!measured.contains(metric.text()) && registry.find(kMetric.name, metric.text()) != nullptr)
            metric.fail("the runs did not record this metric: add it to record.metrics, and run them again");
        require_metric(metric, {measured.begin(), measured.end()}, "the study");
    }
    return make_plots(summary, choice, 1).at(0);
}

}  // namespace hearsay
