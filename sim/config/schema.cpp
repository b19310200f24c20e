#include <fmt/format.h>

#include <cmath>

#include "sim/config/resolve.hpp"
#include "sim/config/units.hpp"

namespace hearsay {
namespace {

Json schema_of(const Type& type);

Json text_matching(std::string_view units) {
    return {{"type", "string"}, {"pattern", fmt::format(R"(^\s*[-+0-9.eE]+(\s*/\s*[-+0-9.eE]+)?\s*({})\s*$)", units)}};
}

Json any_of(Json alternatives) { return {{"anyOf", std::move(alternatives)}}; }

Json number_schema(const Type& type) {
    Json number{{"type", type.form == Type::Form::integer ? "integer" : "number"}};
    if (std::isfinite(type.low)) number[type.excludes_low ? "exclusiveMinimum" : "minimum"] = to_json(Value(type.low));
    if (std::isfinite(type.high)) number["maximum"] = to_json(Value(type.high));
    return any_of(Json::array({number, text_matching("")}));
}

// No key is marked as required, since a variant, a sweep or --set may be what supplies it.
Json object_schema(const Parameters& fields) {
    Json schema{{"type", "object"}, {"additionalProperties", false}, {"properties", Json::object()}};
    for (const Parameter& field : fields) {
        Json property = any_of(Json::array({schema_of(field.type), {{"type", "null"}}}));  // null leaves a key out
        property["description"] = field.description + (field.fallback.empty() ? " (required)" : "");
        if (!field.fallback.empty() && field.fallback != kOptional) property["default"] = Json::parse(field.fallback);
        schema["properties"][field.name] = std::move(property);
    }
    return schema;
}

Json schema_of(const Type& type) {
    Json schema = Json::object();
    switch (type.form) {
        case Type::Form::number:
        case Type::Form::integer:
            return number_schema(type);
        case Type::Form::boolean:
            return {{"type", "boolean"}};
        case Type::Form::text:
        case Type::Form::path:
            return {{"type", "string"}};
        case Type::Form::choice:
            schema["enum"] = type.choices;
            for (const std::string& choice : type.choices) schema["enum"].push_back({{"type", choice}});
            break;
        case Type::Form::time:
            return any_of(Json::array({text_matching(std::string(kTimeUnits) + "|µs"),
                                       {{"const", 0}},
                                       {{"type", "string"}, {"pattern", R"(^\s*0\s*$)"}}}));
        case Type::Form::rate:
            return text_matching(kRateUnits);
        case Type::Form::size:
            return text_matching(kSizeUnits);
        case Type::Form::list:
            schema = {{"type", "array"}, {"items", schema_of(type.parts[0])}, {"minItems", to_json(Value(type.low))}};
            if (std::isfinite(type.high)) schema["maxItems"] = to_json(Value(type.high));
            break;
        case Type::Form::object:
            return object_schema(type.fields);
        case Type::Form::map:
            return {{"type", "object"}, {"additionalProperties", schema_of(type.parts[0])}};
        case Type::Form::component:
            return {{"$ref", "#/$defs/" + type.label}};
        case Type::Form::either:
            for (const Type& alternative : type.parts) schema["anyOf"].push_back(schema_of(alternative));
            break;
        case Type::Form::anything:
            break;
    }
    return schema;
}

}  // namespace

Json json_schema(const Type& type, const Registry& registry) {
    Json schema{{"$schema", "https://json-schema.org/draft/2020-12/schema"}, {"title", "hearsay scenario"}};
    schema.update(schema_of(type));
    for (const Component& component : registry.components()) {
        Json& alternatives = schema["$defs"][component.kind]["anyOf"];
        const Json name{{"const", component.name}, {"description", component.description}};
        Json object = object_schema(component.parameters);
        alternatives.push_back(name);
        object["properties"]["type"] = name;
        object["required"].push_back("type");
        alternatives.push_back(std::move(object));
    }
    return schema;
}

}  // namespace hearsay
