#pragma once

// The one public header. docs/cpp.md lists the names that later releases keep; the headers below are details.

#include "models/links/duration.hpp"
#include "models/links/impairments.hpp"
#include "models/links/medium.hpp"
#include "models/rounds/async_peer.hpp"
#include "models/rounds/peer.hpp"
#include "models/rounds/server.hpp"
#include "tools/cli/program.hpp"
