#pragma once

#include "models/learning/problems/predictor.hpp"

namespace hearsay {

/// The target of each row: a value, ±1, or a class index.
template <class Real>
struct Targets {
    std::vector<Real> train;
    std::vector<Real> test;
    std::size_t classes = 0;    ///< 0 in a regression
    bool are_declared = false;  ///< the mapping from labels to classes does not depend on the rows
};

/// `source` is the problem's `data`, whose `classes` may declare the labels.
template <class Real>
Targets<Real> read_targets(const Settings& source, const Data<Real>& data, Loss loss);

}  // namespace hearsay
