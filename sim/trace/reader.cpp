#include "sim/trace/reader.hpp"

#include <fmt/format.h>
#include <zstd.h>

#include <algorithm>
#include <filesystem>

#include "sim/base/error.hpp"
#include "sim/config/limits.hpp"
#include "sim/config/units.hpp"
#include "sim/numeric/hash.hpp"

namespace hearsay::trace {
namespace {

class Cursor {
public:
    explicit Cursor(std::string_view data) : rest_(data) {}

    [[nodiscard]] bool done() const { return rest_.empty(); }

    std::string_view take(std::size_t count) {
        if (count > rest_.size()) throw InputError("a record is truncated");
        const std::string_view taken = rest_.substr(0, count);
        rest_.remove_prefix(count);
        return taken;
    }

    template <class T>
    T fixed() {
        T value;
        const std::string_view bytes = take(sizeof value);
        std::memcpy(&value, bytes.data(), bytes.size());
        return value;
    }

    std::uint64_t varint() {
        std::uint64_t value = 0;
        for (unsigned shift = 0; shift < 64; shift += 7) {
            const auto byte = fixed<std::uint8_t>();
            value |= std::uint64_t{byte & 127U} << shift;
            if (byte < 128) break;
        }
        return value;
    }

    std::uint32_t word() { return static_cast<std::uint32_t>(varint()); }

    std::uint64_t difference() {
        const std::uint64_t folded = varint();
        return folded >> 1U ^ (0 - (folded & 1U));
    }

private:
    std::string_view rest_;
};

}  // namespace

std::vector<EventRecord> decode_block(std::string_view data, std::size_t event_kinds) {
    Cursor in(data);
    EventRecord last;
    last.number = in.fixed<BlockInfo>().first_event - 1;
    std::vector<EventRecord> records;
    records.reserve(kBlockEvents);
    while (!in.done()) {
        const auto flags = in.fixed<std::uint8_t>();
        const auto changed = [&](Changed field) { return (flags & field) != 0; };
        ++last.number;
        last.node = NodeId{in.word()};
        if (changed(kKindChanged)) last.kind = in.fixed<EventKind>();
        if (changed(kTimeChanged))
            last.time.ns = static_cast<std::int64_t>(static_cast<std::uint64_t>(last.time.ns) + in.varint());
        if (changed(kPeerChanged)) last.peer = NodeId{in.word() - 1};
        if (changed(kRoundChanged)) last.round += static_cast<std::uint32_t>(in.difference());
        if (changed(kParentChanged)) last.parent += in.difference();
        if (changed(kDetailChanged)) {
            last.detail = in.word();
            last.phase = in.word();
        }
        if (changed(kBitsChanged)) last.bits.count = in.varint();
        if (changed(kDigestChanged)) last.digest = in.fixed<std::uint32_t>();
        if (static_cast<std::size_t>(last.kind) >= event_kinds || last.parent >= last.number || last.time < Time{} ||
            records.size() == kBlockEvents) {
            throw InputError("a record is not valid");
        }
        EventRecord& record = records.emplace_back(last);
        if (!carries_message(record.kind)) std::tie(record.bits, record.digest) = std::pair(Bits{}, 0);
    }
    return records;
}

Reader::Reader(const std::string& path, std::size_t event_kinds)
    : path_(path), event_kinds_(event_kinds), file_(path, std::ios::binary) {
    std::error_code error;
    size_ = std::filesystem::file_size(path, error);
    if (error) fail(fmt::format("cannot be read ({}): give the path of an events.trace file", error.message()));
    std::array<char, 8> magic{};
    std::uint64_t version = 0;
    if (!read_bytes(0, magic.data(), 8) || std::string_view(magic.data(), 8) != kMagic || !read_bytes(8, &version, 8)) {
        fail("not a hearsay trace: record one with `hearsay run --trace`");
    }
    if (version != kFormatVersion) fail(fmt::format("has trace format {}, which needs a newer hearsay", version));
    auto header = read_frame(16);
    if (!header || header->type != FrameType::header) fail("cut off or damaged within its header: record it again");
    header_ = std::move(header->data);
    header_end_ = header->end;
    if (!read_index()) scan_blocks();
    std::uint64_t events = 0;
    for (const BlockInfo& info : blocks_) {
        if (info.first_event != events + 1 || info.mark.events - info.first_event >= kBlockEvents)
            fail("its index is damaged");
        events = info.mark.events;
    }
}

void Reader::fail(std::string_view message) const { throw InputError(fmt::format("{}: {}", path_, message)); }

bool Reader::read_bytes(std::uint64_t offset, void* bytes, std::size_t count) {
    if (offset > size_ || count > size_ - offset) return false;
    file_.clear();
    file_.seekg(static_cast<std::streamoff>(offset));
    return static_cast<bool>(file_.read(static_cast<char*>(bytes), static_cast<std::streamsize>(count)));
}

std::optional<Reader::Read> Reader::read_frame(std::uint64_t offset) {
    Frame frame{};
    if (!read_bytes(offset, &frame, sizeof frame)) return std::nullopt;
    offset += sizeof frame;
    if (frame.stored_bytes > size_ - offset) return std::nullopt;
    std::string stored(frame.stored_bytes, '\0');
    if (!read_bytes(offset, stored.data(), stored.size()) ||
        frame.checksum != hash_words({static_cast<std::uint64_t>(frame.type), hash_text(stored)})) {
        return std::nullopt;
    }
    const std::uint64_t size = ZSTD_getFrameContentSize(stored.data(), stored.size());
    const bool holds_data = frame.type == FrameType::input || frame.type == FrameType::payloads;
    if (size > (holds_data ? limits::kFileBytes : 2 * limits::kScenarioBytes)) return std::nullopt;
    std::string data(size, '\0');
    if (ZSTD_decompress(data.data(), data.size(), stored.data(), stored.size()) != size) return std::nullopt;
    return Read{frame.type, std::move(data), offset + stored.size()};
}

bool Reader::read_index() {
    Trailer trailer{};
    if (!read_bytes(size_ - sizeof trailer, &trailer, sizeof trailer) ||
        std::string_view(trailer.magic.data(), 8) != kMagic)
        return false;
    const auto footer = read_frame(trailer.footer_offset);
    const auto index = footer ? read_frame(footer->end) : std::nullopt;
    if (!index || footer->type != FrameType::footer || index->type != FrameType::index) return false;
    footer_ = footer->data;
    for (Cursor in(index->data); blocks_.size() < index->data.size() / sizeof(BlockInfo);)
        blocks_.push_back(in.fixed<BlockInfo>());
    return true;
}

// Without an index, every frame is read up to the first incomplete one.
void Reader::scan_blocks() {
    for (auto frame = read_frame(header_end_); frame; frame = read_frame(frame->end)) {
        if (frame->type == FrameType::block && frame->data.size() >= sizeof(BlockInfo)) {
            blocks_.push_back(Cursor(frame->data).fixed<BlockInfo>());
        }
    }
}

std::optional<std::string> Reader::loss() const {
    if (footer_) return std::nullopt;
    if (blocks_.empty()) return fmt::format("{} is cut off: it contains the scenario but no events", path_);
    return fmt::format(
        "{} is cut off: it contains events 1 to {}, up to {}; any later events and the run's outcome are missing",
        path_, events(), format_time(blocks_.back().last_time));
}

std::map<std::string, std::string> Reader::inputs() {
    std::map<std::string, std::string> inputs;
    for (auto frame = read_frame(header_end_); frame && frame->type == FrameType::input;
         frame = read_frame(frame->end)) {
        const std::size_t end_of_name = frame->data.find('\0');
        inputs[frame->data.substr(0, end_of_name)] = frame->data.substr(end_of_name + 1);
    }
    return inputs;
}

const std::vector<EventRecord>& Reader::block(std::size_t number) {
    if (held_ == number) return records_;
    held_.reset();
    payloads_.reset();
    const BlockInfo& info = blocks_.at(number);
    try {
        const auto frame = read_frame(info.offset);
        if (!frame || frame->type != FrameType::block) throw InputError("the checksum differs");
        records_ = decode_block(frame->data, event_kinds_);
        if (records_.size() != info.mark.events - info.first_event + 1 || records_[0].number != info.first_event) {
            throw InputError("the index does not match the events");
        }
        held_end_ = frame->end;
    } catch (const InputError& error) {
        fail(fmt::format("events {} to {} are damaged ({}): record the trace again", info.first_event, info.mark.events,
                         error.what()));
    }
    held_ = number;
    return records_;
}

std::size_t Reader::block_of(std::uint64_t event) const {
    if (event < 1 || event > events()) fail(fmt::format("has no event {}: its events are 1 to {}", event, events()));
    const auto next = std::ranges::upper_bound(blocks_, event, {}, &BlockInfo::first_event);
    return static_cast<std::size_t>(next - blocks_.begin()) - 1;
}

EventRecord Reader::event(std::uint64_t number) {
    const std::size_t holder = block_of(number);
    return block(holder)[number - blocks_[holder].first_event];
}

bool Reader::payload(const EventRecord& record, Payload& payload) {
    block(block_of(record.number));
    if (!payloads_) {
        auto frame = read_frame(held_end_);
        payloads_ = frame && frame->type == FrameType::payloads ? std::move(frame->data) : "";
    }
    for (Cursor in(*payloads_); !in.done();) {
        const auto digest = in.fixed<std::uint64_t>();
        Cursor parts(in.take(in.fixed<std::uint64_t>()));
        if (digest != record.digest) continue;
        for (payload.clear(); !parts.done();) {
            const auto part = parts.fixed<Part>();
            if (part.element > Element::control) fail("a payload is damaged");
            payload.append_copy(part, parts.take((part.words() - 1) * sizeof(Part)).data());
        }
        return true;
    }
    return false;
}

}  // namespace hearsay::trace
