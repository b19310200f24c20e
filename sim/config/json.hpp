#pragma once

#include <nlohmann/json.hpp>
#include <string>
#include <string_view>

#include "sim/base/named_values.hpp"

namespace hearsay {

using Json = nlohmann::ordered_json;

/// Allows comments. Rejects duplicate keys and input over the limits, naming `file` and the key path.
Json parse_json(std::string_view text, std::string_view file);

/// Indented if `indent` is not negative. Bytes that are not UTF-8 are replaced.
std::string dump_json(const Json& value, int indent = -1);

/// Reserves space for keys in an object, which would otherwise copy all its values whenever it grows.
inline void reserve_keys(Json& object, std::size_t keys) { object.get_ref<Json::object_t&>().reserve(keys); }

/// Whole numbers are written without a point, and non-finite ones as null.
Json to_json(const Value& item);
Json to_json(const NamedValues& values);
NamedValues values_from_json(const Json& object);

}  // namespace hearsay
