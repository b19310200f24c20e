#pragma once

// The one public header. docs/how-to/cpp.md lists the names that later releases keep; the others are details.

#include "models/learning/api/async_peer.hpp"
#include "models/learning/api/peer.hpp"
#include "models/learning/api/server.hpp"
#include "models/network/links/duration.hpp"
#include "models/network/links/impairments.hpp"
#include "models/network/metrics/callback.hpp"
#include "models/network/runtime/protocol.hpp"
#include "models/network/transport/medium.hpp"
#include "tools/cli/program.hpp"
