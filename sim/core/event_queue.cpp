#include "sim/core/event_queue.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "sim/base/prefetch.hpp"

namespace hearsay {
namespace {

constexpr auto kLeavesLater = [](const auto& a, const auto& b) {
    return a.event.time != b.event.time ? a.event.time > b.event.time : a.order > b.order;
};

}  // namespace

void EventQueue::add_chunk(Bucket& bucket, Time time) {
    if (spare_ == nullptr) recycle(new (arena_.allocate(sizeof(Chunk), alignof(Chunk))) Chunk);
    Chunk* chunk = spare_;
    spare_ = chunk->next;
    chunk->next = nullptr;
    if (bucket.head == nullptr) {
        if (&bucket != &ready_) {  // it is no longer empty
            const auto place = static_cast<std::size_t>(&bucket - buckets_.data());
            occupied_[place / 64] |= std::uint64_t{1} << place % 64;
        }
        bucket.head = chunk;
        bucket.earliest = time;
    } else {
        bucket.tail->next = chunk;
    }
    bucket.tail = chunk;
    bucket.fill = 0;
}

void EventQueue::recycle(Chunk* chunk) {
    chunk->next = spare_;
    spare_ = chunk;
}

void EventQueue::drop_ready_chunk() {
    Chunk* finished = ready_.head;
    ready_.head = finished->next;
    if (ready_.head == nullptr) {
        ready_ = {};
    } else if (ready_.head->next != nullptr) {
        prefetch_values<1>(ready_.head->next);
    }
    recycle(finished);
    read_ = 0;
}

void EventQueue::push_early(const Event& event) {
    early_.push_back({event, early_pushes_++});
    std::push_heap(early_.begin(), early_.end(), kLeavesLater);
}

Event EventQueue::pop_early() {
    std::pop_heap(early_.begin(), early_.end(), kLeavesLater);
    const Event event = early_.back().event;
    early_.pop_back();
    return event;
}

void EventQueue::file_unsorted() {
    if (unsorted_count_ == 0) return;
    const std::span events(unsorted_.data(), std::exchange(unsorted_count_, 0));
    last_filed_ = {events.back().time, file(events)};
}

// Three short loops avoid data dependencies between consecutive events.
EventQueue::Bucket* EventQueue::file(std::span<const Event> events) {
    const Time horizon = horizon_;
    std::array<unsigned, kChunkEvents> top_bits;
    for (std::size_t at = 0; at < events.size(); ++at)
        top_bits[at] = std::bit_width(static_cast<std::uint64_t>(events[at].time.ns ^ horizon.ns) | 1U) - 1;

    std::array<Bucket*, kChunkEvents> homes;
    for (std::size_t at = 0; at < events.size(); ++at) {
        const unsigned level = top_bits[at] / 6;
        const unsigned digit = (static_cast<std::uint64_t>(events[at].time.ns) >> (6 * level)) & 63U;
        homes[at] = events[at].time == horizon ? &ready_ : &buckets_[level * 64 + digit];
    }

    Bucket* bucket = nullptr;
    for (std::size_t at = 0; at < events.size(); ++at) {
        const Time time = events[at].time;
        bucket = homes[at];
        next_place(*bucket, time) = events[at];
        bucket->one_time &= time == bucket->earliest;
        bucket->earliest.ns = std::min(bucket->earliest.ns, time.ns);
    }
    return bucket;
}

void EventQueue::refill() {
    file_unsorted();
    last_filed_ = {};
    std::size_t level = 0;
    while (occupied_[level] == 0) ++level;
    Bucket& earliest = buckets_[level * 64 + static_cast<std::size_t>(std::countr_zero(occupied_[level]))];
    const Bucket bucket = earliest;
    earliest = {};
    occupied_[level] &= occupied_[level] - 1;

    horizon_ = bucket.earliest;
    if (bucket.one_time && ready_.head == nullptr) {
        ready_ = bucket;
    } else if (bucket.head == bucket.tail) {
        sort_into_ready(bucket);
    } else if (level == 1) {
        count_into_ready(bucket);
    } else {
        spread(bucket);
    }
}

// Far buckets are left alone: if the horizon jumped ahead, earlier pushes would go to the slow heap.
void EventQueue::extend_ready() {
    file_unsorted();
    while (is_ready_short() && (occupied_[0] | occupied_[1] | occupied_[2]) != 0) refill();
}

// Counts each event's rank. That is quadratic in a chunk, but has no branch to mispredict.
void EventQueue::sort_into_ready(const Bucket& bucket) {
    const auto& events = bucket.head->events;
    const std::uint32_t count = bucket.fill;
    std::array<std::int32_t, kChunkEvents + 1> keys{};
    std::int64_t span = 0;
    for (std::uint32_t i = 0; i < count; ++i) {
        const std::int64_t offset = events[i].time.ns - bucket.earliest.ns;
        span = std::max(span, offset);
        keys[i] = static_cast<std::int32_t>(static_cast<std::uint32_t>(offset) << 5U | i);
    }
    if (span >= std::int64_t{1} << 26) return spread(bucket);

    std::array<std::int32_t, kChunkEvents + 1> ranks{};
    const auto count_ranks = [&]<std::size_t Width>(std::integral_constant<std::size_t, Width>) {
        for (std::uint32_t j = 0; j < count; ++j) {
            for (std::size_t i = 0; i < Width; ++i) ranks[i] += keys[j] < keys[i] ? 1 : 0;
        }
    };
    if (count <= 8) {
        count_ranks(std::integral_constant<std::size_t, 8>{});
    } else {
        count_ranks(std::integral_constant<std::size_t, kChunkEvents + 1>{});
    }
    std::array<std::uint8_t, kChunkEvents + 1> by_rank{};
    for (std::uint32_t i = 0; i < count; ++i)
        by_rank[static_cast<std::size_t>(ranks[i])] = static_cast<std::uint8_t>(i);
    for (std::uint32_t i = 0; i < count; ++i) next_place(ready_, bucket.earliest) = events[by_rank[i]];
    horizon_.ns += span;
    recycle(bucket.head);
}

// A counting sort, for a bucket whose times differ in their last digit alone.
void EventQueue::count_into_ready(const Bucket& bucket) {
    constexpr std::size_t kMaxEvents = 8 * kChunkEvents;
    const auto last_digit = [](const Event& event) { return static_cast<std::size_t>(event.time.ns) % 64; };
    std::array<std::uint16_t, 64> places{};
    std::size_t count = 0;
    for (const Chunk* chunk = bucket.head; chunk != nullptr; chunk = chunk->next) {
        count += bucket.events_of(*chunk).size();
        if (count > kMaxEvents) return spread(bucket);
        for (const Event& event : bucket.events_of(*chunk)) ++places[last_digit(event)];
    }
    std::exclusive_scan(places.begin(), places.end(), places.begin(), 0);

    std::array<const Event*, kMaxEvents> sorted;
    for (const Chunk* chunk = bucket.head; chunk != nullptr; chunk = chunk->next) {
        for (const Event& event : bucket.events_of(*chunk)) sorted[places[last_digit(event)]++] = &event;
    }
    for (const Event* event : std::span(sorted).first(count)) next_place(ready_, bucket.earliest) = *event;
    horizon_ = sorted[count - 1]->time;
    bucket.tail->next = std::exchange(spare_, bucket.head);
}

void EventQueue::spread(const Bucket& bucket) {
    for (Chunk* chunk = bucket.head; chunk != nullptr;) {
        Chunk* next = chunk->next;
        if (next != nullptr) prefetch_values<1>(next);
        file(bucket.events_of(*chunk));
        recycle(chunk);
        chunk = next;
    }
}

void EventQueue::for_each(const std::function<void(const Event&)>& visit) const {
    const auto visit_bucket = [&](const Bucket& bucket, std::uint32_t first) {
        for (const Chunk* chunk = bucket.head; chunk != nullptr; chunk = chunk->next, first = 0) {
            const std::uint32_t count = chunk == bucket.tail ? bucket.fill : kChunkEvents;
            for (std::uint32_t i = first; i < count; ++i) visit(chunk->events[i]);
        }
    };
    visit_bucket(ready_, read_);
    for (const Bucket& bucket : buckets_) visit_bucket(bucket, 0);
    for (const Event& event : std::span(unsorted_).first(unsorted_count_)) visit(event);
    std::vector<Early> early = early_;
    std::ranges::sort(early, {}, &Early::order);
    for (const Early& each : early) visit(each.event);
}

// Simultaneous events are in one bucket in push order, and any in the early heap were pushed after those.
std::vector<Event> EventQueue::in_order() const {
    std::vector<Event> events;
    events.reserve(size_);
    for_each([&](const Event& event) { events.push_back(event); });
    std::ranges::stable_sort(events, {}, &Event::time);
    return events;
}

}  // namespace hearsay
