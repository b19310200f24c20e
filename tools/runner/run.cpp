#include "tools/runner/run.hpp"

#include <chrono>

#include <fmt/format.h>

#include "sim/config/units.hpp"
#include "sim/io/atomic_file.hpp"
#include "sim/trace/writer.hpp"
#include "tools/results/used_file.hpp"

namespace hearsay {

Run::Run(Json resolved, const std::string& origin, Lab& lab, RunOptions options)
    : resolved_(std::move(resolved)),
      lab_(lab),
      options_(std::move(options)),
      context_{Settings(resolved_, origin, lab.registry),
               Inputs(lab.store),
               options_.threads,
               options_.simulates,
               options_.pins,
               options_.wanted.metrics,
               options_.wanted.rounds,
               options_.wanted.targets,
               options_.wanted.min_points},
      world_(context_.scenario["algorithm"].make(kAlgorithm, context_)) {
    if (options_.mark_spacing > 0) world_->simulator().fingerprint().fix_spacing(options_.mark_spacing);
}

// It is made before the agents take their memory.
const NamedValues& Run::analysis() {
    if (analysis_) return *analysis_;
    analysis_ = world_->analyze();
    for (const Component* used : context_.scenario.scripted()) {
        if (!used->script->caveat.empty()) analysis_->note(used->script->caveat);
    }
    return *analysis_;
}

Interpreter* Run::interpreter() const {
    const std::vector<const Component*>& scripted = context_.scenario.scripted();
    return scripted.empty() ? nullptr : scripted[0]->script->interpreter.get();
}

void Run::save(const StateSink& sink) {
    StateVisit state = StateVisit::saving(sink);
    world_->visit(state);
    if (Interpreter* scripts = interpreter()) scripts->visit(state);
    state.finish();
}

std::string Run::saved_state() {
    std::string state;
    save([&](std::string_view bytes) { state += bytes; });
    return state;
}

void Run::restore(StateSource source) {
    analysis();
    StateVisit state = StateVisit::loading(std::move(source), world_->simulator().messages());
    world_->restore(state);
    if (Interpreter* scripts = interpreter()) scripts->visit(state);
    state.finish();
    has_started_ = true;
}

void Run::advance_to(std::uint64_t event, const std::function<void(double)>& poll) {
    using Clock = std::chrono::steady_clock;
    if (!std::exchange(has_started_, true)) world_->start();
    const Simulator& kernel = world_->simulator();
    for (std::uint64_t slice = 1; !kernel.outcome() && kernel.events() < event;) {
        const Clock::time_point before = Clock::now();
        world_->advance(std::min(kernel.events() + slice, event), Time::never());
        slice = Clock::now() - before < std::chrono::milliseconds(20) ? 2 * slice : slice / 2 + 1;
        poll(world_->progress());
    }
}

Measurements Run::simulate(const std::function<void(double)>& poll) {
    advance_to(std::numeric_limits<std::uint64_t>::max(), poll);
    return world_->finish();
}

Ending Run::ending() const {
    Simulator& kernel = world_->simulator();
    const Outcome outcome = kernel.outcome().value();
    const FingerprintMark fingerprint = kernel.fingerprint().current();
    return {std::string(name(outcome.status)), outcome.reason, kernel.events(), hex(fingerprint.payload),
            hex(fingerprint.timing)};
}

Json Run::inputs() const {
    Json files = Json::array();
    for (const InputFile& file : context_.inputs.used())
        files.push_back({{"path", file.path}, {"hash", hex(file.hash)}});
    return files;
}

Json Run::scripts() const {
    Json hashes = Json::object();
    for (const Component* used : context_.scenario.scripted())
        hashes[fmt::format("{} \"{}\"", used->kind, used->name)] = used->script->hash;
    return hashes;
}

Json Run::files_read() const { return hash_files(interpreter() != nullptr ? interpreter()->files_read() : Lines()); }

std::string Run::source() const {
    std::string hashes = lab_.program_hash;
    for (const Component* used : context_.scenario.scripted()) {
        if (used->kind != kMetric.name) hashes += used->script->hash;
    }
    return hashes;
}

Json Run::trace_header(const std::string& id) const {
    return {{"behaviour", kBehaviourVersion},
            {"program", program_version()},
            {"id", id},
            {"scenario", resolved_},
            {"inputs", inputs()},
            {"source", source()},
            {"pins", to_json(context_.pins)},
            {"links", to_json(world_->links(kLinksDrawn))}};
}

RunResult Run::simulate_into(const std::filesystem::path& folder, const Json& name,
                             const std::function<void(double)>& poll) {
    RunResult result{.id = name["id"], .name = name, .folder = folder};
    const std::string place = "runs/" + result.id;
    make_folder(folder / place);
    write_file(folder / place / "scenario.json", dump_json(resolved_, 2) + "\n");

    // A trace that is cut off is still worth reading, so it stays under this name.
    const std::filesystem::path partial_trace = folder / place / "events.trace.partial";
    std::optional<trace::Writer> writer;
    if (writes_trace()) {
        std::map<std::string, std::string> embedded;
        for (const InputFile& file : context_.inputs.used()) {
            if (lab_.store.memory.contains(file.path)) embedded[file.path] = lab_.store.memory.at(file.path);
        }
        writer.emplace(partial_trace, dump_json(trace_header(result.id)), embedded, world_->simulator().fingerprint(),
                       resolved_["record"]["trace"] == "payloads");
        world_->simulator().watch(*writer);
    }
    result.analysis = analysis();
    Measurements measured = simulate(poll);
    for (const std::string& note : measured.notes) result.analysis.note(note);
    result.analysis.merge(measured.revised);
    result.ending = ending();
    if (writer) {
        Json footer = result.ending.to_json();
        footer["seconds"] = to_json(Value(measured.last.number("seconds")));
        writer->finish(dump_json(footer));
        result.trace = place + "/events.trace";
        std::filesystem::rename(partial_trace, folder / result.trace);
    }
    for (std::size_t user = 0; user < measured.files.size(); ++user) {
        const bool has_file = measured.files[user].has_value();
        result.files.push_back(has_file ? fmt::format("{}/user-{}.bin", place, user) : "");
        if (has_file) write_file(folder / result.files.back(), *measured.files[user]);
    }
    result.shortfall = measured.shortfall;
    result.cautions = measured.cautions;
    result.metrics = std::move(measured.last);
    result.curves = std::move(measured.rows);
    result.snapshots = std::move(measured.snapshots);
    result.wanted = {context_.wanted_metrics, context_.wanted_rounds, context_.targets};
    result.watches = std::move(measured.watches);
    result.watches.resize(context_.targets.size());
    result.fingerprints = world_->simulator().fingerprint().marks();
    result.pins = context_.pins;
    return result;
}

}  // namespace hearsay
