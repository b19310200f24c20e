#pragma once

#include <filesystem>
#include <functional>
#include <memory>

#include "sim/base/interruption.hpp"
#include "sim/config/json.hpp"
#include "sim/run/run_context.hpp"
#include "tools/results/run_result.hpp"
#include "tools/scenario/catalog.hpp"

namespace hearsay {

struct RunOptions {
    unsigned threads = 1;
    bool simulates = true;
    MeasurementRequest wanted{};
    NamedValues pins{};
    std::uint64_t mark_spacing = 0;  ///< events between fingerprint marks; 0 lets the run choose
    bool trace = false;              ///< write a trace even if `record.trace` is false
};

/// One resolved scenario, and the world built from it.
class Run {
public:
    Run(Json resolved, const std::string& origin, Lab& lab, RunOptions options);
    Run(const Run&) = delete;
    Run& operator=(const Run&) = delete;

    /// The whole state, between two events. Throws StateVisit::Unlisted if a component does not list its own.
    void save(const StateSink& sink);
    std::string saved_state();
    /// Makes `simulate` continue from a saved state.
    void restore(StateSource source);
    /// Simulates until this many events have happened, or the run has ended.
    void advance_to(std::uint64_t event, const std::function<void(double)>& poll);
    /// Simulates to the end. `poll` is given the progress several times a second, and may throw.
    Measurements simulate(const std::function<void(double)>& poll);

    /// Simulates, and writes the resolved scenario, the trace and the decoded files into `folder`/runs/ID.
    RunResult simulate_into(const std::filesystem::path& folder, const Json& name,
                            const std::function<void(double)>& poll);

    /// Call only after the run has ended.
    [[nodiscard]] Ending ending() const;
    /// The path and the hash of each file that it depends on.
    [[nodiscard]] Json inputs() const;

    /// The hash of each component that has a script, under a name such as `metric "drift"`.
    [[nodiscard]] Json scripts() const;
    /// The hash of each file that its scripts have read so far, by path.
    [[nodiscard]] Json files_read() const;
    /// The hash of all the user's own code that its events depend on.
    [[nodiscard]] std::string source() const;

    [[nodiscard]] bool writes_trace() const { return options_.trace || resolved_["record"]["trace"] != false; }
    [[nodiscard]] const Json& resolved() const { return resolved_; }
    World& world() { return *world_; }
    [[nodiscard]] const RunContext& context() const { return context_; }

private:
    [[nodiscard]] Json trace_header(const std::string& id) const;
    const NamedValues& analysis();
    /// Null if the run has no scripts.
    [[nodiscard]] Interpreter* interpreter() const;

    Json resolved_;
    Lab& lab_;
    RunOptions options_;
    RunContext context_;
    std::unique_ptr<World> world_;
    std::optional<NamedValues> analysis_;
    bool has_started_ = false;
};

/// The maximum number of links in a topology drawing.
constexpr std::size_t kLinksDrawn = 2000;

}  // namespace hearsay
