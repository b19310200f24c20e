#pragma once

#include "models/caching/delivery/streams.hpp"

namespace hearsay {

/// The greatest rate at which every member gets its streams in time. Their lengths must be in files.
double nominal_rate(const std::vector<Stream>& streams, const Matrix& ccdf);

enum class Pace : std::uint8_t { of_members, of_weakest_user };

/// Takes the quickest of several plans for the same demands, with the lengths in symbols. It tries each with its short
/// streams merged too, and shares the time by the real lengths, the code's overhead and a margin for the losses.
/// A solver's optimum is not unique, so the choice is taken from the pins, or added to them.
DeliveryPlan fit_to_real_lengths(std::vector<DeliveryPlan> plans, const Matrix& ccdf, Pace pace, NamedValues& pins);

}  // namespace hearsay
