#include "sim/trace/writer.hpp"

#include <fmt/format.h>
#include <zstd.h>

#include "sim/base/error.hpp"
#include "sim/numeric/hash.hpp"

namespace hearsay::trace {
namespace {

constexpr std::size_t kLongestRecord = 64;
/// Records are short already. This level of zstd finds what repeats among them, and skips the slow entropy coding.
constexpr int kBlockLevel = -5;

std::uint8_t* put_varint(std::uint8_t* out, std::uint64_t value) {
    for (; value >= 128; value >>= 7U) *out++ = static_cast<std::uint8_t>(value | 128U);
    *out++ = static_cast<std::uint8_t>(value);
    return out;
}

std::uint8_t* put_difference(std::uint8_t* out, std::uint64_t value, std::uint64_t previous) {
    const auto difference = static_cast<std::int64_t>(value - previous);
    return put_varint(out, static_cast<std::uint64_t>(difference) << 1U ^ static_cast<std::uint64_t>(difference >> 63));
}

}  // namespace

Writer::Writer(const std::string& path, std::string_view header, const std::map<std::string, std::string>& inputs,
               const Fingerprint& fingerprint, bool with_payloads)
    : path_(path),
      file_(path, std::ios::binary),
      fingerprint_(fingerprint),
      compressor_(ZSTD_createCCtx(), ZSTD_freeCCtx),
      block_(sizeof(BlockInfo) + kBlockEvents * kLongestRecord),
      cursor_(block_.data() + sizeof(BlockInfo)),
      with_payloads_(with_payloads) {
    write_bytes(kMagic.data(), kMagic.size());
    write_bytes(&kFormatVersion, sizeof kFormatVersion);
    write_frame(FrameType::header, header);
    for (const auto& [name, bytes] : inputs) write_frame(FrameType::input, (name + '\0').append(bytes));
}

void Writer::observe(const EventRecord& record, const Payload* payload) {
    if (count_ == 0) std::tie(info_.first_event, info_.first_time) = std::pair(record.number, record.time);
    EventRecord& last = previous_;
    std::uint8_t* out = put_varint(cursor_ + 1, index(record.node));
    unsigned flags = 0;
    if (record.kind != last.kind) {
        flags |= kKindChanged;
        *out++ = static_cast<std::uint8_t>(last.kind = record.kind);
    }
    if (record.time != last.time) {
        flags |= kTimeChanged;
        out = put_varint(out, static_cast<std::uint64_t>(record.time.ns - last.time.ns));
        last.time = record.time;
    }
    if (record.peer != last.peer) {
        flags |= kPeerChanged;
        out = put_varint(out, static_cast<std::uint32_t>(index(record.peer) + 1));
        last.peer = record.peer;
    }
    if (record.round != last.round || count_ == 0) {
        flags |= kRoundChanged;
        out = put_difference(out, record.round, last.round);
        last.round = record.round;
        info_.min_round = std::min(info_.min_round, record.round);
        info_.max_round = std::max(info_.max_round, record.round);
    }
    if (record.parent != last.parent) {
        flags |= kParentChanged;
        out = put_difference(out, record.parent, last.parent);
        last.parent = record.parent;
    }
    if (record.detail != last.detail || record.phase != last.phase) {
        flags |= kDetailChanged;
        // Two statements, or GCC reads both fields in one load, which waits for the stores that have just written them.
        out = put_varint(out, last.detail = record.detail);
        out = put_varint(out, last.phase = record.phase);
    }
    if (carries_message(record.kind) && record.bits != last.bits) {
        flags |= kBitsChanged;
        out = put_varint(out, (last.bits = record.bits).count);
    }
    if (carries_message(record.kind) && record.digest != last.digest) {
        flags |= kDigestChanged;
        last.digest = record.digest;
        std::memcpy(out, &record.digest, 4);
        out += 4;
        if (with_payloads_) keep_payload(record.digest & kDigestMask, *payload);
    }
    *cursor_ = static_cast<std::uint8_t>(flags);
    cursor_ = out;
    if (++count_ == kBlockEvents || payloads_.size() > kBlockPayloadBytes) close_block();
}

void Writer::keep_payload(std::uint64_t digest, const Payload& payload) {
    if (!kept_digests_.insert(digest).second) return;
    const std::array<std::uint64_t, 2> heading{digest, payload.bytes().size()};
    payloads_.append(reinterpret_cast<const char*>(heading.data()), sizeof heading);
    payloads_.append(reinterpret_cast<const char*>(payload.bytes().data()), payload.bytes().size());
}

void Writer::close_block() {
    if (count_ == 0) return;
    info_.offset = offset_;
    info_.last_time = previous_.time;
    info_.mark = fingerprint_.current();
    index_.push_back(info_);
    std::memcpy(block_.data(), &info_, sizeof info_);
    write_frame(FrameType::block,
                {reinterpret_cast<const char*>(block_.data()), static_cast<std::size_t>(cursor_ - block_.data())});
    if (with_payloads_) write_frame(FrameType::payloads, payloads_);

    cursor_ = block_.data() + sizeof(BlockInfo);
    count_ = 0;
    previous_ = {};
    info_ = {};
    payloads_.clear();
    kept_digests_.clear();
}

void Writer::finish(std::string_view footer) {
    close_block();
    Trailer trailer{offset_, {}};
    kMagic.copy(trailer.magic.data(), kMagic.size());
    write_frame(FrameType::footer, footer);
    write_frame(FrameType::index, {reinterpret_cast<const char*>(index_.data()), index_.size() * sizeof(BlockInfo)});
    write_bytes(&trailer, sizeof trailer);
}

void Writer::write_frame(FrameType type, std::string_view data) {
    compressed_.resize(std::max(compressed_.size(), ZSTD_compressBound(data.size())));
    const std::size_t size = ZSTD_compressCCtx(compressor_.get(), compressed_.data(), compressed_.size(), data.data(),
                                               data.size(), type == FrameType::block ? kBlockLevel : 1);
    ensure(ZSTD_isError(size) == 0, "zstd compresses into a buffer of its own bound");
    const Frame frame{type, size,
                      hash_words({static_cast<std::uint64_t>(type), hash_text({compressed_.data(), size})})};
    write_bytes(&frame, sizeof frame);
    write_bytes(compressed_.data(), size);
}

void Writer::write_bytes(const void* bytes, std::size_t count) {
    if (!file_.write(static_cast<const char*>(bytes), static_cast<std::streamsize>(count)).flush()) {
        throw InputError(fmt::format("{}: cannot be written ({})", path_, std::generic_category().message(errno)));
    }
    offset_ += count;
}

}  // namespace hearsay::trace
