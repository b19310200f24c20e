#pragma once

#include <bit>
#include <memory>
#include <span>

#include "sim/core/message.hpp"
#include "sim/core/state_visit.hpp"

namespace hearsay {

/// One sender's entry in an exchange: a message, or notice that none will come. It takes eight bytes, since a million
/// nodes hold several each: a message's address, which is even, or an odd notice.
class InboxEntry {
public:
    InboxEntry() = default;
    explicit InboxEntry(Message* message) : bits_(std::bit_cast<std::uint64_t>(message)) {}
    /// `is_absence`: the sender has left the round, and none will come for its later exchanges either.
    InboxEntry(std::uint32_t sender, std::uint32_t round, std::uint32_t exchange, bool is_absence)
        : bits_(std::uint64_t{sender} << 32U | (round & kRoundMask) << 18U | exchange << 2U | (is_absence ? 3U : 1U)) {}

    [[nodiscard]] Message* message() const { return is_notice() ? nullptr : std::bit_cast<Message*>(bits_); }
    [[nodiscard]] bool is_absence() const { return (bits_ & 3U) == 3; }
    [[nodiscard]] std::uint32_t sender() const {
        return is_notice() ? static_cast<std::uint32_t>(bits_ >> 32U) : message()->sender;
    }
    [[nodiscard]] std::uint32_t exchange() const {
        return is_notice() ? (bits_ >> 2U) & 0xffffU : message()->draw_phase();
    }
    /// A notice keeps only its round's low bits, which tell neighbouring rounds apart.
    [[nodiscard]] bool is_of_round(std::uint32_t round) const {
        return is_notice() ? ((bits_ >> 18U) & kRoundMask) == (round & kRoundMask) : message()->round == round;
    }

    void visit(StateVisit& state) {
        Message* held = message();
        std::uint64_t notice = is_notice() ? bits_ : 0;
        state.keep("held", held, "notice", notice);
        bits_ = notice != 0 ? notice : std::bit_cast<std::uint64_t>(held);
    }

private:
    static constexpr std::uint32_t kRoundMask = (1U << 14U) - 1;

    [[nodiscard]] bool is_notice() const { return (bits_ & 1U) != 0; }

    std::uint64_t bits_ = 0;
};

/// A short list of entries, in the simulator's arena.
class Inbox {
public:
    /// Outgrown lists stay in the arena; all of them together are at most twice the last.
    void reserve(std::uint32_t capacity, Arena& arena) {
        auto* larger = static_cast<InboxEntry*>(arena.allocate(capacity * sizeof(InboxEntry), alignof(InboxEntry)));
        std::uninitialized_copy_n(entries_, size_, larger);
        entries_ = larger;
        capacity_ = capacity;
    }

    void add(InboxEntry entry, Arena& arena) {
        if (size_ == capacity_) reserve(size_ + size_ / 2 + 2, arena);
        entries_[size_++] = entry;
    }

    /// `is_kept` may change the entry.
    template <class Test>
    void keep_only(Test is_kept) {
        std::uint32_t kept = 0;
        for (std::uint32_t at = 0; at < size_; ++at) {
            InboxEntry entry = entries_[at];
            if (is_kept(entry)) entries_[kept++] = entry;
        }
        size_ = kept;
    }

    [[nodiscard]] std::span<const InboxEntry> entries() const { return {entries_, size_}; }

    void visit(StateVisit& state, Arena& arena) {
        std::vector<InboxEntry> list(entries_, entries_ + size_);
        state.keep("list", list);
        size_ = 0;
        for (const InboxEntry entry : list) add(entry, arena);
    }

private:
    InboxEntry* entries_ = nullptr;
    std::uint32_t size_ = 0;
    std::uint32_t capacity_ = 0;
};

}  // namespace hearsay
