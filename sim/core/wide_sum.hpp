#pragma once

#include "sim/core/state_visit.hpp"

namespace hearsay {

/// A sum with twice a double's digits (Knuth's two-sum), so that its value does not depend on how it was grouped.
class WideSum {
public:
    WideSum& operator+=(double term) {
        const double sum = high_ + term;
        const double taken = sum - high_;
        low_ += (high_ - (sum - taken)) + (term - taken);
        high_ = sum;
        return *this;
    }
    WideSum& operator+=(const WideSum& other) {
        low_ += other.low_;
        return *this += other.high_;
    }
    [[nodiscard]] double value() const { return high_ + low_; }

    void visit(StateVisit& state) { state.keep("high", high_, "low", low_); }

private:
    double high_ = 0;
    double low_ = 0;
};

}  // namespace hearsay
