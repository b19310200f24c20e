#pragma once

#include <map>
#include <string_view>

namespace hearsay {

/// The files compiled into the program, by the names that tools/cmake/embed.cmake gives them.
const std::map<std::string_view, std::string_view>& embedded_files();

inline std::string_view embedded_file(std::string_view name) { return embedded_files().at(name); }

}  // namespace hearsay
