#pragma once

#include <cstddef>
#include <functional>
#include <utility>

#include <algorithm>
#include "sim/config/settings.hpp"
#include "sim/core/arena.hpp"
#include "sim/core/state_visit.hpp"

namespace hearsay {

/// An algorithm's object at one node, whatever its role.
class Role {
public:
    virtual ~Role() = default;
    /// Lists all that changes during a run, besides a model x. Without it the run cannot be checkpointed.
    virtual void visit(StateVisit& state) { state.give_up(); }

    /// For the debugger: the round, and the fields that `visit` names.
    friend NamedValues describe_state(Role& role, std::uint32_t round, Numbers x = {}) {
        NamedValues values;
        values.set("round", static_cast<double>(round));
        if (!x.empty()) values.set("x", std::move(x));
        StateVisit state = StateVisit::showing();
        role.visit(state);
        values.merge(state.shown());
        return values;
    }
};

/// The memory that an algorithm's object takes besides x, as far as its `visit` shows.
struct StateSize {
    static StateSize of(Role& role) {
        StateVisit state = StateVisit::measuring();
        try {
            role.visit(state);
        } catch (const StateVisit::Unlisted&) {
            return {};
        }
        return {state.bytes(), state.empty_vectors()};
    }

    std::size_t bytes = 0;
    std::size_t empty_vectors = 0;  ///< which get the model's length when the node first works
};

/// Builds copies of an algorithm's first object in given memory, so that a node's state lies next to its agent.
template <class Base>
struct Prototype {
    std::size_t size = 0;
    std::function<Base*(void* memory)> copy_to;
    StateSize state{};

    template <class Derived>
    static Prototype of(Derived first) {
        static_assert(alignof(Derived) <= alignof(std::max_align_t));
        const StateSize state = StateSize::of(first);
        return {sizeof(Derived),
                [first = std::move(first)](void* memory) -> Base* { return new (memory) Derived(first); }, state};
    }
};

/// Says which of an algorithm's classes a node runs, by its place in their list.
using RoleChoice = std::function<std::size_t(std::uint32_t node)>;

/// The prototypes of an algorithm's classes.
template <class Base>
struct Roles {
    /// Each class is built from (settings, setup).
    template <class... Classes, class AnySetup>
    static Roles of(const Settings& settings, AnySetup& setup) {
        return {{Prototype<Base>::of(Classes(settings, setup))...}};
    }

    /// Without a choice, every node runs the first class.
    [[nodiscard]] const Prototype<Base>& at(std::uint32_t node, const RoleChoice& role_of) const {
        const std::size_t role = role_of ? role_of(node) : 0;
        if (role >= prototypes.size())
            throw InputError("the algorithm's `role_of` names a class that it does not have");
        return prototypes[role];
    }

    [[nodiscard]] StateSize largest_state() const {
        return std::ranges::max(prototypes, {}, [](const Prototype<Base>& each) { return each.state.bytes; }).state;
    }

    std::vector<Prototype<Base>> prototypes;
};

/// A copy of a prototype in the simulator's arena.
template <class Base>
class ArenaObject {
public:
    ArenaObject() = default;
    ArenaObject(const ArenaObject&) = delete;
    ArenaObject& operator=(const ArenaObject&) = delete;
    ~ArenaObject() {
        if (object_ != nullptr) object_->~Base();
    }

    /// A second call starts afresh in the same memory.
    void copy(const Prototype<Base>& prototype, Arena& arena) {
        void* memory = object_ != nullptr ? dynamic_cast<void*>(object_)
                                          : arena.allocate(prototype.size, alignof(std::max_align_t));
        if (object_ != nullptr) std::exchange(object_, nullptr)->~Base();
        object_ = prototype.copy_to(memory);
    }
    /// The same, and returns the object.
    Base& make(const Prototype<Base>& prototype, Arena& arena) {
        copy(prototype, arena);
        return *object_;
    }

    Base* operator->() const { return object_; }
    Base& operator*() const { return *object_; }

private:
    Base* object_ = nullptr;
};

}  // namespace hearsay
