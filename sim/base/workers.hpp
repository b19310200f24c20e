#pragma once

#include <functional>
#include <memory>

namespace hearsay {

/// In multiplications. Handing work to another thread costs a few microseconds.
constexpr double kWorthATask = 1e5;

/// The threads of one run. A task starts at one event and is joined at a later one, so they change no result.
class Workers {
public:
    class Task {
    public:
        virtual ~Task() = default;
        /// Waits for the task, helping with others meanwhile, and rethrows what it threw.
        virtual void join() = 0;
    };

    explicit Workers(unsigned threads);
    Workers(const Workers&) = delete;
    Workers& operator=(const Workers&) = delete;
    ~Workers();

    /// As many as were asked for, or as there are processors.
    [[nodiscard]] unsigned threads() const;
    /// `work` is given its thread's number, which is below `threads`; the simulating thread's is 0.
    std::unique_ptr<Task> start(std::function<void(unsigned)> work);

    /// Calls work(part, thread) for each part below `parts`, here and on threads that are idle, and waits for all.
    void share(std::size_t parts, const std::function<void(std::size_t, unsigned)>& work);

private:
    struct Arena;
    std::unique_ptr<Arena> arena_;
};

}  // namespace hearsay
