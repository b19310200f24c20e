#pragma once

#include "models/caching/delivery/delivery.hpp"

namespace hearsay {

/// Finds each user's decoding over GF(2): by peeling, and by elimination where that stops. All terms must be whole
/// packets. Throws an InputError that names the first user and packet that cannot be decoded.
Delivery find_decodings(Broadcast sent, const Packets& packets, const Demands& demands);

}  // namespace hearsay
