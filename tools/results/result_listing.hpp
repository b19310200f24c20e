#pragma once

#include "tools/results/result_folder.hpp"

namespace hearsay {

/// Whether a report links to this file in plots/.
bool offers_plot_file(const std::string& page, const std::string& name);

/// The files that a finished study wrote, relative to its folder. Excludes checkpoints, runs of earlier studies and the
/// user's own files.
std::set<std::filesystem::path> list_result_files(const std::filesystem::path& folder, const Manifest& manifest);

}  // namespace hearsay
