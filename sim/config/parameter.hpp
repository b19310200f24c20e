#pragma once

#include <limits>
#include <string>
#include <vector>

namespace hearsay {

struct Parameter;

/// What a scenario value may be. Checking, error messages, `list`, the schema and the reference all read this.
template <class Field>  // so that Parameter, which holds a Type, may still be incomplete here
struct TypeOf {
    enum class Form {
        number,
        integer,
        boolean,
        text,
        path,
        choice,
        time,
        rate,
        size,
        list,
        object,
        map,
        component,
        either,
        anything
    };

    Form form = Form::anything;
    std::string label{};                                    ///< a component's kind, or a short name for a compound type
    double low = -std::numeric_limits<double>::infinity();  ///< for a list: its minimum length
    double high = std::numeric_limits<double>::infinity();
    bool excludes_low = false;
    std::vector<std::string> choices{};
    std::vector<TypeOf> parts{};  ///< the element type of a list or map, or the alternatives
    std::vector<Field> fields{};
};
using Type = TypeOf<Parameter>;

/// In place of a default: the key may be left out, and then has no value.
constexpr const char* kOptional = "null";

struct Parameter {
    /// `fallback` is the default as JSON text. Without one the key is required.
    Parameter(const char* name, Type type, const char* description, const char* fallback = "");
    Parameter(const Parameter& other);
    Parameter& operator=(const Parameter& other);
    ~Parameter();

    std::string name;
    Type type;
    std::string description;
    std::string fallback;
    std::string fallback_key;  ///< for an optional key: the scenario's key whose value it takes, such as "stop.rounds"
};

using Parameters = std::vector<Parameter>;

Parameters operator+(Parameters first, const Parameters& second);

namespace type {

Type number();
Type positive();
Type non_negative();
Type between(double low, double high);
/// In (0, 1].
Type fraction();
Type probability();
Type integer(double low, double high = 1e9);
Type boolean();
Type text();
Type path();
Type choice(std::vector<std::string> choices);
Type time();
Type positive_time();
Type rate();
Type size();
Type list(Type element, double least = 0, double most = std::numeric_limits<double>::infinity());
Type object(Parameters fields);
/// An object with keys of the user's choosing.
Type map(Type element);
Type component(std::string kind);
/// The alternatives must differ in JSON type: number, string, list, or object. An object with a `type` is a component.
Type either(std::vector<Type> alternatives, std::string label = "");
Type anything();
Type schedule();

}  // namespace type

/// "a whole number from 1 to 10", "a time such as 5ms".
std::string describe(const Type& type);

}  // namespace hearsay
