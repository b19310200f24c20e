#pragma once

#include <algorithm>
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

    void reserve(std::uint32_t capacity) {
        auto larger = std::make_unique<Entry[]>(capacity);  // NOLINT(modernize-avoid-c-arrays)
        std::copy_n(entries_.get(), size_, larger.get());
        entries_ = std::move(larger);
        capacity_ = capacity;
    }

    void add(const Entry& entry) {
        if (size_ == capacity_) reserve(size_ + size_ / 2 + 2);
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

    [[nodiscard]] std::span<const Entry> entries() const { return {entries_.get(), size_}; }

private:
    std::unique_ptr<Entry[]> entries_;  // NOLINT(modernize-avoid-c-arrays)
    std::uint32_t size_ = 0;
    std::uint32_t capacity_ = 0;
};

}  // namespace hearsay
