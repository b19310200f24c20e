#include "sim/base/named_values.hpp"

#include <algorithm>
#include <limits>

namespace hearsay {

void NamedValues::set(std::string_view name, Value value) {
    for (auto& [known, old] : entries_) {
        if (known == name) {
            old = std::move(value);
            return;
        }
    }
    entries_.emplace_back(name, std::move(value));
}

void NamedValues::note(std::string sentence) {
    const Value* old = find("notes");
    Lines notes = old != nullptr ? std::get<Lines>(*old) : Lines{};
    notes.push_back(std::move(sentence));
    set("notes", std::move(notes));
}

void NamedValues::merge(const NamedValues& other) {
    for (const auto& [name, value] : other) {
        if (name == "notes") {
            for (const std::string& sentence : std::get<Lines>(value)) note(sentence);
        } else {
            set(name, value);
        }
    }
}

const Value* NamedValues::find(std::string_view name) const {
    for (const auto& [known, value] : entries_) {
        if (known == name) return &value;
    }
    return nullptr;
}

std::optional<Value> NamedValues::take(std::string_view name) {
    const auto found = std::ranges::find(entries_, name, &std::pair<std::string, Value>::first);
    if (found == entries_.end()) return std::nullopt;
    Value value = std::move(found->second);
    entries_.erase(found);
    return value;
}

double NamedValues::number(std::string_view name) const {
    const double* value = std::get_if<double>(find(name));
    return value != nullptr ? *value : std::numeric_limits<double>::quiet_NaN();
}

}  // namespace hearsay
