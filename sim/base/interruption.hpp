#pragma once

#include <exception>
#include <functional>

namespace hearsay {

/// Thrown to unwind a run that has been asked to stop.
struct Interrupted : std::exception {};

/// Long loops outside the kernel call this often. It throws if the user has asked to stop.
void check_interruption();

/// While it exists, `check_interruption` on this thread calls `check`, at most twenty times a second.
class InterruptionScope {
public:
    explicit InterruptionScope(std::function<void()> check);
    InterruptionScope(const InterruptionScope&) = delete;
    InterruptionScope& operator=(const InterruptionScope&) = delete;
    ~InterruptionScope();

private:
    std::function<void()> outer_;
};

}  // namespace hearsay
