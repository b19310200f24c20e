#pragma once

#include <algorithm>
#include <functional>
#include <map>
#include <numeric>
#include <set>
#include <string>

#include <doctest/doctest.h>
#include <fmt/ranges.h>

#include "models/network/transport/events.hpp"
#include "sim/config/registry.hpp"
#include "sim/config/settings.hpp"
#include "sim/core/simulator.hpp"
#include "sim/run/world.hpp"

namespace hearsay {

/// A scenario's text, changed as by --set.
struct Trial {
    std::string text;
    Lines sets{};
    unsigned threads = 1;
    std::map<std::string, std::string> files{};  ///< by path, which starts with memory:
    std::function<void(Registry&)> extend{};
    std::function<void(World&)> prepare{};

    [[nodiscard]] Trial with(const Lines& more) const;
};

struct Result {
    double operator[](std::string_view metric) const { return measured.last.number(metric); }
    [[nodiscard]] Numbers numbers(std::string_view metric) const {
        return std::get<Numbers>(*measured.last.find(metric));
    }
    [[nodiscard]] Matrix states() const { return std::get<Matrix>(*measured.last.find("states")); }
    [[nodiscard]] std::vector<EventRecord> of_kind(EventKind kind) const;

    Measurements measured;
    NamedValues analysis;
    Outcome outcome;
    FingerprintMark fingerprint;
    std::vector<EventRecord> events;  ///< the first million
};

Result simulate(const Trial& trial);
NamedValues theory(const Trial& trial);
/// The message with which the scenario is refused; empty if it runs.
std::string refusal(const Trial& trial);
std::string notes_of(const NamedValues& analysis);
/// A component's resolved settings.
Settings settings_of(const char* kind, const std::string& text);

inline bool has(const std::string& text, std::string_view part) { return text.find(part) != std::string::npos; }
inline doctest::Approx near(double value, double relative = 1e-9) {
    return doctest::Approx(value).epsilon(relative).scale(1e-6);
}

/// Four nodes on a ring, each pulled toward its own point, for 20 rounds of DSGD in float64.
Trial ring_of_four();
/// The same with a server and FedAvg.
Trial four_clients();
/// 60 random images of 12 × 12 in three classes, as memory:images and memory:labels in the IDX format.
std::map<std::string, std::string> small_images();

}  // namespace hearsay
