#pragma once

#include "tools/python/bridge.hpp"
#include "tools/runner/study.hpp"

namespace hearsay {

/// Hands a study's runs to a Dispatcher of the package's _dispatch.py.
RunDelegate delegate_to(const py::object& dispatcher);

/// The other end: what the package's _worker.py performs those runs with.
void bind_task_runner(py::module_& module);

}  // namespace hearsay
