#pragma once

#include <cstdlib>
#include <filesystem>
#include <string>
#include <vector>

namespace hearsay {

/// Where named data sets are looked for, in order. The first is the user's own.
inline std::vector<std::string> data_folders() {
    const auto variable = [](const char* name) {
        return std::string(std::getenv(name) != nullptr ? std::getenv(name) : "");
    };
    const std::string shared =
        variable("XDG_DATA_HOME").empty() ? variable("HOME") + "/.local/share" : variable("XDG_DATA_HOME");
    std::vector<std::string> folders{shared + "/hearsay/data", "/usr/local/share/datasets", "/usr/share/datasets"};
    if (!variable("HEARSAY_DATA").empty()) folders.insert(folders.begin(), variable("HEARSAY_DATA"));
    return folders;
}

inline std::filesystem::path own_data_folder() { return data_folders().front(); }

}  // namespace hearsay
