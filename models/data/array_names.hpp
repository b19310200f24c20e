#pragma once

#include <array>

#include "sim/base/named_values.hpp"

namespace hearsay {

/// A scenario's choice of the two arrays in an .npz file: the features, and then the labels.
struct ArrayRequest {
    std::array<std::string, 2> given{};      ///< empty if not specified
    std::array<std::string, 2> inherited{};  ///< tried where the file has no array for the test split
    bool wants_test_split = false;
};

/// Chooses the feature and label arrays, by common names where none is given. A name is empty if it is ambiguous.
std::array<std::string, 2> choose_arrays(const Lines& names, const ArrayRequest& request);

}  // namespace hearsay
