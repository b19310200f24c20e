#pragma once

#include <span>
#include "sim/core/message.hpp"

namespace hearsay {

// A message of which some packets are lost has a NaN, called a gap, for each value that was wholly or partly in them.
// A sparse vector just lacks those entries. The gaps are filled before an algorithm sees the message.

/// A copy for one receiver, which the caller holds. `lost` is ascending.
Message& copy_without(const Message& message, std::span<const std::uint32_t> lost, std::uint64_t packet_bits,
                      MessagePool& pool);

bool has_gaps(const Message& message);
/// Fills gaps with the values at the same places in `source`, wherever its parts have the same type and length.
void fill_gaps(Message& message, const Payload& source);

/// Fills each gap with the weighted mean of the messages that have that value, or else with 0.
void fill_gaps_with_mean(std::span<Message* const> messages, std::span<const double> weights);

}  // namespace hearsay
