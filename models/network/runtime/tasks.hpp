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
    /// The workers must outlive the tasks.
    void use_threads(Workers& workers, std::size_t nodes) {
        workers_ = &workers;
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
        if (workers_ == nullptr) return work(0);
        running_[node] = workers_->start(work);
    }
    /// In place of `start`, if tasks run together.
    void defer(std::uint32_t node) {
        is_deferred_[node] = true;
        deferred_.push_back(node);
    }
    void join(std::uint32_t node) {
        if (workers_ != nullptr && running_[node]) std::exchange(running_[node], nullptr)->join();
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
    Workers* workers_ = nullptr;
    std::vector<std::unique_ptr<Workers::Task>> running_;
    std::function<void(const std::vector<std::uint32_t>&)> run_together_;
    std::vector<std::uint32_t> deferred_;
    std::vector<bool> is_deferred_;
};

}  // namespace hearsay
