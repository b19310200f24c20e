#pragma once

#include <functional>
#include <memory>
#include "sim/numeric/elementary.hpp"

namespace hearsay {

/// A step size by round: scale · ratio^t, scale / (t + shift)^power, or scale · rule(t).
struct Schedule {
    using Rule = std::function<double(double t)>;

    static Schedule of(Rule rule) { return {.scale = 1, .rule = std::make_shared<const Rule>(std::move(rule))}; }

    double scale = 0;
    double power = 0;
    double shift = 0;
    double ratio = 1;
    std::shared_ptr<const Rule> rule{};

    [[nodiscard]] double operator()(double t) const {
        if (rule) return scale * (*rule)(t);
        return ratio != 1 ? scale * portable::pow(ratio, t) : scale / portable::pow(t + shift, power);
    }
    [[nodiscard]] bool is_power_law() const { return ratio == 1 && !rule; }
    [[nodiscard]] bool constant() const { return power == 0 && is_power_law(); }
    friend bool operator==(const Schedule&, const Schedule&) = default;
};

}  // namespace hearsay
