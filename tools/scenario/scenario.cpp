#include "tools/scenario/scenario.hpp"

#include <algorithm>
#include <charconv>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "sim/base/error.hpp"
#include "sim/config/limits.hpp"
#include "sim/config/units.hpp"
#include "sim/io/text_encoding.hpp"
#include "tools/scenario/catalog.hpp"
#include "tools/scenario/embedded.hpp"
#include "tools/scenario/text.hpp"

namespace hearsay {
namespace {

/// If the file is missing and a built-in example has its name, fails with a hint.
void suggest_example(const std::filesystem::path& file) {
    std::error_code ignored;
    if (std::filesystem::exists(file, ignored)) return;
    const std::string name = file.stem();
    for (const auto& [path, bytes] : embedded_files()) {
        if (path.ends_with("/" + name + ".json"))
            throw InputError(fmt::format(
                "{}: cannot be read: check the path, or copy the example of that name with `hearsay example {}`",
                file.string(), name));
    }
}

constexpr int kScenarioVersion = 1;

Lines sorted_keys(const Json& object) {
    Lines keys = keys_of(object);
    std::ranges::sort(keys);
    return keys;
}

/// "a.b[2].c" and "a.b.2.c" are the same. Keys inside a sweep, a grid or a variant keep their dots.
Lines split_key(std::string_view key) {
    Lines parts;
    while (!key.empty()) {
        const bool in_tune = !parts.empty() && parts[0] == "tune";
        const std::size_t depth = parts.size() - (in_tune ? 1 : 0);
        const std::string map = depth > 0 ? parts[in_tune ? 1 : 0] : "";
        const bool has_dotted_keys = map == "sweep" || map == "grid" || map == "set" || map == "short";
        const bool is_whole = map == "variants" ? depth == 2 : has_dotted_keys;
        const std::size_t end = is_whole ? key.size() : std::min(key.find_first_of(".[]"), key.size());
        if (end > 0) parts.emplace_back(key.substr(0, end));
        key.remove_prefix(std::min(end + 1, key.size()));
    }
    return parts;
}

void assign(Json& document, const std::string& key, const Json& value, const std::string& origin) {
    const auto fail = [&](std::string_view message) {
        throw InputError(fmt::format("{}: {:.200}: {}", origin, key, message));
    };
    const Lines parts = split_key(key);
    if (parts.empty() || parts.size() > limits::kNesting) fail("expected a key such as stop.rounds");
    Json* at = &document;
    for (const std::string& part : parts) {
        if (at->is_array()) {
            std::size_t item = 0;
            const bool is_number =
                std::from_chars(part.data(), part.data() + part.size(), item).ptr == part.data() + part.size();
            if (!is_number || item >= at->size())
                fail(fmt::format("this is a list of {} items: give a zero-based index instead of \"{}\"", at->size(),
                                 part));
            at = &(*at)[item];
            continue;
        }
        // A plain name is short for {"type": NAME}, and a plain number for the schedule {"scale": NUMBER}.
        if (at->is_number() || at->is_string())
            *at = Json{{at->is_number() || parse_number(at->get<std::string>()) ? "scale" : "type", *at}};
        if (at->is_boolean()) fail(fmt::format("a boolean value has no key \"{}\"", part));
        at = &(*at)[part];
    }
    *at = value;
}

bool is_study_key(const std::string& key) {
    return std::ranges::find(study_parameters(), key, &Parameter::name) != study_parameters().end();
}

}  // namespace

std::string Point::label() const {
    Lines parts;
    if (!variant.empty()) parts.push_back(variant);
    for (const auto& [name, value] : parameters.items()) parts.push_back(name + "=" + value_text(value));
    return fmt::format("{}", fmt::join(parts, ", "));
}

std::string Point::run_id(std::size_t repeat) const { return fmt::format("{}-s{}", stem, seed + repeat); }

bool Point::matches(const Json& choice) const {
    const Json wanted = choice.value("parameters", Json::object());
    for (const auto& [name, value] : wanted.items()) {
        if (parameters.value(name, Json()) != value) return false;
    }
    return choice.value("variant", variant) == variant;
}

Scenario::Scenario(Json document, Origin origin, const ScenarioEdits& edits, const Registry& registry)
    : document_(std::move(document)),
      origin_(std::move(origin)),
      registry_(registry),
      command_("hearsay run " + shell_quote(origin_.name)),
      behaviour_(edits.behaviour) {
    if (!document_.is_object())
        throw InputError(origin_.name + ": expected a JSON object with the keys network, problem and algorithm");
    if (document_.value("version", Json()).is_number() && document_["version"] > kScenarioVersion) {
        throw InputError(fmt::format("{}: version: this hearsay reads scenarios of version {}: upgrade hearsay",
                                     origin_.name, kScenarioVersion));
    }
    is_short_ = edits.shortened && document_.value("short", Json()).is_object();
    const Json shortening = is_short_ ? document_["short"] : Json::object();
    for (const std::string& key : sorted_keys(shortening)) assign(document_, key, shortening[key], origin_.name);
    for (const std::string& assignment : edits.sets) apply_set(assignment);

    given_study_ = Json::object();
    for (const Parameter& parameter : study_parameters()) {
        if (document_.contains(parameter.name)) given_study_[parameter.name] = std::move(document_[parameter.name]);
        document_.erase(parameter.name);
    }
    study_ = hearsay::resolve(given_study_, type::object(study_parameters()), registry, origin_);
    if (!study_.contains("name")) study_["name"] = std::filesystem::path(origin_.name).stem().string();
    for (const char* key : {"variants", "sweep"}) study_.emplace(key, Json::object());
    study_.emplace("expect", Json::array());
    for (Json& expectation : study_["expect"]) expectation["applies"] = expectation["short"] == is_short_;
    warn_of_overridden_sets();
}

Scenario Scenario::load(const std::string& path, const ScenarioEdits& edits, const Registry& registry) {
    suggest_example(path);
    Json document = parse_json(to_utf8(read_file(path, limits::kScenarioBytes)), path);
    const std::filesystem::path folder = std::filesystem::absolute(path).lexically_normal().parent_path();
    return {std::move(document), {path, folder, {}}, edits, registry};
}

Json Scenario::as_given() const {
    Json whole{{"name", study_["name"]}};
    whole.update(document_);
    whole.update(given_study_);
    return whole;
}

void Scenario::apply_set(const std::string& assignment) {
    const std::size_t equals = assignment.find('=');
    if (equals == std::string::npos)
        throw InputError(fmt::format("--set {:.200}: expected dotted.key=VALUE", assignment));
    const std::string key = assignment.substr(0, equals);
    const std::string text = assignment.substr(equals + 1);
    const bool is_json = text.starts_with('{') || text.starts_with('[') || Json::accept(text);
    assign(document_, key, is_json ? parse_json(text, "--set " + key) : Json(text), "--set");
    origin_.set_keys.push_back(key);
    command_ += " --set " + shell_quote(assignment);
}

void Scenario::warn_of_overridden_sets() {
    const auto check = [&](const Json& overrides, const std::string& owner) {
        for (const auto& [key, value] : overrides.items()) {
            for (const std::string& set : origin_.set_keys) {
                if (set == key || set.starts_with(key + "."))
                    warnings_.push_back(
                        fmt::format("--set {} is overridden by {}.{}: set that instead", set, owner, key));
            }
        }
    };
    check(study_["sweep"], "sweep");
    for (const auto& [name, overrides] : study_["variants"].items()) {
        check(overrides, "variants." + name);
        for (const auto& [key, value] : overrides.items()) {
            const bool is_tuned = study_.contains("tune") && study_["tune"]["grid"].contains(key);
            if (study_["sweep"].contains(key) || is_tuned)
                warnings_.push_back(
                    fmt::format("variants.{}.{} is overridden by the sweep or the tuning grid", name, key));
        }
    }
    if (study_.contains("tune")) check(study_["tune"]["grid"], "tune.grid");
}

std::vector<Point> Scenario::points() const {
    const std::vector<Json> grid = expand_grid(study_["sweep"], settings()["sweep"]);
    const Json variants = study_["variants"].empty() ? Json{{"", nullptr}} : study_["variants"];
    const std::size_t repeats = study_.value("repeats", 1);
    if (variants.size() * grid.size() * repeats > limits::kRuns) {
        settings().fail(fmt::format("variants × sweep × repeats is {} runs, and the limit is {}: split the study",
                                    variants.size() * grid.size() * repeats, limits::kRuns));
    }
    std::vector<Point> points;
    for (const auto& [name, overrides] : variants.items()) {
        for (const Json& parameters : grid)
            points.push_back({.variant = name, .parameters = parameters, .repeats = repeats});
    }
    return points;
}

std::string Scenario::origin_of(const Point& point) const {
    return point.label().empty() ? origin_.name
                                 : fmt::format("{} ({:.200})", origin_.name, terminal_text(point.label()));
}

Json Scenario::resolve(const Point& point) const {
    constexpr std::uint64_t kTrialSeeds = 1'000'000'000;  // above the seed of any repeat
    const Origin origin{origin_of(point), origin_.folder, origin_.set_keys};
    Json document = document_;
    const auto apply = [&](const Json& overrides) {
        for (const std::string& key : sorted_keys(overrides)) {
            if (is_study_key(key.substr(0, key.find('.'))))
                throw InputError(
                    fmt::format("{}: {}: cannot differ between runs: move it to the top level", origin.name, key));
            assign(document, key, overrides[key], origin.name);
        }
    };
    if (!study_["variants"].empty()) apply(study_["variants"][point.variant]);
    apply(point.parameters);
    apply(point.tuned);
    if (point.is_trial) apply(study_["tune"]["set"]);
    Json resolved = hearsay::resolve(document, scenario_type(), registry_, origin);
    if (point.is_trial) resolved["seed"] = resolved["seed"].get<std::uint64_t>() + kTrialSeeds;
    if (point.is_trial && resolved.contains("problem")) {
        const Parameters& keys = registry_.find("problem", resolved["problem"]["type"].get<std::string>())->parameters;
        if (std::ranges::count(keys, "validation", &Parameter::name) > 0)
            resolved["problem"]["validation"] = study_["tune"]["validation"];
    }
    return with_defaults_of_version(std::move(resolved), behaviour_, registry_);
}

Json stop_of_point(const Json& scenario, const Point& point) {
    Json document{{"stop", scenario.value("stop", Json::object())}};
    const bool is_variant = scenario.contains("variants") && scenario["variants"].contains(point.variant);
    const Json of_variant = is_variant ? scenario["variants"][point.variant] : Json::object();
    for (const Json* changes : {&of_variant, &point.parameters, &point.tuned}) {
        for (const std::string& key : sorted_keys(*changes)) {
            if (split_key(key).at(0) == "stop") assign(document, key, (*changes)[key], point.label());
        }
    }
    return document["stop"];
}

std::string Scenario::identity(Json resolved) const {
    resolved.erase("seed");
    resolved["record"].erase("trace");
    std::string text = dump_json(resolved);
    const std::string folder = '"' + (origin_.folder / "").string();
    for (std::size_t at = text.find(folder); at != std::string::npos; at = text.find(folder, at + 1))
        text.erase(at + 1, folder.size() - 1);
    return text;
}

std::vector<Json> expand_grid(const Json& grid, const Settings& where) {
    double count = 1;
    for (const Json& values : grid) count *= static_cast<double>(values.size());
    if (count > limits::kRuns)
        where.fail(fmt::format("has {:.3g} combinations, and the limit is {}: use fewer values", count, limits::kRuns));
    std::vector<Json> combinations{Json::object()};
    for (const std::string& key : sorted_keys(grid)) {
        std::vector<Json> longer;
        for (const Json& combination : combinations) {
            for (const Json& value : grid[key]) longer.emplace_back(combination)[key] = value;
        }
        combinations = std::move(longer);
    }
    return combinations;
}

}  // namespace hearsay
