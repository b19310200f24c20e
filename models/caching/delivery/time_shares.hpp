#pragma once

#include "models/caching/delivery/streams.hpp"

namespace hearsay {

/// The maximum rate at which every member receives its streams in time. Their lengths must be in files.
double nominal_rate(const std::vector<Stream>& streams, const Matrix& ccdf);

enum class Pace : std::uint8_t { of_members, of_weakest_user };

/// Picks the fastest of several plans for the same demands, with lengths in symbols. Also tries each with its short
/// streams merged. Time shares account for the real lengths, the code's overhead and a margin for losses.
/// A solver's optimum is not unique, so the choice is read from the pins, or added to them.
DeliveryPlan fit_to_real_lengths(std::vector<DeliveryPlan> plans, const Matrix& ccdf, Pace pace, NamedValues& pins);

}  // namespace hearsay
