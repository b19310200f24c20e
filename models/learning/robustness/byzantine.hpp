#pragma once

#include "sim/numeric/random.hpp"
#include "sim/run/run_context.hpp"

namespace hearsay {

/// In place of its vector v, a faulty node sends own · v + mean · μ + deviation · σ + noise · N(0, I). μ and σ are, by
/// coordinate, those of the honest vectors that the receiver combines with it.
struct Attack {
    [[nodiscard]] bool is_omniscient() const { return mean != 0 || deviation != 0; }

    double own = 0;
    double mean = 0;
    double deviation = 0;
    double noise = 0;
    bool flips_labels = false;
};

constexpr Kind<Attack(const Settings&)> kAttack{"attack"};

/// A run's faulty nodes. An omniscient one tailors its vector to each receiver, so a vector is replaced as it is read;
/// its message keeps the honest payload and bits.
class Byzantine {
public:
    /// Also sets `context.faulty_nodes`. `nodes` leaves out a server, which is always honest.
    Byzantine(std::size_t nodes, RunContext& context);

    [[nodiscard]] bool exist() const { return !is_faulty_.empty(); }
    [[nodiscard]] bool is_faulty(std::uint32_t node) const { return node < is_faulty_.size() && is_faulty_[node]; }

    Attack attack;
    Streams noise;

private:
    std::vector<bool> is_faulty_;
};

Parameter byzantine_parameter();

}  // namespace hearsay
