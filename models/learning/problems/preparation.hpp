#pragma once

#include "models/learning/problems/predictor.hpp"

namespace hearsay {

/// A problem's `data` and `test_data`, ready to learn from: categories are one-hot, gaps filled and features
/// standardised, in both sets by what the training rows hold.
template <class Real>
Data<Real> load_data(const Settings& problem, RunContext& context);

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

/// A copy of the first `count` rows plus a canary row. Null if their storage format cannot hold the canary.
template <class Real>
std::shared_ptr<const Dataset<Real>> with_canary(const Dataset<Real>& rows, std::size_t count, Canary canary);

}  // namespace hearsay
