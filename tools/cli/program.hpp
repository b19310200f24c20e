#pragma once

#include <functional>

#include "sim/config/registry.hpp"

namespace hearsay {

/// The whole `hearsay` command line, with the components that `add_components` adds. Returns the exit status.
/// Traces and resume keys then hold a hash of the running program, so a rebuilt one repeats its runs.
int run_program(int argc, const char* const* argv, const std::function<void(Registry&)>& add_components = {});

}  // namespace hearsay
