#pragma once

#include "tools/results/result_folder.hpp"

namespace hearsay {

/// Whether a report's page offers this file of plots/.
bool offers_plot_file(const std::string& page, const std::string& name);

/// What a finished study has written, by its path from the folder. Checkpoints, the runs of earlier studies and the
/// user's own files are left out.
std::set<std::filesystem::path> list_result_files(const std::filesystem::path& folder, const Manifest& manifest);

}  // namespace hearsay
