#pragma once

#include "tools/results/result_folder.hpp"
#include "tools/scenario/path_keys.hpp"

namespace hearsay {

/// The scenario as a report's page carries it, so that `hearsay run report.html` needs nothing else.
struct PageScenario {
    /// Takes along the small files that describe the network. Training data and code stay where they are.
    static PageScenario of_folder(const std::filesystem::path& folder, const Json& recipe);
    static PageScenario read(const std::string& path);
    static bool is_page(const std::string& path) { return path.ends_with(".html"); }

    /// An element for the page.
    [[nodiscard]] std::string as_html() const;
    /// With the carried files named as they are in memory.
    [[nodiscard]] Json runnable() const;

    Json scenario;  ///< its paths are file names alone
    PathKeys path_keys;
    std::map<std::string, std::string> files{};  ///< that it carries, by name
    Lines needed{};                              ///< the others, which must lie beside the page
};

}  // namespace hearsay
