#pragma once

#include <array>

#include "sim/core/named_values.hpp"

namespace hearsay {

/// What a scenario says of the two arrays to take from an .npz file: the features, and then the labels.
struct ArrayRequest {
    std::array<std::string, 2> given{};      ///< empty where it names none
    std::array<std::string, 2> inherited{};  ///< tried where the file has no array for the test split
    bool wants_test_split = false;
};

/// Those two among the file's arrays, by their usual names where none is given. A name is empty where that is in doubt.
std::array<std::string, 2> choose_arrays(const Lines& names, const ArrayRequest& request);

}  // namespace hearsay
