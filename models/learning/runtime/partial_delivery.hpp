#pragma once

#include "models/learning/api/node_services.hpp"

namespace hearsay {

/// For a run whose links may deliver a part of a message. Fails where the lost coordinates cannot be covered.
template <class Real>
void configure_partial_delivery(NodeServices<Real>& services);

}  // namespace hearsay
