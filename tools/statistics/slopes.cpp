#include "tools/statistics/slopes.hpp"

#include "tools/statistics/derived_metrics.hpp"
#include "tools/statistics/plot_choices.hpp"

namespace hearsay {

Json Slope::to_json() const {
    const auto number = [](double value) { return hearsay::to_json(Value(value)); };
    Json entry{{"metric", of.metric},      {"x", of.x},
               {"variant", point.variant}, {"parameters", point.parameters},
               {"slope", number(value)},   {"from", number(from)},
               {"to", number(to)},         {"failed", failed}};
    if (!std::isnan(theory)) entry["theory"] = theory;
    return entry;
}

std::set<SlopeRequest> requested_slopes(const Json& study) {
    std::set<SlopeRequest> requests;
    for (const Json& plot : study.value("plots", Json::array())) {
        const std::string x = plot["x"];
        const bool has_slope = study["sweep"].contains(x) || !shows_final_values(plot, study["sweep"]);
        if (plot["log"] != "xy" || !has_slope) continue;
        for (const std::string& metric : plotted_metrics(plot)) requests.insert({metric, x});
    }
    for (const std::string& metric : derived_metrics_of(study)) {
        if (metric.starts_with(kSlopePrefix)) requests.insert({without_slope(metric), "rounds"});
    }
    for (const Json& rule : study["expect"]) {
        if (rule["applies"] == true && rule.contains("slope")) requests.insert({rule["metric"], rule["slope"]});
    }
    return requests;
}

std::optional<SlopeRequest> slope_in_theory(const NamedValues& analysis) {
    const auto* metric = std::get_if<std::string>(analysis.find("theory_metric"));
    if (metric == nullptr || std::isnan(analysis.number("theory_slope"))) return std::nullopt;
    return SlopeRequest{*metric, "rounds"};
}

Slope fit_curve(const SlopeRequest& request, const Point& point, const Curves& curves) {
    constexpr std::size_t kMinSamples = 3;
    const std::span<const Average> x = curves[request.x];
    const std::span<const Average> y = curves[request.metric];
    std::vector<std::pair<double, double>> samples;
    for (std::size_t row = 0; row < std::min(x.size(), y.size()); ++row) {
        if (x[row].count == curves.runs() && y[row].count == curves.runs())
            samples.emplace_back(x[row].value(request.x), y[row].value(request.metric));
    }
    const double start = samples.empty() ? 0 : samples.back().first / 10;
    std::erase_if(samples, [&](const auto& sample) { return sample.first < start; });
    if (samples.size() < kMinSamples) samples.clear();
    return fit_samples(request, point, samples);
}

Slope fit_samples(const SlopeRequest& request, const Point& point, std::span<const std::pair<double, double>> samples) {
    Slope slope{request, point};
    Average log_x;
    Average log_y;
    for (const auto& [x, y] : samples) {
        log_x.add(std::log(x));
        log_y.add(std::log(y));
        slope.from = std::fmin(slope.from, x);
        slope.to = std::fmax(slope.to, x);
    }
    double products = 0;
    for (const auto& [x, y] : samples) products += (std::log(x) - log_x.mean) * (std::log(y) - log_y.mean);
    if (log_x.squares > 0 && std::isfinite(products)) slope.value = products / log_x.squares;
    return slope;
}

}  // namespace hearsay
