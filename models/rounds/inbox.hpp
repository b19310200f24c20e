#pragma once

#include <bit>
#include <memory>

#include "sim/core/message.hpp"

namespace hearsay {

/// A node's messages of its current and later rounds. It is small, since a million nodes have one each.
class Inbox {
public:
    /// One word: a message's address, which is even, or an odd notice that none will come.
    class Entry {
    public:
        explicit Entry(Message* message) : word_(std::bit_cast<std::uint64_t>(message)) {}
        Entry(std::uint32_t sender, std::uint32_t round) : word_(std::uint64_t{round} << 32U | sender << 1U | 1U) {}

        [[nodiscard]] Message* message() const { return is_notice() ? nullptr : std::bit_cast<Message*>(word_); }
        [[nodiscard]] std::uint32_t sender() const {
            return is_notice() ? static_cast<std::uint32_t>(word_) >> 1U : message()->sender;
        }
        [[nodiscard]] std::uint32_t round() const {
            return is_notice() ? static_cast<std::uint32_t>(word_ >> 32U) : message()->round;
        }

    private:
        [[nodiscard]] bool is_notice() const { return (word_ & 1U) != 0; }

        std::uint64_t word_;
    };

    /// Outgrown entries stay in the arena; all of them together are at most twice the last.
    void reserve(std::uint32_t capacity, Arena& arena) {
        auto* larger = static_cast<Entry*>(arena.allocate(capacity * sizeof(Entry), alignof(Entry)));
        std::uninitialized_copy_n(entries_, size_, larger);
        entries_ = larger;
        capacity_ = capacity;
    }

    void add(Entry entry, Arena& arena) {
        if (size_ == capacity_) reserve(size_ + size_ / 2 + 2, arena);
        entries_[size_++] = entry;
    }

    /// Removes a round's entries and calls take(entry) for each. Returns how many of the next round's are in.
    template <class Take>
    std::uint32_t take_round(std::uint32_t round, Take take) {
        std::uint32_t kept = 0;
        std::uint32_t next = 0;
        for (const Entry entry : entries()) {
            if (entry.round() == round) {
                take(entry);
            } else {
                next += entry.round() == round + 1 ? 1 : 0;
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
