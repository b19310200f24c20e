#include "models/network/metrics/metric_choice.hpp"

namespace hearsay {
namespace {

void check_stop(const Settings& stop, const Lines& names) {
    require_metric(stop["metric"], names, "this run");
    const MetricTraits traits = traits_of(stop.registry(), stop["metric"].text());
    if (traits.is_list) stop["metric"].fail("is a list: name a metric that is a single number");
    if (traits.is_share && stop["above"] && stop["above"].number() >= 1)
        stop["above"].fail("accuracy ranges from 0 to 1: write 90% as 0.9");
}

Settings name_in(const Settings& entry) { return entry.is_text() ? entry : entry["type"]; }

/// The entry of `record.metrics` that gives this metric parameters; absent if there is none.
Settings parameters_of(const Settings& record, const std::string& metric) {
    Settings found = record["metrics"][metric];
    for (const Settings& entry : record["metrics"].items()) {
        if (entry.is_text() || entry.type() != metric) continue;
        if (found) entry.fail("this metric is listed twice: to compare its parameters, sweep them");
        found = entry;
    }
    return found;
}

std::vector<MetricSet::Member> offered_metrics(const Settings& record, const MetricOptions& options) {
    std::vector<MetricSet::Member> metrics;
    const Registry& registry = record.registry();
    metrics.reserve(64);
    for (const Component& component : registry.components()) {
        const auto* make = component.kind == kMeasure.name ? component.factory(kMeasure) : nullptr;
        if (make == nullptr) continue;
        Measure measure = (*make)(parameters_of(record, component.name));
        if (measure.feature == nullptr || options.features.contains(measure.feature))
            metrics.push_back({component.name, std::move(measure), (*component.factory(kMetric))(), &component});
    }
    std::ranges::stable_partition(metrics, [](const auto& metric) { return !metric.measure.consumes_states; });
    for (const auto& [name, measure] : options.own_metrics)
        metrics.push_back({name, measure, traits_of(registry, name)});
    return metrics;
}

/// One pass over the queue counts all four.
void add_all_outcomes_if_any(MetricNames& wanted) {
    const MetricNames outcomes{"delivered", "erased", "dropped", "in_flight"};
    if (std::ranges::any_of(outcomes, [&](const std::string& name) { return wanted.contains(name); }))
        wanted.insert(outcomes.begin(), outcomes.end());
}

}  // namespace

void MetricSet::add(const Member& member) {
    members.push_back(member);
    needs |= member.measure.needs;
}

NamedValues MetricSet::read(Moment& moment) const {
    NamedValues row;
    for (const Member& member : members) row.set(member.name, member.measure.value(moment));
    return row;
}

MetricChoice::MetricChoice(const RunContext& context, const MetricOptions& options) {
    const Settings& scenario = context.scenario;
    const Settings record = scenario["record"];
    const std::vector<MetricSet::Member> metrics = offered_metrics(record, options);
    for (const MetricSet::Member& metric : metrics) offered.push_back(metric.name);

    MetricNames listed = options.recorded;
    for (const Settings& entry : record["metrics"].items()) {
        if (const auto absent = options.absent.find(name_in(entry).text()); absent != options.absent.end()) {
            notes.push_back("This run has no " + absent->first + ": " + absent->second + ".");
            continue;
        }
        require_metric(name_in(entry), offered, "this run");
        listed.insert(name_in(entry).text());
    }
    for (const MetricSet::Member& metric : metrics) {
        const bool is_usual = metric.measure.when == Measure::When::by_default && !record["metrics"];
        if (is_usual || metric.measure.when == Measure::When::always) listed.insert(metric.name);
    }

    MetricNames for_stop;
    if (scenario["stop"]["metric"]) {
        check_stop(scenario["stop"], offered);
        for_stop.insert(scenario["stop"]["metric"].text());
    }
    MetricNames for_targets;
    for (const Target& target : context.targets) for_targets.insert({target.metric, target.cost});
    MetricNames wanted = listed;
    wanted.insert(context.wanted_metrics.begin(), context.wanted_metrics.end());
    wanted.insert(for_stop.begin(), for_stop.end());
    add_all_outcomes_if_any(wanted);
    options.add_free_metrics(wanted);

    for (const MetricSet::Member& metric : metrics) {
        const MetricTraits traits = metric.traits;
        const bool is_wanted = wanted.contains(metric.name);
        if (is_wanted && metric.component != nullptr) scenario.note_use(*metric.component);
        if (is_wanted && !traits.is_list) recorded.add(metric);
        if (is_wanted) with_lists.add(metric);
        if (is_wanted || metric.measure.when == Measure::When::at_the_end) final.add(metric);
        if (for_stop.contains(metric.name)) checked.add(metric);
        const bool is_watched = !traits.is_list && (traits.is_cost || for_targets.contains(metric.name));
        const bool is_target = std::ranges::count(context.targets, metric.name, &Target::metric) > 0;
        if (is_watched && metric.measure.is_slow) on_meeting.add(metric);
        if (is_watched && (is_target || !metric.measure.is_slow)) watched.add(metric);
        if (listed.contains(metric.name)) usual_needs |= metric.measure.needs;
    }
}

}  // namespace hearsay
