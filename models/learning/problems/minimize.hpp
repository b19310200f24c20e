#pragma once

#include "models/learning/problems/problem.hpp"

namespace hearsay {

/// Minimises a smooth convex function from 0 by L-BFGS. objective(x, gradient) returns the value.
Optimum minimize(std::size_t dimension, const std::function<double(const Vector<double>&, Vector<double>&)>& objective);

}  // namespace hearsay
