#include "sim/config/registry.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "sim/base/error.hpp"

namespace hearsay {

Component& Registry::declare(const char* kind, const char* name, const char* description,
                             const Parameters& parameters) {
    if (find(kind, name) != nullptr) {
        throw InputError(fmt::format("the {} \"{}\" already exists: give yours another name", kind, name));
    }
    return components_.emplace_back(Component{kind, name, description, parameters, {}});
}

const Component* Registry::find(std::string_view kind, std::string_view name) const {
    for (const Component& component : components_) {
        if (component.name == name && component.kind == kind) return &component;
    }
    return nullptr;
}

std::vector<std::string> Registry::names(std::string_view kind) const {
    std::vector<std::string> names;
    for (const Component& component : components_) {
        if (component.kind == kind) names.push_back(component.name);
    }
    std::ranges::sort(names);
    return names;
}

std::vector<std::string> Registry::kinds() const {
    std::vector<std::string> kinds;
    for (const Component& component : components_) {
        if (std::ranges::find(kinds, component.kind) == kinds.end()) kinds.push_back(component.kind);
    }
    return kinds;
}

}  // namespace hearsay
