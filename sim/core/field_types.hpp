#pragma once

#include <string>
#include <type_traits>

#include "sim/core/types.hpp"

namespace hearsay {
class NamedValues;
class StateVisit;
struct Message;
}  // namespace hearsay

// The types that a field of a checkpoint can have.
namespace hearsay::field {

template <class T>
concept Scalar = std::is_arithmetic_v<T> || std::is_enum_v<T> || std::is_same_v<T, Time> || std::is_same_v<T, Bits>;
template <class T>
concept List = requires(T& list) {
    list.size();
    list.begin();
    typename T::value_type;
};
/// Eigen's vectors have an unrelated `visit`.
template <class T>
concept Record = !List<T> && requires(T & record, StateVisit& state) {
    record.visit(state);
};
template <class T>
concept Pair = requires {
    typename T::second_type;
};
template <class T>
concept Optional = requires(T& optional) {
    optional.has_value();
};
template <class T>
concept Map = requires {
    typename T::mapped_type;
};

template <class T>
const std::string& type_name();

template <class T>
std::string describe_type() {
    if constexpr (Scalar<T>) {
        const bool is_signed = std::is_same_v<T, Time> || (std::is_signed_v<T> && !std::is_same_v<T, char>);
        const char* letter = is_signed ? "i" : "u";
        return (std::is_floating_point_v<T> ? "f" : letter) + std::to_string(8 * sizeof(T));
    } else if constexpr (std::is_same_v<T, Message*>) {
        return "message";
    } else if constexpr (std::is_same_v<T, NamedValues>) {
        return "list<record>";
    } else if constexpr (Record<T>) {
        return "record";
    } else if constexpr (Pair<T>) {
        return "pair<" + type_name<typename T::first_type>() + "," + type_name<typename T::second_type>() + ">";
    } else if constexpr (Map<T>) {
        return "list<" + type_name<std::pair<typename T::key_type, typename T::mapped_type>>() + ">";
    } else if constexpr (Optional<T> || List<T>) {
        return "list<" + type_name<typename T::value_type>() + ">";
    } else {
        static_assert(std::is_trivially_copyable_v<T> && !std::is_pointer_v<T>, "give this type a `visit`");
        // A user's plain struct. Built-in classes have none.
        return "bytes" + std::to_string(sizeof(T));
    }
}

/// Such as "u32", "list<f32>" or "record".
template <class T>
const std::string& type_name() {
    static const std::string kName = describe_type<T>();
    return kName;
}

}  // namespace hearsay::field
