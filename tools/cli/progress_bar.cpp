#include <atomic>
#include <csignal>

#include <sys/time.h>
#include <unistd.h>

#include "tools/cli/commands.hpp"

namespace hearsay {
namespace {

// Signal handlers can access only globals.
std::atomic<bool> is_interrupted = false;
std::atomic<bool> saves_before_exit = false;

void print_from_handler(std::string_view message) {
    std::ignore = write(STDERR_FILENO, message.data(), message.size());
}

void end_at_once(int /*signal*/) {
    print_from_handler("\nhearsay: interrupted. Finished runs are kept.\n");
    _exit(kInterrupted);
}

void note_interruption(int signal) {
    is_interrupted = true;
    if (saves_before_exit) {
        print_from_handler("\nhearsay: saving the active runs for --continue. A second signal exits immediately.\n");
    } else {  // a library's solver cannot be asked to stop
        constexpr itimerval kGracePeriod{.it_interval = {}, .it_value = {.tv_sec = 0, .tv_usec = 600'000}};
        std::signal(SIGALRM, end_at_once);
        setitimer(ITIMER_REAL, &kGracePeriod, nullptr);
    }
    std::signal(signal, SIG_DFL);  // a second one kills at once
}

}  // namespace

ProgressBar::ProgressBar(bool saves_first)
    : previous_on_interrupt_(std::signal(SIGINT, note_interruption)),
      previous_on_terminate_(std::signal(SIGTERM, note_interruption)) {
    saves_before_exit = saves_first;
}

ProgressBar::~ProgressBar() {
    if (is_shown_) print_stderr("\r\033[K");
    std::signal(SIGINT, previous_on_interrupt_);
    std::signal(SIGTERM, previous_on_terminate_);
}

void ProgressBar::operator()(const Progress& progress) {
    constexpr std::size_t kBarWidth = 30;
    if (is_interrupted.exchange(false)) throw Interrupted();
    const Clock::time_point now = Clock::now();
    if (progress.runs == 0 || now - drawn_ < std::chrono::milliseconds(150)) return;
    drawn_ = now;
    if (isatty(STDERR_FILENO) == 0) return;
    const double part = std::min(1.0, progress.done / static_cast<double>(progress.runs));
    print_stderr("\r\033[K[{:<{}}] {:3.0f}% of {} {}{}, {:.0f} s",
                 std::string(static_cast<std::size_t>(part * kBarWidth), '#'), kBarWidth, 100 * part, progress.runs,
                 progress.is_tuning ? "trial" : "run", progress.runs == 1 ? "" : "s",
                 std::chrono::duration<double>(now - start_).count());
    is_shown_ = true;
}

}  // namespace hearsay
