#pragma once

#include <functional>
#include <memory>
#include <utility>
#include <vector>

#include "sim/base/workers.hpp"

namespace hearsay {

/// Each node's handlers. They run at once, or on another thread until they are joined, or all together when the first
/// of them is joined.
class Tasks {
public:
    void use_threads(unsigned threads, std::size_t nodes) {
        workers_ = std::make_unique<Workers>(threads);
        running_.resize(nodes);
        end_later_ = true;
    }
    /// `run` is given the nodes whose tasks have been deferred.
    void run_together(std::size_t nodes, std::function<void(const std::vector<std::uint32_t>&)> run) {
        run_together_ = std::move(run);
        is_deferred_.resize(nodes);
        end_later_ = true;
    }
    /// Whether a task may still be open when `start` returns.
    [[nodiscard]] bool end_later() const { return end_later_; }

    /// Runs work(thread).
    template <class Work>
    void start(std::uint32_t node, Work work) {
        if (!workers_) return work(0);
        running_[node] = workers_->start(work);
    }
    /// In place of `start`, if tasks run together.
    void defer(std::uint32_t node) {
        is_deferred_[node] = true;
        deferred_.push_back(node);
    }
    void join(std::uint32_t node) {
        if (workers_ && running_[node]) std::exchange(running_[node], nullptr)->join();
        if (!deferred_.empty() && is_deferred_[node]) run_deferred();
    }
    void join_all() {
        for (std::uint32_t node = 0; node < running_.size(); ++node) join(node);
        if (!deferred_.empty()) run_deferred();
    }
    /// Waits for those that an error or an early end has left running.
    void abandon() { running_.clear(); }

private:
    void run_deferred() {
        for (const std::uint32_t node : deferred_) is_deferred_[node] = false;
        run_together_(std::exchange(deferred_, {}));
    }

    bool end_later_ = false;
    std::unique_ptr<Workers> workers_;
    std::vector<std::unique_ptr<Workers::Task>> running_;
    std::function<void(const std::vector<std::uint32_t>&)> run_together_;
    std::vector<std::uint32_t> deferred_;
    std::vector<bool> is_deferred_;
};

}  // namespace hearsay
