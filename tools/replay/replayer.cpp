#include "tools/replay/replayer.hpp"

#include <algorithm>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "models/network/runtime/network_world.hpp"
#include "tools/bundle/bundle.hpp"
#include "tools/replay/event_text.hpp"
#include "tools/scenario/scenario.hpp"
#include "tools/scenario/text.hpp"

namespace hearsay {

Replayer::Replayer(TraceFile& trace, Lab& lab, MeasurementRequest wanted, FlightObserver* flights)
    : trace_(trace), lab_(lab), wanted_(std::move(wanted)), flights_(flights) {
    const std::string& path = trace.reader().path();
    lab.store.memory.merge(trace.reader().inputs());
    for (const Json& input : trace.header()["inputs"]) {
        const std::string file = input.at("path");
        std::error_code ignored;
        const bool has_moved = !file.starts_with(kMemoryPrefix) && !std::filesystem::exists(file, ignored);
        if (has_moved && lab.store.other_folder.empty())
            lab.store.other_folder = std::filesystem::absolute(path).parent_path();
    }
    try {
        restart();
    } catch (const InputError& error) {
        const bool lacks_code = !trace.header()["source"].get<std::string>().empty() &&
                                std::string_view(error.what()).find("unknown") != std::string_view::npos;
        const char* advice =
            lacks_code
                ? "The run used its author's own code: load it with --import, or use the program that contains it"
                : "If the run's files have moved, give their folder with --data";
        throw InputError(fmt::format("{}. {}", error.what(), advice));
    }
    check_inputs();
}

void Replayer::restart(const Saved* saved) {
    const std::string& path = trace_.reader().path();
    const Json scenario =
        with_defaults_of_version(trace_.header()["scenario"], trace_.header()["behaviour"], lab_.registry);
    run_.reset();
    run_ = std::make_unique<Run>(resolve(scenario, scenario_type(), lab_.registry, {path, {}, {}}), path, lab_,
                                 RunOptions{.wanted = wanted_, .pins = values_from_json(trace_.header()["pins"])});
    world().simulator().watch(*this);
    if (flights_ != nullptr) dynamic_cast<NetworkWorld&>(world()).network.transport.watch(*flights_);
    if (saved != nullptr) {
        run_->restore(StateSource::of(saved->state));
    } else {
        world().start();
    }
    last_ = saved != nullptr ? saved->last : EventRecord();
    is_finished_ = false;
}

void Replayer::keep_checkpoints() {
    constexpr std::uint64_t kMaxCheckpoints = 100;
    constexpr std::uint64_t kMinSpacing = 256;
    checkpoint_spacing_ = std::max(trace_.reader().events() / kMaxCheckpoints, kMinSpacing);
}

void Replayer::save_checkpoint() {
    constexpr std::size_t kMaxBytes = std::size_t{256} << 20;
    try {
        checkpoints_.push_back({run_->saved_state(), last_});
    } catch (const StateVisit::Unlisted&) {
        checkpoint_spacing_ = 0;
        return;
    }
    if (checkpoints_.size() * checkpoints_.back().state.size() <= kMaxBytes) return;
    checkpoint_spacing_ *= 2;
    std::erase_if(checkpoints_, [&](const Saved& saved) { return saved.last.number % checkpoint_spacing_ != 0; });
}

void Replayer::go_back(std::uint64_t event, Time time) {
    const Saved* latest = nullptr;
    for (const Saved& saved : checkpoints_) {
        if (saved.last.number <= event && saved.last.time <= time) latest = &saved;
    }
    restart(latest);
}

void Replayer::check_inputs() const {
    const Json used = run_->inputs();
    const Json excerpts = Bundle::excerpts_beside(lab_.store.other_folder);
    for (const Json& input : trace_.header()["inputs"]) {
        const Json excerpt = excerpts.value(value_text(input.at("hash")), Json());
        const auto is_same = [&](const Json& file) {
            return file["hash"] == input.at("hash") || file["hash"] == excerpt;
        };
        if (std::any_of(used.begin(), used.end(), is_same)) continue;
        throw InputError(
            fmt::format("{}: {} has changed since the trace was recorded (its hash was {}): restore it, or give the "
                        "original's folder with --data",
                        trace_.reader().path(), value_text(input.at("path")), value_text(input.at("hash"))));
    }
}

void Replayer::want(const std::string& metric) {
    if (std::ranges::count(wanted_.metrics, metric) > 0) return;
    wanted_.metrics.push_back(metric);
    checkpoints_.clear();
    const std::uint64_t here = position();
    restart();
    run_to(here);
}

void Replayer::fail(const std::string& message) const {
    const Json& header = trace_.header();
    std::string text = message;
    if (header["behaviour"] != kBehaviourVersion) {
        text += fmt::format(
            "\nThe trace has behaviour version {} but this program has version {}, so differences are expected.",
            dump_json(header["behaviour"]), kBehaviourVersion);
    }
    if (header["source"] != run_->source()) text += "\nThe user's code has changed since the trace was recorded.";
    throw Mismatch(text);
}

void Replayer::observe(const EventRecord& record, const Payload* payload) {
    if (record.number > trace_.reader().events())
        fail(fmt::format("The run continues past the end of the trace:\n{}", describe_event(record)));
    const EventRecord recorded = trace_.event(record.number);
    if (const Lines fields = differing_fields(recorded, record, true); !fields.empty()) {
        fail(fmt::format("Event {} differs in {}:\n      {}\ntrace {}\nnow   {}", record.number,
                         fmt::join(fields, ", "), kEventHeader, describe_event(recorded), describe_event(record)));
    }
    last_ = record;
    if (listener) listener(record, payload);
}

void Replayer::run_to(std::uint64_t event, Time time) {
    if (event < position() || time < last_.time) go_back(event, time);
    while (checkpoint_spacing_ > 0) {
        const std::uint64_t saved_until = checkpoints_.empty() ? 0 : checkpoints_.back().last.number;
        const std::uint64_t due = (std::max(saved_until, position()) / checkpoint_spacing_ + 1) * checkpoint_spacing_;
        if (due > event || due >= trace_.reader().events()) break;
        world().advance(due, time);
        if (position() < due) break;
        save_checkpoint();
    }
    world().advance(trace_.ending().is_null() ? std::min(event, trace_.reader().events()) : event, time);
    // A run that stops at a time limit or on an empty queue detects that only when it looks for the next event.
    if (!trace_.ending().is_null() && position() == trace_.reader().events())
        world().advance(position() + 1, Time::never());
}

bool Replayer::has_ended() const {
    return run_->world().simulator().outcome().has_value() ||
           (trace_.ending().is_null() && position() == trace_.reader().events());
}

void Replayer::require_whole_trace() const {
    if (!trace_.ending().is_null()) return;
    throw Mismatch(
        fmt::format("The trace is cut off after event {}, so the run is not verified.", trace_.reader().events()));
}

void Replayer::verify_ending() {
    if (position() < trace_.reader().events())
        fail(fmt::format("The run ends after event {}, but the trace continues:\n{}", position(),
                         describe_event(trace_.event(position() + 1))));
    if (trace_.ending().is_null() || std::exchange(is_finished_, true)) return;
    world().finish();
    const Json ending = run_->ending().to_json();
    for (const char* key : {"status", "fingerprint"}) {
        if (ending[key] != trace_.ending().value(key, Json()))
            fail(fmt::format("Every event matches, but the final {} differs: the last update has changed.",
                             key == std::string("status") ? key : "state"));
    }
}

bool scan_events(TraceFile& trace, Lab& lab, const EventFilter& filter, bool with_payloads,
                 const Replayer::Listener& visit) {
    if (!with_payloads) return trace.scan(filter, [&](const EventRecord& record) { visit(record, nullptr); });
    if (trace.has_payloads()) {
        return trace.scan(filter, [&](const EventRecord& record) {
            Payload payload;
            visit(record, carries_message(record.kind) && trace.reader().payload(record, payload) ? &payload : nullptr);
        });
    }
    std::uint64_t last = 0;
    const bool is_cut = trace.scan(filter, [&](const EventRecord& record) { last = record.number; });
    Replayer replayer(trace, lab);
    replayer.listener = [&](const EventRecord& record, const Payload* payload) {
        if (filter.accepts(record)) visit(record, payload);
    };
    replayer.run_to(last);
    return is_cut;
}

}  // namespace hearsay
