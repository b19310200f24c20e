#pragma once

#include <array>
#include <bit>
#include <functional>

#include <vector>

#include "sim/core/event.hpp"

namespace hearsay {

/// A 64-way radix queue of chunked FIFO buckets. Events leave in order of time, and equal times in the order pushed.
///
/// The earliest bucket becomes the sorted `ready` run, whose last time is the horizon. Later events go to the bucket
/// of the highest base-64 digit in which they differ from the horizon; the few earlier ones go to a small heap.
class EventQueue {
public:
    [[nodiscard]] bool empty() const { return size_ == 0; }
    [[nodiscard]] std::size_t size() const { return size_; }

    /// The time must not be before that of the last event popped.
    void push(const Event& event) {
        ++size_;
        if (event.time > horizon_) {
            push_later(event);
        } else if (event.time == horizon_) {
            append(ready_, event);
        } else {
            push_early(event);
        }
    }

    /// The time of the next event. The queue must not be empty.
    Time next_time() {
        if (ready_.head == nullptr && early_.empty()) refill();
        return early_is_next() ? early_.front().event.time : ready_.head->events[read_].time;
    }

    Event pop() {
        if (ready_.head == nullptr && early_.empty()) refill();
        --size_;
        if (early_is_next()) return pop_early();
        const Event event = ready_.head->events[read_];
        if (++read_ == (ready_.head == ready_.tail ? ready_.fill : kChunkEvents)) drop_ready_chunk();
        return event;
    }

    /// Sorts a chunk's worth of the next events, if they are near, so that `upcoming` sees them.
    void look_ahead() {
        if (is_ready_short()) extend_ready();
    }

    /// An event about `distance` pops away, for prefetching; null if none is at hand.
    [[nodiscard]] const Event* upcoming(std::uint32_t distance) const {
        const Chunk* chunk = ready_.head;
        if (chunk == nullptr) return nullptr;
        std::uint32_t position = read_ + distance;
        if (position >= kChunkEvents && chunk != ready_.tail) {
            chunk = chunk->next;
            position -= kChunkEvents;
        }
        return chunk != ready_.tail || position < ready_.fill ? &chunk->events[position] : nullptr;
    }

    /// Visits the pending events, in no particular order.
    void for_each(const std::function<void(const Event&)>& visit) const;
    /// The pending events, in the order in which they will leave.
    [[nodiscard]] std::vector<Event> in_order() const;

private:
    static constexpr std::uint32_t kChunkEvents = 31;  // with its link, a chunk is 1 KiB
    static constexpr std::size_t kLevels = 11;

    struct alignas(64) Chunk {
        std::array<Event, kChunkEvents> events;
        Chunk* next;
    };
    struct Bucket {
        Chunk* head = nullptr;
        Chunk* tail = nullptr;
        std::uint32_t fill = kChunkEvents;  ///< events in the tail chunk
        bool one_time = true;
        Time earliest;
    };
    struct Early {
        Event event;
        std::uint64_t order;
    };

    void append(Bucket& bucket, const Event& event) {
        if (bucket.fill == kChunkEvents) add_chunk(bucket, event.time);
        // Field by field: a new event is still in registers, and copying it whole would wait for its stores.
        Event& stored = bucket.tail->events[bucket.fill++];
        stored.time = event.time;
        stored.node = event.node;
        stored.peer = event.peer;
        stored.message = event.message;
        stored.stamp = event.stamp;
    }

    void push_later(const Event& event) {
        const auto time = static_cast<std::uint64_t>(event.time.ns);
        const auto level = static_cast<unsigned>(63 - std::countl_zero(time ^ horizon_.ns)) / 6;
        const unsigned digit = (time >> (6 * level)) & 63U;
        Bucket& bucket = buckets_[level * 64 + digit];
        append(bucket, event);
        bucket.one_time &= event.time == bucket.earliest;
        bucket.earliest.ns = event.time.ns < bucket.earliest.ns ? event.time.ns : bucket.earliest.ns;
        occupied_[level] |= std::uint64_t{1} << digit;
    }

    [[nodiscard]] bool is_ready_short() const {
        return ready_.head == ready_.tail || (ready_.head->next == ready_.tail && ready_.fill < read_);
    }

    [[nodiscard]] bool early_is_next() const {
        return !early_.empty() &&
               (ready_.head == nullptr || early_.front().event.time < ready_.head->events[read_].time);
    }

    void add_chunk(Bucket& bucket, Time time);
    void recycle(Chunk* chunk);
    void drop_ready_chunk();
    void push_early(const Event& event);
    Event pop_early();
    void refill();
    void extend_ready();
    void sort_into_ready(const Bucket& bucket);
    void spread(const Bucket& bucket);

    Bucket ready_;
    std::uint32_t read_ = 0;
    Time horizon_;
    std::size_t size_ = 0;
    std::vector<Early> early_;
    std::uint64_t early_pushes_ = 0;
    Chunk* spare_ = nullptr;
    std::array<std::uint64_t, kLevels> occupied_{};
    std::array<Bucket, kLevels * 64> buckets_{};
    Arena arena_;
};

}  // namespace hearsay
