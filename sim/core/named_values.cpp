#include "sim/core/named_values.hpp"

#include <algorithm>
#include <limits>

namespace hearsay {

void Figures::set(std::string_view name, Figure value) {
    for (auto& [known, old] : entries_) {
        if (known == name) {
            old = std::move(value);
            return;
        }
    }
    entries_.emplace_back(name, std::move(value));
}

void Figures::note(std::string sentence) {
    const Figure* old = find("notes");
    Lines notes = old != nullptr ? std::get<Lines>(*old) : Lines{};
    notes.push_back(std::move(sentence));
    set("notes", std::move(notes));
}

void Figures::merge(const Figures& other) {
    for (const auto& [name, value] : other) {
        if (name != "notes") {
            set(name, value);
            continue;
        }
        for (const std::string& sentence : std::get<Lines>(value)) note(sentence);
    }
}

const Figure* Figures::find(std::string_view name) const {
    for (const auto& [known, value] : entries_) {
        if (known == name) return &value;
    }
    return nullptr;
}

std::optional<Figure> Figures::take(std::string_view name) {
    const auto found = std::ranges::find(entries_, name, &std::pair<std::string, Figure>::first);
    if (found == entries_.end()) return std::nullopt;
    Figure value = std::move(found->second);
    entries_.erase(found);
    return value;
}

double Figures::number(std::string_view name) const {
    const double* value = std::get_if<double>(find(name));
    return value != nullptr ? *value : std::numeric_limits<double>::quiet_NaN();
}

}  // namespace hearsay
