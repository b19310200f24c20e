#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

namespace hearsay {

using Numbers = std::vector<double>;
using Matrix = std::vector<Numbers>;
using Lines = std::vector<std::string>;
using Value = std::variant<double, Numbers, Matrix, std::string, Lines>;

/// Named values in the order they were given: a row of metrics, an analysis, or an agent's state.
class NamedValues {
public:
    void set(std::string_view name, Value value);
    /// Adds a sentence to `notes`.
    void note(std::string sentence);
    /// Copies the other's values, and appends its notes.
    void merge(const NamedValues& other);
    [[nodiscard]] const Value* find(std::string_view name) const;
    /// Removes a value and returns it.
    std::optional<Value> take(std::string_view name);
    /// NaN if there is no such number.
    [[nodiscard]] double number(std::string_view name) const;

    [[nodiscard]] auto begin() const { return entries_.begin(); }
    [[nodiscard]] auto end() const { return entries_.end(); }

private:
    std::vector<std::pair<std::string, Value>> entries_;
};

}  // namespace hearsay
