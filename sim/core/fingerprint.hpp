#pragma once

#include <array>
#include <vector>

#include "sim/core/event.hpp"
#include "sim/core/state_visit.hpp"

namespace hearsay {

/// Incremented whenever an unchanged scenario would give different events or payloads.
constexpr int kBehaviourVersion = 4;

/// Two hashes of a run's first `events` events: one of timing only, and one that includes payloads.
struct FingerprintMark {
    std::uint64_t events = 0;
    std::uint64_t timing = 0;   ///< what happened, when, where and in which order
    std::uint64_t payload = 0;  ///< the same, and every message's bytes and length

    friend bool operator==(const FingerprintMark&, const FingerprintMark&) = default;

    void visit(StateVisit& state) { state.keep("events", events, "timing", timing, "payload", payload); }
};

/// Hashes events in blocks, and keeps a bounded list of evenly spaced marks.
class Fingerprint {
public:
    static constexpr std::size_t kBlockEvents = 64;

    void add(const EventRecord& record) {
        timing_[fill_] = {static_cast<std::uint64_t>(record.time.ns),
                          std::uint64_t{index(record.node)} << 32U | index(record.peer),
                          std::uint64_t{record.round} << 32U | record.phase,
                          std::uint64_t{record.detail} << 8U | static_cast<std::uint64_t>(record.kind)};
        payloads_[fill_] = record.digest + record.bits.count;
        if (++fill_ == kBlockEvents) close_block();
    }

    /// Covers the agents' final state too, which no message carries.
    void seal(std::uint64_t state_digest) { state_digest_ = state_digest; }

    /// Keeps marks exactly `events` apart, to be compared with recorded ones.
    void fix_spacing(std::uint64_t events);

    void visit(StateVisit& state) {
        state.keep("fill", fill_, "timing", timing_, "payloads", payloads_, "closed", closed_, "spacing", spacing_,
                   "marks", marks_);
    }

    [[nodiscard]] FingerprintMark current() const;
    /// The inputs from which `current` is computed during a run.
    [[nodiscard]] std::array<std::span<const std::byte>, 3> hashed_words() const {
        return {std::as_bytes(std::span(&closed_, 1)), std::as_bytes(std::span(timing_.data(), fill_)),
                std::as_bytes(std::span(payloads_.data(), fill_))};
    }
    [[nodiscard]] const std::vector<FingerprintMark>& marks() const { return marks_; }

private:
    static constexpr std::size_t kMaxMarks = 32;

    [[nodiscard]] FingerprintMark with_open_block() const;
    void close_block();

    std::size_t fill_ = 0;
    std::array<std::array<std::uint64_t, 4>, kBlockEvents> timing_{};
    std::array<std::uint64_t, kBlockEvents> payloads_{};
    FingerprintMark closed_;
    std::uint64_t state_digest_ = 0;
    std::uint64_t spacing_ = kBlockEvents;
    bool spacing_is_fixed_ = false;
    std::vector<FingerprintMark> marks_;
};

}  // namespace hearsay
