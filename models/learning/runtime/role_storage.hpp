#pragma once

#include <utility>

#include <fmt/format.h>

#include "models/learning/api/step.hpp"
#include "sim/core/agent.hpp"

namespace hearsay {

/// An agent that the recorder can measure.
template <class Real>
class NodeAgent : public Agent {
public:
    [[nodiscard]] virtual const Vector<Real>& model() const = 0;

    Time updated_at;
    std::uint32_t updates = 0;
    std::uint32_t node = 0;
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
    Base* operator->() const { return object_; }
    Base& operator*() const { return *object_; }

private:
    Base* object_ = nullptr;
};

/// For the debugger.
template <class Real>
NamedValues describe_state(std::uint32_t round, const Vector<Real>& x, Role<Real>& role) {
    NamedValues state;
    state.set("round", static_cast<double>(round));
    if (x.size() > 0) state.set("x", Numbers(x.begin(), x.end()));
    for (const auto& [name, values] : role.state()) state.set(name, Numbers(values.begin(), values.end()));
    StateVisit visit = StateVisit::showing();
    role.visit(visit);
    state.merge(visit.shown());
    return state;
}

}  // namespace hearsay
