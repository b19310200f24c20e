#pragma once

#include <stdexcept>

namespace hearsay {

/// An error in the user's input. The message names the file, the key and the fix.
class InputError : public std::runtime_error {
public:
    using std::runtime_error::runtime_error;
};

/// Checks an invariant of the program itself, in release builds too.
inline void ensure(bool holds, const char* invariant) {
    if (!holds) [[unlikely]] {
        throw std::logic_error(invariant);
    }
}

}  // namespace hearsay
