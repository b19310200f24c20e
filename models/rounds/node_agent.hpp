#pragma once

#include <fmt/format.h>

#include "models/rounds/step.hpp"
#include "sim/core/agent.hpp"
#include "sim/core/message.hpp"
#include "sim/numeric/hash.hpp"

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
class Resident {
public:
    Resident() = default;
    Resident(const Resident&) = delete;
    Resident& operator=(const Resident&) = delete;
    ~Resident() {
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

private:
    Base* object_ = nullptr;
};

/// A scalar travels in the run's precision.
template <class Real>
void append_scalar(Message& message, double scalar) {
    const auto rounded = static_cast<Real>(scalar);
    if (!std::isfinite(rounded)) throw NotFinite();
    message.payload.append_control(rounded);
    message.bits += Bits{8 * sizeof(Real)};
}

inline void seal(Message& message) { message.digest = hash_values(message.payload.bytes()); }

template <class Real>
Figures describe_state(std::uint32_t round, const Vector<Real>& x, const StateList<Real>& others) {
    Figures state;
    state.set("round", static_cast<double>(round));
    if (x.size() > 0) state.set("x", Numbers(x.begin(), x.end()));
    for (const auto& [name, values] : others) state.set(name, Numbers(values.begin(), values.end()));
    return state;
}

/// "node 3", or "nodes 3, 4, 5, 6 and 7 more".
inline std::string name_nodes(std::span<const std::uint32_t> nodes) {
    const std::size_t named = std::min<std::size_t>(nodes.size(), 4);
    return fmt::format("node{} {}{}", nodes.size() == 1 ? "" : "s", fmt::join(nodes.first(named), ", "),
                       named < nodes.size() ? fmt::format(" and {} more", nodes.size() - named) : "");
}

}  // namespace hearsay
