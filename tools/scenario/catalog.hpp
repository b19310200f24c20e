#pragma once

#include <string>

#include "sim/config/registry.hpp"
#include "sim/io/inputs.hpp"
#include "sim/run/job_pool.hpp"
#include "sim/run/metric.hpp"

namespace hearsay {

Registry built_in_components();
/// All of them but the metrics. tools/cmake/components.cmake writes this function.
void add_model_components(Registry& registry);

/// Looks up a metric or an analysis.NAME value.
MetricTraits traits_of(std::string_view name);

/// The schema of a scenario file.
const Type& scenario_type();

/// The top-level keys that describe a study and not one run.
const Parameters& study_parameters();

/// The component registry and the input store, shared by the command line and the Python package.
struct Lab {
    Registry registry = built_in_components();
    InputStore store{};
    std::string program_hash{};  ///< set if the program was built with the user's own components
    /// Replaces `run_jobs` for runs with scripts, since an interpreter runs one thread at a time.
    std::function<decltype(run_jobs)> run_scripted_jobs{};
};

std::string program_version();
/// The hash of the sources that this program was built from.
const char* sources_hash();

/// An entry of `plots`.
Type plot_type();

}  // namespace hearsay
