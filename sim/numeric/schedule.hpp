#pragma once

#include "sim/numeric/elementary.hpp"

namespace hearsay {

/// A step size by round: scale · ratio^t, or scale / (t + shift)^power.
struct Schedule {
    double scale = 0;
    double power = 0;
    double shift = 0;
    double ratio = 1;

    [[nodiscard]] double operator()(double t) const {
        return ratio != 1 ? scale * portable::pow(ratio, t) : scale / portable::pow(t + shift, power);
    }
    [[nodiscard]] bool constant() const { return power == 0 && ratio == 1; }
    friend bool operator==(const Schedule&, const Schedule&) = default;
};

}  // namespace hearsay
