#pragma once

#include "models/data/data_files.hpp"

// From arrays, whose first axis counts the rows, to a data set. `blame` is the key that errors name.
namespace hearsay {

/// Images of rank 4 have their channels first.
template <class Real>
Dataset<Real> join_arrays(const Settings& blame, Array features, const Array& labels, bool bytes_are_pixels);

/// Puts the inputs side by side in each row, unchanged, and records their layout. A name may be empty.
template <class Real>
Dataset<Real> join_tensors(const Settings& blame, const std::vector<std::pair<std::string, Array>>& inputs,
                           const Array& labels);

}  // namespace hearsay
