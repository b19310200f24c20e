#include <algorithm>

#include "tools/report/labels.hpp"
#include "tools/report/report.hpp"

namespace hearsay {
namespace {

Json learning_plots(const StudySummary& summary, const std::string& swept) {
    Json plots = Json::array();
    const auto add = [&](const std::string& y, const std::string& x, const char* log) {
        if (summary.has_metric(y) && (x == swept || summary.has_metric(x)))
            plots.push_back({{"y", y}, {"x", x}, {"log", log}});
    };
    const std::string first = summary.has_metric("error") ? "error" : summary.has_metric("loss") ? "loss" : "variance";
    if (!swept.empty()) add(first, swept, "none");
    const bool has_slope = std::ranges::any_of(
        summary.points, [](const PointSummary& point) { return point.analysis.find("theory_slope") != nullptr; });
    add(first, "rounds", has_slope && first == "error" ? "xy" : "y");
    add("accuracy", "rounds", "none");
    add("perplexity", "rounds", "y");
    add("perplexity", "seconds", "y");
    add("local_loss", "rounds", "y");
    add("local_accuracy", "rounds", "none");
    for (const std::string& metric : own_metrics(summary)) add(metric, "rounds", "none");
    for (const char* cost : {"bits", "seconds", "joules", "epsilon"}) add(first, cost, "y");
    const auto has_variance = [](const PointSummary& point) { return point.final("variance").mean > 0; };
    if (first != "variance" && std::ranges::any_of(summary.points, has_variance)) add("variance", "rounds", "y");
    return plots;
}

Json protocol_plots(const StudySummary& summary, const std::string& swept) {
    Json plots = Json::array();
    const auto add = [&](const std::string& y, const std::string& x) {
        plots.push_back({{"y", y}, {"x", x}, {"log", "none"}});
    };
    if (!swept.empty()) add("seconds", swept);
    for (const std::string& metric : own_metrics(summary)) add(metric, "seconds");
    add("messages", "seconds");
    return plots;
}

}  // namespace

Json chosen_plots(const StudySummary& summary) {
    const Json& study = summary.manifest.study;
    if (study.contains("plots")) return study["plots"];
    const std::string swept = study["sweep"].empty() ? "" : study["sweep"].begin().key();
    const bool only_communicates = summary.has_metric("messages") && !has_model(summary) && !is_caching(summary);
    if (only_communicates) return protocol_plots(summary, swept);
    if (!is_caching(summary)) return learning_plots(summary, swept);
    const auto against_sweep = [&](const Lines& metrics, const char* title) {
        return Json{{"y", metrics}, {"x", swept.empty() ? "variant" : swept}, {"log", "none"}, {"title", title}};
    };
    if (!summary.has_metric("rate")) {
        const char* bound =
            summary.has_metric("analysis.converse_load") ? "analysis.converse_load" : "analysis.cut_set_load";
        Json plots = Json::array({against_sweep({"load", "analysis.load", bound}, "Load, in files")});
        if (summary.has_metric("messages")) plots.push_back({{"y", "progress"}, {"x", "seconds"}, {"log", "none"}});
        return plots;
    }
    Lines rates = measured_among(summary, {"rate", "analysis.achievable_rate"});
    if (has_upper_bound(summary)) rates.emplace_back("analysis.upper_bound");
    const Json progress{{"y", "progress"}, {"x", "channel_uses"}, {"log", "none"}};
    return Json::array({against_sweep(rates, "File symbols per channel use"), progress});
}

}  // namespace hearsay
