#pragma once

#include "models/data/dataset.hpp"

namespace hearsay {

/// A problem's `data` and `test_data`, ready to learn from: categories are one-hot, gaps filled and features
/// standardised, in both sets by what the training rows hold.
template <class Real>
Data<Real> load_data(const Settings& problem, RunContext& context);

}  // namespace hearsay
