#pragma once

#include <string>
#include <vector>

#include "sim/config/resolve.hpp"
#include "sim/config/settings.hpp"
#include "sim/core/fingerprint.hpp"

namespace hearsay {

/// One variant at one point of the sweep. Its runs differ only in their seeds.
struct Point {
    /// "ring, algorithm.step=0.1"
    [[nodiscard]] std::string label() const;
    [[nodiscard]] std::string run_id(std::size_t repeat) const;
    [[nodiscard]] std::string checkpoint_name(std::size_t repeat) const {
        return checkpoint_stem + "-s" + std::to_string(seed + repeat);
    }
    /// Whether an expectation's `variant` and `parameters` select this point.
    [[nodiscard]] bool matches(const Json& choice) const;

    std::string variant;
    Json parameters = Json::object();
    Json tuned = Json::object();  ///< the values that tuning tries, or has chosen
    bool is_trial = false;
    std::size_t repeats = 1;
    // Known once the point has been built:
    std::uint64_t seed = 0;
    std::string stem{};             ///< prefix of the run ids; depends on the resolved scenario
    std::string key{};              ///< identifies results; also depends on the data and the program
    std::string checkpoint_stem{};  ///< depends on the scenario without `stop`, the data and the user's code
    Json scripts = Json::object();  ///< from Run::scripts
};

struct ScenarioEdits {
    Lines sets{};  ///< dotted.key=VALUE
    bool shortened = false;
    int behaviour = kBehaviourVersion;  ///< the behaviour version whose defaults apply
};

/// A scenario file, which expands into many runs.
class Scenario {
public:
    Scenario(Json document, Origin origin, const ScenarioEdits& edits, const Registry& registry);
    static Scenario load(const std::string& path, const ScenarioEdits& edits, const Registry& registry);

    /// Variants in the file's order, each over the whole sweep.
    [[nodiscard]] std::vector<Point> points() const;
    /// The resolved scenario of the point's first run.
    [[nodiscard]] Json resolve(const Point& point) const;
    /// The point's name in error messages.
    [[nodiscard]] std::string origin_of(const Point& point) const;
    /// A resolved scenario as text that does not depend on the file's location.
    [[nodiscard]] std::string identity(Json resolved) const;

    /// The file with its edits applied, and with its name.
    [[nodiscard]] Json as_given() const;
    /// The base folder for relative paths.
    [[nodiscard]] const std::filesystem::path& folder() const { return origin_.folder; }
    /// The resolved study-level keys.
    [[nodiscard]] const Json& study() const { return study_; }
    [[nodiscard]] Settings settings() const { return {study_, origin_.name, registry_}; }
    [[nodiscard]] const Lines& warnings() const { return warnings_; }
    [[nodiscard]] bool is_short() const { return is_short_; }
    /// The command that runs it.
    [[nodiscard]] const std::string& command() const { return command_; }

private:
    void apply_set(const std::string& assignment);
    void warn_of_overridden_sets();

    Json document_;
    Json given_study_;
    Json study_;
    Origin origin_;
    const Registry& registry_;
    Lines warnings_;
    std::string command_;
    bool is_short_ = false;
    int behaviour_;
};

/// The `stop` of a point, as the file and the point's changes give it, without defaults.
Json stop_of_point(const Json& scenario, const Point& point);

/// Every combination of {key: [values]}, with sorted keys and the last varying fastest. Fails at `where` if there are
/// too many.
std::vector<Json> expand_grid(const Json& grid, const Settings& where);

/// Adds the old defaults to a resolved scenario, so that it means what it meant in the given behaviour version. Used to
/// run stored traces and bundles.
Json with_defaults_of_version(Json resolved, int behaviour, const Registry& registry);

}  // namespace hearsay
