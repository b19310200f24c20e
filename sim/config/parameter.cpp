#include "sim/config/parameter.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>

namespace hearsay {

Parameter::Parameter(const char* name, Type type, const char* description, const char* fallback)
    : name(name), type(std::move(type)), description(description), fallback(fallback) {}
Parameter::Parameter(const Parameter& other) = default;
Parameter& Parameter::operator=(const Parameter& other) = default;
Parameter::~Parameter() = default;

Parameters operator+(Parameters first, const Parameters& second) {
    first.insert(first.end(), second.begin(), second.end());
    return first;
}

namespace type {

using Form = Type::Form;

Type number() { return {.form = Form::number}; }
Type positive() { return {.form = Form::number, .low = 0, .excludes_low = true}; }
Type non_negative() { return {.form = Form::number, .low = 0}; }
Type between(double low, double high) { return {.form = Form::number, .low = low, .high = high}; }
Type fraction() { return {.form = Form::number, .low = 0, .high = 1, .excludes_low = true}; }
Type probability() { return between(0, 1); }
Type integer(double low, double high) { return {.form = Form::integer, .low = low, .high = high}; }
Type boolean() { return {.form = Form::boolean}; }
Type text() { return {.form = Form::text}; }
Type path() { return {.form = Form::path}; }
Type choice(std::vector<std::string> choices) { return {.form = Form::choice, .choices = std::move(choices)}; }
Type time() { return {.form = Form::time, .low = 0, .high = 9e9}; }
Type positive_time() { return {.form = Form::time, .low = 1e-9, .high = 9e9}; }
Type rate() { return {.form = Form::rate, .low = 1, .high = 1e15}; }
Type size() { return {.form = Form::size, .low = 1, .high = 0x1p32}; }
Type list(Type element, double least, double most) {
    return {.form = Form::list, .low = least, .high = most, .parts = {std::move(element)}};
}
Type object(Parameters fields) { return {.form = Form::object, .fields = std::move(fields)}; }
Type map(Type element) { return {.form = Form::map, .parts = {std::move(element)}}; }
Type component(std::string kind) { return {.form = Form::component, .label = std::move(kind)}; }
Type either(std::vector<Type> alternatives, std::string label) {
    return {.form = Form::either, .label = std::move(label), .parts = std::move(alternatives)};
}
Type anything() { return {}; }

Type schedule() {
    const Parameters decay{{"scale", non_negative(), "Constant factor of the schedule"},
                           {"power", number(), "Exponent: divides by (t + shift)^power", kOptional},
                           {"shift", non_negative(), "Offset added to the round t", kOptional},
                           {"ratio", positive(), "Decay factor: multiplies by ratio^t instead", kOptional}};
    return either({non_negative(), object(decay), component("schedule")}, "a schedule");
}

}  // namespace type

namespace {

std::string describe_range(const Type& type) {
    const bool low = std::isfinite(type.low);
    const bool high = std::isfinite(type.high);
    if (low && high && !type.excludes_low) return fmt::format(" from {} to {}", type.low, type.high);
    std::string range;
    if (low) range = fmt::format(" {} {}", type.excludes_low ? "above" : "of at least", type.low);
    if (high) range += fmt::format("{} at most {}", low ? " and" : "", type.high);
    return range;
}

std::string describe_list(const Type& type) {
    const std::string length = type.low == type.high ? fmt::format(" of {}", type.low) : "";
    return fmt::format("a {}list{}, each {}", length.empty() && type.low > 0 ? "non-empty " : "", length,
                       describe(type.parts[0]));
}

}  // namespace

std::string describe(const Type& type) {
    std::vector<std::string> words;
    switch (type.form) {
        case Type::Form::number:
            return "a number" + describe_range(type);
        case Type::Form::integer:
            return "a whole number" + describe_range(type);
        case Type::Form::boolean:
            return "true or false";
        case Type::Form::text:
            return "text";
        case Type::Form::path:
            return "a file's path";
        case Type::Form::choice:
            return fmt::format("{}\"{}\"", type.choices.size() > 1 ? "one of " : "", fmt::join(type.choices, "\", \""));
        case Type::Form::time:
            return type.low > 0 ? "a positive time such as \"5ms\"" : "a time such as \"5ms\"";
        case Type::Form::rate:
            return "a rate such as \"10Mbit/s\"";
        case Type::Form::size:
            return "a size such as \"150kB\"";
        case Type::Form::list:
            return describe_list(type);
        case Type::Form::object:
            for (const Parameter& field : type.fields) words.push_back(field.name);
            return fmt::format("an object with {}", fmt::join(words, ", "));
        case Type::Form::map:
            return "an object";
        case Type::Form::component:
            return fmt::format("a type of {}", type.label);
        case Type::Form::either:
            for (const Type& alternative : type.parts) words.push_back(describe(alternative));
            return type.label.empty() ? fmt::format("{}", fmt::join(words, ", or ")) : type.label;
        case Type::Form::anything:
            break;
    }
    return "any value";
}

}  // namespace hearsay
