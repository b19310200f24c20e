#pragma once

#include "models/network/media/access.hpp"
#include "models/network/media/interference.hpp"
#include "models/network/media/radio.hpp"
#include "models/network/mobility/contact_plan.hpp"

namespace hearsay {

/// A flight that cannot be expected to arrive.
struct Jam {
    const Flight* flight;
    std::string cause;
};

/// Why a flight with this many symbols left takes too long even without other transmitters; empty if it does not.
std::optional<Jam> find_weak_signal(const Flight& flight, std::uint64_t symbols, const LinkFading& fading, Time now);

/// Examines radios that have received nothing for many slots. A node stops only once its message is delivered, so if no
/// listener is likely to receive now, none ever will.
struct JamSearch {
    [[nodiscard]] std::optional<Jam> find_lasting_collision() const;
    [[nodiscard]] std::optional<Jam> find_drowned_signal(const Interference& interference) const;
    /// Each receiver transmits in every slot itself, so nothing is heard wherever the nodes are, until a link goes
    /// down.
    [[nodiscard]] std::optional<Jam> find_deadlock(const ContactPlan& contacts, Time until) const;
    /// For a sensing rule, whose chances are not known.
    [[nodiscard]] std::optional<Jam> blame_rule() const;

    const std::vector<Radio>& radios;
    const Access& access;
    const LinkFading& fading;
    Time now;
    std::function<std::span<const std::uint32_t>(std::uint32_t node)> heard_by;
};

}  // namespace hearsay
