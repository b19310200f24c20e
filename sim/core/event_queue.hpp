#pragma once

#include <array>
#include <bit>
#include <functional>
#include <span>
#include <vector>

#include "sim/core/event.hpp"

namespace hearsay {

/// A 64-way radix queue of chunked FIFO buckets. Events leave in order of time, and equal times in the order pushed.
///
/// The earliest bucket becomes the sorted `ready` run, whose last time is the horizon. Later events go to the bucket
/// of the highest base-64 digit in which they differ from the horizon; the few earlier ones go to a small heap.
/// New events are buffered in a short list first, since inserting a batch lets the processor overlap the work.
class EventQueue {
public:
    [[nodiscard]] bool empty() const { return size_ == 0; }
    [[nodiscard]] std::size_t size() const { return size_; }

    /// The time must not be before that of the last event popped.
    void push(const Event& event) {
        ++size_;
        if (event.time == last_filed_.time) {
            copy(event, next_place(*last_filed_.bucket, event.time));
        } else if (event.time > horizon_) {
            copy(event, unsorted_[unsorted_count_]);
            if (++unsorted_count_ == unsorted_.size()) file_unsorted();
        } else if (event.time == horizon_) {
            copy(event, next_place(ready_, event.time));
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
        Event event;
        if (early_is_next()) [[unlikely]] {
            copy(pop_early(), event);
            return event;
        }
        copy(ready_.head->events[read_], event);
        if (++read_ == (ready_.head == ready_.tail ? ready_.fill : kChunkEvents)) drop_ready_chunk();
        return event;
    }

    /// Sorts a chunk's worth of the next events, if they are near, so that `upcoming` sees them.
    void look_ahead() {
        if (is_ready_short()) extend_ready();
    }

    /// An event about `distance` pops away, for prefetching; null if none is ready.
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

        [[nodiscard]] std::span<const Event> events_of(const Chunk& chunk) const {
            return {chunk.events.data(), &chunk == tail ? fill : kChunkEvents};
        }
    };
    /// The bucket for further events with the same time.
    struct Home {
        Time time{-1};
        Bucket* bucket = nullptr;
    };
    struct Early {
        Event event;
        std::uint64_t order;
    };

    // Field by field: a new event is still in registers, and copying it whole would wait for its stores.
    static void copy(const Event& from, Event& to) {
        to.time = from.time;
        to.node = from.node;
        to.peer = from.peer;
        to.message = from.message;
        to.stamp = from.stamp;
    }

    Event& next_place(Bucket& bucket, Time time) {
        if (bucket.fill == kChunkEvents) add_chunk(bucket, time);
        return bucket.tail->events[bucket.fill++];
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
    void file_unsorted();
    /// Puts each of at most a chunk of events into its bucket, and returns the last one's.
    Bucket* file(std::span<const Event> events);
    Bucket& earliest_at(std::size_t level);
    Bucket take_earliest_at(std::size_t level);
    void refill();
    void extend_ready();
    /// Whether the times of a bucket of one chunk are close enough for `sort_into_ready`.
    static bool is_narrow(const Bucket& bucket, std::size_t level);
    /// Takes the level's earliest bucket, which has one chunk, and perhaps the next few.
    void sort_into_ready(std::size_t level, bool takes_several);
    void count_into_ready(const Bucket& bucket);
    void spread(const Bucket& bucket);

    Bucket ready_;
    std::uint32_t read_ = 0;
    Time horizon_;
    std::size_t size_ = 0;
    Home last_filed_;  ///< lets simultaneous events skip the short list, until the horizon moves
    std::size_t unsorted_count_ = 0;
    std::vector<Early> early_;
    std::uint64_t early_pushes_ = 0;
    Chunk* spare_ = nullptr;
    std::array<std::uint64_t, kLevels> occupied_{};
    std::array<Bucket, kLevels * 64> buckets_{};
    std::array<Event, kChunkEvents> unsorted_{};
    Arena arena_;
};

}  // namespace hearsay
