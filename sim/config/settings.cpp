#include "sim/config/settings.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "sim/base/error.hpp"
#include "sim/config/json.hpp"
#include "sim/config/limits.hpp"
#include "sim/config/units.hpp"

namespace hearsay {

struct Settings::Document {
    Json root;
    std::string origin;
    const Registry* registry;
    mutable std::vector<const Component*> scripted{};
};

Settings::Settings(const Json& resolved, std::string origin, const Registry& registry)
    : document_(std::make_shared<Document>(Document{resolved, std::move(origin), &registry})),
      value_(&document_->root) {}

Settings::Settings(std::shared_ptr<const Document> document, const Json* value, std::string path)
    : document_(std::move(document)), value_(value), path_(std::move(path)) {}

Settings Settings::operator[](std::string_view key) const {
    const std::string name(key);
    const Json* child = value_ != nullptr && value_->contains(name) ? &value_->at(name) : nullptr;
    return {document_, child, path_.empty() ? name : path_ + "." + name};
}

const Json& Settings::value() const {
    if (value_ == nullptr) fail("missing: add it");
    return *value_;
}

const Registry& Settings::registry() const { return *document_->registry; }

bool Settings::is_number() const { return value_ != nullptr && value_->is_number(); }
bool Settings::is_text() const { return value_ != nullptr && value_->is_string(); }
bool Settings::is_list() const { return value_ != nullptr && value_->is_array(); }

double Settings::number() const { return value().get<double>(); }
bool Settings::flag() const { return value().get<bool>(); }
const std::string& Settings::text() const { return value().get_ref<const std::string&>(); }
Time Settings::time() const { return parse_time(text()).value(); }
double Settings::rate() const { return parse_rate(text()).value(); }
std::size_t Settings::bytes() const { return static_cast<std::size_t>(std::llround(parse_size(text()).value())); }
Numbers Settings::numbers() const { return value().get<Numbers>(); }
std::string Settings::dump() const { return value_ != nullptr ? dump_json(*value_) : "null"; }

Schedule Settings::schedule(int first) const {
    if (is_number()) return {.scale = number()};
    const Json& given = value();
    if (given.contains("type")) return make(kSchedule);
    if (given.contains("ratio") && (given.contains("power") || given.contains("shift"))) {
        fail("give either ratio, or power and shift");
    }
    const Schedule schedule{given["scale"].get<double>(), given.value("power", 0.0), given.value("shift", 0.0),
                            given.value("ratio", 1.0)};
    if (!std::isfinite(schedule(first)))
        fail(fmt::format("the schedule is infinite in the first round, t = {}: give a positive shift", first));
    return schedule;
}

Matrix Settings::matrix() const {
    auto rows = value().get<Matrix>();
    for (std::size_t row = 1; row < rows.size(); ++row) {
        if (rows[row].size() != rows[0].size()) {
            fail(fmt::format("row {} has {} numbers but row 0 has {}: make them equally long", row, rows[row].size(),
                             rows[0].size()));
        }
    }
    return rows;
}

std::vector<Settings> Settings::items() const {
    std::vector<Settings> items;
    if (value_ == nullptr) return items;
    for (const Json& item : *value_) items.push_back({document_, &item, fmt::format("{}[{}]", path_, items.size())});
    return items;
}

std::string Settings::one_of(const std::vector<std::string>& keys) const {
    std::vector<std::string> given;
    std::ranges::copy_if(keys, std::back_inserter(given), [&](const std::string& key) { return bool((*this)[key]); });
    if (given.size() != 1) {
        fail(fmt::format("give exactly one of {}; found {}", fmt::join(keys, ", "),
                         given.empty() ? "none" : fmt::format("{}", fmt::join(given, " and "))));
    }
    return given[0];
}

const std::any& Settings::factory(std::string_view kind, const std::type_info& signature) const {
    if (const Component* component = registry().find(kind, type())) {
        note_use(*component);
        for (const std::any& factory : component->factories) {
            if (factory.type() == signature) return factory;
        }
    }
    fail(fmt::format("the {} \"{}\" is not compatible with this algorithm: choose another", kind, type()));
}

const std::vector<const Component*>& Settings::scripted() const { return document_->scripted; }

void Settings::note_use(const Component& component) const {
    if (!component.script || std::ranges::count(document_->scripted, &component) > 0) return;
    Interpreter& interpreter = *component.script->interpreter;
    if (document_->scripted.empty()) interpreter.begin_run(document_->root.value("seed", std::uint64_t{0}));
    interpreter.begin_component(component.kind, component.name);
    document_->scripted.push_back(&component);
}

void Settings::fail(std::string_view message) const {
    throw InputError(fmt::format("{}: {}{}{}", document_->origin, path_, path_.empty() ? "" : ": ", message));
}

void Settings::require_memory(double bytes, std::string_view purpose) const {
    if (bytes <= limits::memory()) return;
    fail(fmt::format("{} would take about {:.3g} GB of memory, but only {:.3g} GB is available: make it smaller",
                     purpose, bytes / 1e9, limits::memory() / 1e9));
}

}  // namespace hearsay
