#pragma once

#include <string>

#include "sim/config/registry.hpp"
#include "sim/io/inputs.hpp"
#include "sim/run/job_pool.hpp"
#include "sim/run/metric.hpp"

namespace hearsay {

Registry built_in_components();

/// Of a metric or analysis.NAME.
MetricTraits traits_of(std::string_view name);

/// The whole of a scenario file.
const Type& scenario_type();

/// The top-level keys that describe a study and not one run.
const Parameters& study_parameters();

/// What every front end works with.
struct Lab {
    Registry registry = built_in_components();
    InputStore store{};
    std::string program_hash{};  ///< if the program holds its user's own components
    /// In place of `run_jobs` for runs with scripts, since an interpreter runs one thread at a time.
    std::function<decltype(run_jobs)> run_scripted_jobs{};
};

std::string program_version();
/// Of the sources that this program was built from.
const char* sources_hash();

}  // namespace hearsay
