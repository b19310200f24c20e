#pragma once

#include "tools/results/result_folder.hpp"
#include "tools/scenario/path_keys.hpp"

namespace hearsay {

/// The scenario embedded in a report, so that `hearsay run report.html` needs nothing else.
struct PageScenario {
    /// Embeds the small files that describe the network, but no training data or code.
    static PageScenario of_folder(const std::filesystem::path& folder, const Json& inputs);
    static PageScenario read(const std::string& path);
    static bool is_page(const std::string& path) { return path.ends_with(".html"); }

    /// An element for the page.
    [[nodiscard]] std::string as_html() const;
    /// The scenario with its paths pointing to the in-memory copies of the embedded files.
    [[nodiscard]] Json runnable() const;

    Json scenario;  ///< its paths are plain file names
    PathKeys path_keys;
    std::map<std::string, std::string> files{};  ///< embedded files, by name
    Lines needed{};                              ///< other files, which must be in the page's folder
};

}  // namespace hearsay
