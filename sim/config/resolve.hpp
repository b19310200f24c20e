#pragma once

#include <filesystem>

#include "sim/config/json.hpp"
#include "sim/config/registry.hpp"

namespace hearsay {

/// Where a scenario came from.
struct Origin {
    std::string name;              ///< how errors name it
    std::filesystem::path folder;  ///< what its paths are relative to
    Lines set_keys;                ///< keys from the command line, whose paths may be relative to the working folder
};

/// Checks `value` against `type` and returns its canonical form: keys in declared order, defaults filled in,
/// components as objects, fractions as numbers, and paths absolute.
Json resolve(const Json& value, const Type& type, const Registry& registry, const Origin& origin,
             const std::string& path = "");

/// The JSON Schema of a type, with a definition for each kind of component.
Json json_schema(const Type& type, const Registry& registry);

}  // namespace hearsay
