#include "models/network/metrics/metric_choice.hpp"

#include <algorithm>

namespace hearsay {
namespace {

using Names = std::set<std::string>;

void check_stop(const Settings& stop, const Lines& names) {
    require_metric(stop["metric"], names, "this run");
    const MetricTraits traits = traits_of(stop.registry(), stop["metric"].text());
    if (traits.is_list) stop["metric"].fail("is a list: name a metric that is one number");
    if (traits.is_share && stop["above"] && stop["above"].number() >= 1)
        stop["above"].fail("accuracy runs from 0 to 1: write 90% as 0.9");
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

std::vector<MetricSet::Member> offered_metrics(const Settings& record, const Offer& offer) {
    std::vector<MetricSet::Member> metrics;
    const Registry& registry = record.registry();
    metrics.reserve(64);
    for (const Component& component : registry.components()) {
        const auto* make = component.kind == kMeasure.name ? component.factory(kMeasure) : nullptr;
        if (make == nullptr) continue;
        if (Measure measure = (*make)(parameters_of(record, component.name)); measure.is_offered(offer))
            metrics.push_back({component.name, std::move(measure), (*component.factory(kMetric))(), &component});
    }
    // `states` takes the models out of the moment, so the users' metrics read them before it.
    const auto states = std::ranges::find(metrics, "states", &MetricSet::Member::name);
    std::rotate(states, states + 1, metrics.end());
    for (const auto& [name, value] : offer.setup.own_metrics)
        metrics.push_back(
            {name, {[value = value](Moment& at) { return value(at.traffic); }}, traits_of(registry, name)});
    return metrics;
}

/// Those that come at no further cost with what is asked for.
void add_companions(Names& wanted) {
    const Names outcomes{"delivered", "erased", "dropped", "in_flight"};
    if (wanted.contains("gap")) wanted.insert({"loss", "error"});
    if (wanted.contains("error") && wanted.contains("loss")) wanted.insert("gap");
    if (std::ranges::any_of(outcomes, [&](const std::string& fate) { return wanted.contains(fate); }))
        wanted.insert(outcomes.begin(), outcomes.end());
}

}  // namespace

void MetricSet::add(const Member& member) {
    members.push_back(member);
    needs |= member.measure.needs;
}

NamedValues MetricSet::read(Moment& moment) const {
    NamedValues row;
    for (const Member& member : members) {
        const Measure& measure = member.measure;
        Value value = measure.value(moment);
        const bool is_undefined = needs::has(measure.needs, needs::kModels) && !moment.moments.is_finite;
        row.set(member.name, is_undefined && std::holds_alternative<double>(value) ? Value(NAN) : std::move(value));
    }
    return row;
}

MetricChoice::MetricChoice(const RunContext& context, const Offer& offer, bool knows_optimum, bool has_deadline) {
    const Settings& scenario = context.scenario;
    const Settings record = scenario["record"];
    const std::vector<MetricSet::Member> metrics = offered_metrics(record, offer);
    for (const MetricSet::Member& metric : metrics) offered.push_back(metric.name);

    Names listed;
    for (const Settings& entry : record["metrics"].items()) {
        require_metric(name_in(entry), offered, "this run");
        listed.insert(name_in(entry).text());
    }
    for (const MetricSet::Member& metric : metrics) {
        const bool is_usual = metric.measure.when == Measure::When::by_default && !record["metrics"];
        if (is_usual || metric.measure.when == Measure::When::always) listed.insert(metric.name);
    }
    const Settings optimum = scenario["problem"]["optimum"];
    if ((knows_optimum && !record["metrics"]) || (optimum && optimum.flag())) listed.insert({"gap", "error"});
    if (record["states"].flag()) listed.insert({"model", "states", "buffers"});
    if (has_deadline) listed.insert("late");

    Names for_stop;
    if (scenario["stop"]["metric"]) {
        check_stop(scenario["stop"], offered);
        for_stop.insert(scenario["stop"]["metric"].text());
    }
    Names for_targets;
    for (const Target& target : context.targets) for_targets.insert({target.metric, target.cost});
    Names wanted = listed;
    wanted.insert(context.wanted_metrics.begin(), context.wanted_metrics.end());
    wanted.insert(for_stop.begin(), for_stop.end());
    add_companions(wanted);

    for (const MetricSet::Member& metric : metrics) {
        const MetricTraits traits = metric.traits;
        const bool is_wanted = wanted.contains(metric.name);
        if (is_wanted && metric.component != nullptr) scenario.note_use(*metric.component);
        if (is_wanted && !traits.is_list) recorded.add(metric);
        if (is_wanted) with_lists.add(metric);
        if (is_wanted || metric.measure.when == Measure::When::at_the_end) final.add(metric);
        if (for_stop.contains(metric.name)) checked.add(metric);
        if (!traits.is_list && (traits.is_cost || for_targets.contains(metric.name))) watched.add(metric);
        if (listed.contains(metric.name)) usual_needs |= metric.measure.needs;
    }
}

}  // namespace hearsay
