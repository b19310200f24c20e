#pragma once

#include <memory>
#include "sim/core/message.hpp"

namespace hearsay {

/// A node's messages of its current and later rounds. It is small, since a million nodes have one each.
class Inbox {
public:
    struct Entry {
        Message* message;  ///< null for a notice that none will come
        std::uint32_t sender;
        std::uint32_t round;
    };

    /// Outgrown entries stay in the arena; all of them together are at most twice the last.
    void reserve(std::uint32_t capacity, Arena& arena) {
        auto* larger = static_cast<Entry*>(arena.allocate(capacity * sizeof(Entry), alignof(Entry)));
        std::uninitialized_copy_n(entries_, size_, larger);
        entries_ = larger;
        capacity_ = capacity;
    }

    void add(const Entry& entry, Arena& arena) {
        if (size_ == capacity_) reserve(size_ + size_ / 2 + 2, arena);
        entries_[size_++] = entry;
    }

    /// Removes a round's entries and calls take(entry) for each. Returns how many of the next round's are in.
    template <class Take>
    std::uint32_t take_round(std::uint32_t round, Take take) {
        std::uint32_t kept = 0;
        std::uint32_t next = 0;
        for (const Entry& entry : entries()) {
            if (entry.round == round) {
                take(entry);
            } else {
                next += entry.round == round + 1 ? 1 : 0;
                entries_[kept++] = entry;
            }
        }
        size_ = kept;
        return next;
    }

    [[nodiscard]] std::span<const Entry> entries() const { return {entries_, size_}; }

private:
    Entry* entries_ = nullptr;
    std::uint32_t size_ = 0;
    std::uint32_t capacity_ = 0;
};

}  // namespace hearsay
