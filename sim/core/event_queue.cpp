#include "sim/core/event_queue.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "sim/base/prefetch.hpp"
#include "sim/numeric/dispatch.hpp"

namespace hearsay {
namespace {

constexpr std::size_t kNearLevels = 3;
constexpr std::uint32_t kRankedKeys = 32;
constexpr std::size_t kOffsetBits = 26;  // with a place among kRankedKeys, a key has 31 bits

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

EventQueue::Bucket& EventQueue::earliest_at(std::size_t level) {
    return buckets_[level * 64 + static_cast<std::size_t>(std::countr_zero(occupied_[level]))];
}

EventQueue::Bucket EventQueue::take_earliest_at(std::size_t level) {
    const Bucket bucket = std::exchange(earliest_at(level), {});
    occupied_[level] &= occupied_[level] - 1;
    return bucket;
}

void EventQueue::refill() {
    file_unsorted();
    last_filed_ = {};
    std::size_t level = 0;
    while (occupied_[level] == 0) ++level;
    // Among many events, a bucket often holds only a few. Sorting some buckets together then saves mispredicted loops.
    constexpr std::size_t kManyEvents = 8 * kChunkEvents;
    const Bucket& first = earliest_at(level);
    const bool is_one_chunk = first.head == first.tail;
    horizon_ = first.earliest;
    if (is_one_chunk && level < kNearLevels && size_ >= kManyEvents) return sort_into_ready(level, true);
    if (first.one_time && ready_.head == nullptr) {
        ready_ = take_earliest_at(level);
    } else if (is_one_chunk && is_narrow(first, level)) {
        sort_into_ready(level, false);
    } else if (level == 1) {
        count_into_ready(take_earliest_at(level));
    } else {
        spread(take_earliest_at(level));
    }
}

// Far buckets are left alone: if the horizon jumped ahead, earlier pushes would go to the slow heap.
void EventQueue::extend_ready() {
    file_unsorted();
    while (is_ready_short() && (occupied_[0] | occupied_[1] | occupied_[2]) != 0) refill();
}

bool EventQueue::is_narrow(const Bucket& bucket, std::size_t level) {
    const auto fits = [&](const Event& event) { return (event.time.ns - bucket.earliest.ns) >> kOffsetBits == 0; };
    return 6 * (level + 1) <= kOffsetBits || std::ranges::all_of(bucket.events_of(*bucket.head), fits);
}

// Ranks the events by keys of their time after the horizon and their place. Events are listed eight at a time, past a
// bucket's end too, so that the loop's length is predictable.
void EventQueue::sort_into_ready(std::size_t level, bool takes_several) {
    constexpr std::uint32_t kStride = 8;
    std::array<const Event*, kRankedKeys + kStride> events;
    std::array<std::uint32_t, kRankedKeys + kStride> keys{};
    Chunk* emptied = nullptr;
    std::uint32_t count = 0;
    const auto next_fits = [&] {
        if (!takes_several || occupied_[level] == 0) return false;
        const Bucket& next = earliest_at(level);
        return next.head == next.tail && count + next.fill <= kRankedKeys;
    };
    do {
        const Bucket bucket = take_earliest_at(level);
        for (std::uint32_t first = 0; first < bucket.fill; first += kStride) {
#pragma GCC unroll 8
            for (std::uint32_t at = first; at < first + kStride; ++at) {
                const Event& event = bucket.head->events[std::min(at, bucket.fill - 1)];
                events[count + at] = &event;
                keys[count + at] = static_cast<std::uint32_t>(event.time.ns - horizon_.ns) * kRankedKeys + count + at;
            }
        }
        count += bucket.fill;
        bucket.head->next = std::exchange(emptied, bucket.head);
    } while (next_fits());

    std::array<std::uint32_t, kRankedKeys> sorted;
    kernels().sort_few(sorted.data(), keys.data(), count);
    for (std::uint32_t at = 0; at < count; ++at) next_place(ready_, horizon_) = *events[sorted[at] % kRankedKeys];
    horizon_.ns += sorted[count - 1] / kRankedKeys;
    while (emptied != nullptr) recycle(std::exchange(emptied, emptied->next));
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
