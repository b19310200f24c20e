#pragma once

#include <cstdint>
#include <string_view>

#include "sim/core/fingerprint.hpp"

// The layout of a trace file, little-endian; docs/reference/formats.md describes it.
namespace hearsay::trace {

constexpr std::string_view kMagic = "hearsay\x1a";
constexpr std::uint64_t kFormatVersion = 1;
constexpr std::uint32_t kBlockEvents = 16384;
constexpr std::size_t kBlockPayloadBytes = 8U << 20U;

enum class FrameType : std::uint64_t { header = 1, input, block, payloads, footer, index };

struct Frame {
    FrameType type;
    std::uint64_t stored_bytes;  ///< of the zstd data that follows
    std::uint64_t checksum;      ///< of that data and the fields above
};

/// Starts a block's data, and is repeated in the index.
struct BlockInfo {
    std::uint64_t offset = 0;  ///< of the block's frame
    std::uint64_t first_event = 0;
    Time first_time;
    Time last_time;
    std::uint32_t min_round = ~0U;
    std::uint32_t max_round = 0;
    FingerprintMark mark;  ///< after the block's last event
};

/// Ends a complete trace.
struct Trailer {
    std::uint64_t footer_offset;
    std::array<char, 8> magic;
};

/// A record is a byte of these flags, then the node, then each flagged field; the others repeat the record before.
enum Changed : std::uint8_t {
    kKindChanged = 1,
    kTimeChanged = 2,
    kPeerChanged = 4,
    kRoundChanged = 8,
    kParentChanged = 16,
    kDetailChanged = 32,
    kBitsChanged = 64,
    kDigestChanged = 128
};

/// A trace keeps this much of each payload's hash; its marks cover all of it.
constexpr std::uint64_t kDigestMask = 0xffffffffU;

}  // namespace hearsay::trace
