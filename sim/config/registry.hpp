#pragma once

#include <any>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string_view>

#include "sim/config/parameter.hpp"

namespace hearsay {

/// A kind of component, such as "topology", with the signature of its factories.
template <class Signature>
struct Kind {
    using Factory = std::function<Signature>;
    const char* name;
};

/// The script interpreter, whose state is shared between runs.
class Interpreter {
public:
    virtual ~Interpreter() = default;

    /// Before a run's first script: undoes what earlier runs have changed, and seeds the global generators.
    virtual void begin_run(std::uint64_t seed) = 0;
    /// Resets the variables and generators that one component's code refers to.
    virtual void begin_component(const std::string& kind, const std::string& name) = 0;
    /// For checkpoints: the states of all those generators, and the variables that the run has changed.
    virtual void visit(class StateVisit& state) = 0;
    /// The files that scripts have opened for reading since `begin_run`.
    [[nodiscard]] virtual std::vector<std::string> files_read() const = 0;
};

/// Metadata of a component that an interpreter runs.
struct Script {
    std::string hash;                          ///< hash of its code, without comments
    std::string module;                        ///< empty if it was defined in a notebook
    std::string import_word;                   ///< the argument for `--import`
    std::map<std::string, std::string> files;  ///< source of the module and of its local imports
    std::string environment;                   ///< the versions of the interpreter and its libraries
    std::string caveat;                        ///< a warning for the notes of each run that uses it, or empty
    std::shared_ptr<Interpreter> interpreter;
};

/// Something that a scenario can name, described once.
struct Component {
    std::string kind;
    std::string name;
    std::string description;
    Parameters parameters;
    std::vector<std::any> factories;  ///< one, or one per precision
    std::optional<Script> script{};
    bool is_built_in = false;

    template <class Signature>
    Component& with(Kind<Signature> /*kind*/, typename Kind<Signature>::Factory factory) {
        factories.emplace_back(std::move(factory));
        return *this;
    }

    /// Null if it has none of this signature.
    template <class Signature>
    [[nodiscard]] const typename Kind<Signature>::Factory* factory(Kind<Signature> /*kind*/) const {
        for (const std::any& each : factories) {
            if (const auto* found = std::any_cast<typename Kind<Signature>::Factory>(&each)) return found;
        }
        return nullptr;
    }
};

class Registry {
public:
    template <class Signature>
    Component& add(Kind<Signature> kind, const char* name, const char* description, const Parameters& parameters,
                   typename Kind<Signature>::Factory factory) {
        return declare(kind.name, name, description, parameters).with(kind, std::move(factory));
    }

    [[nodiscard]] const Component* find(std::string_view kind, std::string_view name) const;
    [[nodiscard]] std::vector<std::string> names(std::string_view kind) const;
    /// In the order of their first components.
    [[nodiscard]] std::vector<std::string> kinds() const;
    [[nodiscard]] const std::deque<Component>& components() const { return components_; }

    /// For a component that has no factory, since the model that uses it reads its settings.
    Component& declare(const char* kind, const char* name, const char* description, const Parameters& parameters);

    /// Why users cannot write a kind of component in Python. They can write every kind that is not here.
    std::map<std::string, std::string> unscriptable_kinds;

    /// Marks all components so far as built in, to tell them from user-defined ones.
    void mark_built_in() {
        for (Component& component : components_) component.is_built_in = true;
    }

private:
    std::deque<Component> components_;
};

}  // namespace hearsay
