#include "tests/support.hpp"

#include <algorithm>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "sim/numeric/random.hpp"
#include "tools/runner/run.hpp"
#include "tools/scenario/scenario.hpp"

namespace hearsay {
namespace {

struct EventLog final : Observer {
    void observe(const EventRecord& record, const Payload* /*payload*/) override {
        if (events.size() < 1'000'000) events.push_back(record);
    }
    std::vector<EventRecord> events;
};

const Registry& built_in() {
    static const Registry registry = built_in_components();
    return registry;
}

template <class Use>
auto with_run(const Trial& trial, bool simulates, Use use) {
    Lab lab{built_in()};
    if (trial.extend) trial.extend(lab.registry);
    lab.store.memory = trial.files;
    const Scenario scenario(parse_json(trial.text, "test.json"), {"test.json", ".", {}}, {trial.sets}, lab.registry);
    Run run(scenario.resolve({}), "test.json", lab, {trial.threads, simulates});
    return use(run);
}

}  // namespace

Trial Trial::with(const Lines& more) const {
    Trial changed = *this;
    changed.sets.insert(changed.sets.end(), more.begin(), more.end());
    return changed;
}

std::vector<EventRecord> Result::of_kind(EventKind kind) const {
    std::vector<EventRecord> chosen;
    std::ranges::copy_if(events, std::back_inserter(chosen),
                         [&](const EventRecord& event) { return event.kind == kind; });
    return chosen;
}

Result simulate(const Trial& trial) {
    return with_run(trial, true, [&](Run& run) {
        EventLog log;
        Simulator& kernel = run.world().simulator();
        kernel.watch(log);
        if (trial.prepare) trial.prepare(run.world());
        Measurements measured = run.simulate([](double) {});
        NamedValues analysis = run.world().analyze();
        analysis.merge(measured.revised);
        return Result{std::move(measured), std::move(analysis), kernel.outcome().value(),
                      kernel.fingerprint().current(), std::move(log.events)};
    });
}

NamedValues theory(const Trial& trial) {
    return with_run(trial, false, [](Run& run) { return run.world().analyze(); });
}

std::string refusal(const Trial& trial) {
    try {
        simulate(trial);
    } catch (const InputError& error) {
        return error.what();
    }
    return "";
}

std::string notes_of(const NamedValues& analysis) {
    const Lines* notes = std::get_if<Lines>(analysis.find("notes"));
    return notes != nullptr ? fmt::format("{}", fmt::join(*notes, "\n")) : "";
}

Settings settings_of(const char* kind, const std::string& text) {
    return {resolve(parse_json(text, "test.json"), type::component(kind), built_in(), {}), "test.json", built_in()};
}

Trial ring_of_four() {
    return {R"({"precision": "float64", "network": {"topology": {"type": "ring", "nodes": 4}},
                "problem": {"type": "quadratic", "centers": [[1, 0], [2, 4], [3, -1], [6, 1]]},
                "algorithm": {"type": "dsgd", "step": 0.1}, "stop": {"rounds": 20}, "record": {"states": true}})"};
}

Trial four_clients() {
    return ring_of_four().with({R"(network.topology={"type": "server", "clients": 4})", "algorithm.type=fedavg"});
}

std::map<std::string, std::string> small_images() {
    std::string images("\0\0\x08\x03\0\0\0\x3c\0\0\0\x0c\0\0\0\x0c", 16);
    std::string labels("\0\0\x08\x01\0\0\0\x3c", 8);
    Random random = Streams(1, "images")();
    for (int row = 0; row < 60; ++row) {
        labels += static_cast<char>(row % 3);
        for (int pixel = 0; pixel < 144; ++pixel)
            images += static_cast<char>(random.below(pixel / 48 == row % 3 ? 256 : 128));
    }
    return {{"memory:images", images}, {"memory:labels", labels}};
}

}  // namespace hearsay
