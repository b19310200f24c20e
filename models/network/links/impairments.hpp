#pragma once

#include <cstdint>
#include <memory>

#include "sim/config/settings.hpp"
#include "sim/numeric/random.hpp"

namespace hearsay {

/// Decides which messages a link loses. One object serves many links.
class Erasure {
public:
    virtual ~Erasure() = default;

    /// `state` belongs to the link and starts at 0; `random` belongs to this message.
    virtual bool erases(std::uint8_t& state, Random& random) const = 0;
    /// Whether nothing can get through from this state on, so that resending is pointless.
    [[nodiscard]] virtual bool is_dead(std::uint8_t /*state*/) const { return false; }
};

constexpr Kind<std::shared_ptr<const Erasure>(const Settings&)> kErasure{"erasure"};
/// Gives the standard deviation of Gaussian noise on each coordinate.
constexpr Kind<double(const Settings&)> kNoise{"noise"};

/// From a probability or a model; null if nothing is ever lost.
std::shared_ptr<const Erasure> read_erasure(const Settings& settings);

}  // namespace hearsay
