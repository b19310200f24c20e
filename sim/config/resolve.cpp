#include "sim/config/resolve.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>

#include "sim/base/error.hpp"
#include "sim/config/settings.hpp"
#include "sim/config/suggest.hpp"
#include "sim/config/units.hpp"

namespace hearsay {
namespace {

using Form = Type::Form;

bool looks_numeric(const Json& value) {
    if (!value.is_string()) return value.is_number();
    const std::string_view text = trim(value.get_ref<const std::string&>());
    return !text.empty() && std::string_view("0123456789+-.").find(text.front()) != std::string_view::npos;
}

bool has_unit(const Json& value) { return value.is_string() && !parse_number(value.get_ref<const std::string&>()); }

/// Whether this is the alternative that the user meant, valid or not.
bool has_shape(const Json& value, const Type& type) {
    switch (type.form) {
        case Form::number:
        case Form::time:
        case Form::rate:
        case Form::size:
            return looks_numeric(value);
        case Form::integer:
            return looks_numeric(value) && !has_unit(value);
        case Form::boolean:
            return value.is_boolean();
        case Form::text:
        case Form::path:
            return value.is_string();
        case Form::choice:
            return value.is_string() && !looks_numeric(value);
        case Form::list:
            return value.is_array() && (value.empty() || has_shape(value[0], type.parts[0]));
        case Form::object:
        case Form::map:
            return value.is_object();
        case Form::component:
            return value.is_object() || (value.is_string() && !looks_numeric(value));
        case Form::either:
            return std::ranges::any_of(type.parts, [&](const Type& part) { return has_shape(value, part); });
        case Form::anything:
            break;
    }
    return true;
}

bool in_range(double number, const Type& type) {
    return (type.excludes_low ? number > type.low : number >= type.low) && number <= type.high;
}

std::string child_path(const std::string& path, const std::string& key) {
    return path.empty() ? key : path + "." + key;
}

class Resolver {
public:
    Resolver(const Json& root, const Registry& registry, const Origin& origin)
        : root_(root), registry_(registry), origin_(origin) {}

    Json operator()(const Json& value, const Type& type, const std::string& path) const {
        switch (type.form) {
            case Form::number:
            case Form::integer:
                return number(value, type, path);
            case Form::time:
            case Form::rate:
            case Form::size:
                return quantity(value, type, path);
            case Form::boolean:
            case Form::text:
                return has_shape(value, type) ? value : mismatch(value, type, path);
            case Form::path:
                return value.is_string() ? file(value.get<std::string>(), path) : mismatch(value, type, path);
            case Form::choice:
                return choice(value, type, path);
            case Form::list:
                return list(value, type, path);
            case Form::object:
                if (!value.is_object()) mismatch(value, type, path);
                return object(value, type.fields, path, Json::object());
            case Form::map:
                return map(value, type, path);
            case Form::component:
                return component(value, type, path);
            case Form::either:
                for (const Type& alternative : type.parts) {
                    if (alternative.form == Form::component && value.contains("type"))
                        return component(value, alternative, path);
                }
                for (const Type& alternative : type.parts) {
                    if (has_shape(value, alternative)) return (*this)(value, alternative, path);
                }
                return mismatch(value, type::either(type.parts), path);
            case Form::anything:
                break;
        }
        return value;
    }

private:
    [[noreturn]] void fail(const std::string& path, std::string_view message) const {
        throw InputError(fmt::format("{}: {:.200}{}{}", origin_.name, path, path.empty() ? "" : ": ", message));
    }

    [[noreturn]] Json mismatch(const Json& value, const Type& type, const std::string& path,
                               std::string_view hint = "") const {
        fail(path, fmt::format("expected {}, found {:.80}{}", describe(type), dump_json(value), hint));
    }

    [[nodiscard]] Json number(const Json& value, const Type& type, const std::string& path) const {
        std::optional<double> number;
        if (value.is_number()) number = value.get<double>();
        if (value.is_string()) number = parse_number(value.get_ref<const std::string&>());
        if (!number || !in_range(*number, type) || (type.form == Form::integer && *number != std::trunc(*number))) {
            mismatch(value, type, path);
        }
        return to_json(Value(*number));
    }

    [[nodiscard]] Json quantity(const Json& value, const Type& type, const std::string& path) const {
        std::string text = value.is_string() ? value.get<std::string>() : value == 0 ? "0" : "";
        std::optional<double> amount;
        std::string_view hint;
        std::string_view units;
        if (type.form == Form::time) {
            if (const auto time = parse_time(text)) amount = time->seconds();
            std::tie(hint, units) = std::pair("not negative and below 285 years", kTimeUnits);
        } else if (type.form == Form::rate) {
            amount = parse_rate(text);
            std::tie(hint, units) = std::pair("from 1bit/s to 1000000Gbit/s; leave it out for no limit", kRateUnits);
        } else {
            amount = parse_size(text);
            std::tie(hint, units) = std::pair("from 1B to 4GiB", kSizeUnits);
        }
        if (!amount || !in_range(*amount, type)) {
            mismatch(value, type, path, fmt::format(". It must carry a unit ({}) and be {}", units, hint));
        }
        return text;
    }

    [[nodiscard]] Json file(const std::string& name, const std::string& path) const {
        if (name.starts_with(kMemoryPrefix)) return name;
        std::error_code ignored;
        std::filesystem::path file = origin_.folder / name;
        const bool from_command_line =
            std::ranges::any_of(origin_.set_keys, [&](const std::string& key) { return path.starts_with(key); });
        if (from_command_line && !std::filesystem::exists(file, ignored)) file = name;
        return std::filesystem::absolute(file, ignored).lexically_normal().string();
    }

    [[nodiscard]] Json choice(const Json& value, const Type& type, const std::string& path) const {
        const bool is_wrapped = value.is_object() && value.size() == 1 && value.contains("type");
        const Json& word = is_wrapped ? value["type"] : value;
        if (!word.is_string()) mismatch(value, type, path);
        const auto& text = word.get_ref<const std::string&>();
        if (std::ranges::find(type.choices, text) == type.choices.end()) {
            fail(path, fmt::format("unknown value \"{:.80}\". {}", text, suggest(text, type.choices)));
        }
        return word;
    }

    [[nodiscard]] Json list(const Json& value, const Type& type, const std::string& path) const {
        if (!value.is_array() || !in_range(static_cast<double>(value.size()), type)) mismatch(value, type, path);
        Json resolved = Json::array();
        for (const Json& element : value) {
            resolved.push_back((*this)(element, type.parts[0], fmt::format("{}[{}]", path, resolved.size())));
        }
        return resolved;
    }

    [[nodiscard]] Json map(const Json& value, const Type& type, const std::string& path) const {
        if (!value.is_object()) mismatch(value, type, path);
        Json resolved = Json::object();
        for (const auto& [key, element] : value.items()) {
            resolved[key] = (*this)(element, type.parts[0], child_path(path, key));
        }
        return resolved;
    }

    /// The given value of a dotted key, or null.
    [[nodiscard]] const Json* find_key(std::string key) const {
        if (key.empty()) return nullptr;
        std::ranges::replace(key, '.', '/');
        const Json::json_pointer pointer("/" + key);
        return root_.contains(pointer) && !root_[pointer].is_null() ? &root_[pointer] : nullptr;
    }

    /// `resolved` holds the keys that have been dealt with.
    [[nodiscard]] Json object(const Json& value, const Parameters& fields, const std::string& path,
                              Json resolved) const {
        for (const auto& [key, unused] : value.items()) {
            if (resolved.contains(key) || std::ranges::find(fields, key, &Parameter::name) != fields.end()) continue;
            std::vector<std::string> names;
            for (const Parameter& field : fields) names.push_back(field.name);
            const std::string owner = resolved.contains("type") ? " for " + resolved["type"].get<std::string>() : "";
            fail(child_path(path, key), fmt::format("unknown key{}. {}", owner, suggest(key, names)));
        }
        reserve_keys(resolved, resolved.size() + fields.size());
        for (const Parameter& field : fields) {
            const auto given = value.find(field.name);
            const std::string field_path = child_path(path, field.name);
            if (given != value.end() && !given->is_null()) {
                resolved[field.name] = (*this)(*given, field.type, field_path);
            } else if (field.fallback.empty()) {
                fail(field_path, fmt::format("missing: add {} ({})", describe(field.type), field.description));
            } else if (const Json* other = find_key(field.fallback_key)) {
                resolved[field.name] = (*this)(*other, field.type, field.fallback_key);
            } else if (field.fallback != kOptional) {
                resolved[field.name] = (*this)(Json::parse(field.fallback), field.type, field_path);
            }
        }
        return resolved;
    }

    [[nodiscard]] Json component(const Json& value, const Type& type, const std::string& path) const {
        const Json name = value.is_object() ? value.value("type", Json()) : value;
        if (!name.is_string()) {
            fail(path, fmt::format(R"(expected {}, as "NAME" or {{"type": "NAME", ...}}. Valid: {})", describe(type),
                                   fmt::join(registry_.names(type.label), ", ")));
        }
        const auto& text = name.get_ref<const std::string&>();
        const Component* component = registry_.find(type.label, text);
        if (component == nullptr) {
            const bool is_scriptable = !registry_.unscriptable_kinds.contains(type.label);
            fail(
                value.is_object() ? child_path(path, "type") : path,
                fmt::format("unknown {} \"{:.80}\". {}{}", type.label, text, suggest(text, registry_.names(type.label)),
                            is_scriptable ? ". To load your own component written in Python, add --import and use the "
                                            "hearsay command of the Python package"
                                          : ""));
        }
        const Json no_keys = Json::object();
        return object(value.is_object() ? value : no_keys, component->parameters, path, {{"type", name}});
    }

    const Json& root_;
    const Registry& registry_;
    const Origin& origin_;
};

}  // namespace

Json resolve(const Json& value, const Type& type, const Registry& registry, const Origin& origin,
             const std::string& path) {
    return Resolver(value, registry, origin)(value, type, path);
}

}  // namespace hearsay
