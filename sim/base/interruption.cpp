#include "sim/base/interruption.hpp"

#include <chrono>
#include <utility>

namespace hearsay {
namespace {

thread_local std::function<void()> interruption_check;
thread_local std::chrono::steady_clock::time_point last_check;

}  // namespace

void check_interruption() {
    if (!interruption_check) return;
    const auto now = std::chrono::steady_clock::now();
    if (now - last_check < std::chrono::milliseconds(50)) return;
    last_check = now;
    interruption_check();
}

InterruptionScope::InterruptionScope(std::function<void()> check)
    : outer_(std::exchange(interruption_check, std::move(check))) {}

InterruptionScope::~InterruptionScope() { interruption_check = std::move(outer_); }

}  // namespace hearsay
