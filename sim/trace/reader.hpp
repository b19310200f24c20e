#pragma once

#include <fstream>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "sim/trace/format.hpp"

namespace hearsay::trace {

/// Decodes a block's records. Fails if they are not well formed.
std::vector<EventRecord> decode_block(std::string_view data, std::size_t event_kinds = kEventKinds);

/// Reads a trace by blocks, holding one at a time.
class Reader {
public:
    /// An event kind of `event_kinds` or above is treated as corruption.
    explicit Reader(const std::string& path, std::size_t event_kinds = kEventKinds);

    [[nodiscard]] const std::string& path() const { return path_; }
    /// JSON text.
    [[nodiscard]] const std::string& header() const { return header_; }
    /// JSON text; a truncated trace has none.
    [[nodiscard]] const std::optional<std::string>& footer() const { return footer_; }
    [[nodiscard]] const std::vector<BlockInfo>& blocks() const { return blocks_; }
    [[nodiscard]] std::uint64_t events() const { return blocks_.empty() ? 0 : blocks_.back().mark.events; }
    /// Describes what is missing, if the trace is truncated.
    [[nodiscard]] std::optional<std::string> loss() const;
    /// The files that were given in memory.
    std::map<std::string, std::string> inputs();

    /// Valid until the next block is read.
    const std::vector<EventRecord>& block(std::size_t number);
    /// `number` is from 1 to events().
    EventRecord event(std::uint64_t number);
    /// The event's payload, if payloads were recorded.
    bool payload(const EventRecord& record, Payload& payload);

private:
    struct Read {
        FrameType type;
        std::string data;
        std::uint64_t end;
    };

    std::optional<Read> read_frame(std::uint64_t offset);
    bool read_bytes(std::uint64_t offset, void* bytes, std::size_t count);
    bool read_index();
    void scan_blocks();
    [[nodiscard]] std::size_t block_of(std::uint64_t event) const;
    [[noreturn]] void fail(std::string_view message) const;

    std::string path_;
    std::size_t event_kinds_;
    std::ifstream file_;
    std::uint64_t size_ = 0;
    std::uint64_t header_end_ = 0;
    std::string header_;
    std::optional<std::string> footer_;
    std::vector<BlockInfo> blocks_;

    std::optional<std::size_t> held_;
    std::uint64_t held_end_ = 0;
    std::vector<EventRecord> records_;
    std::optional<std::string> payloads_;
};

}  // namespace hearsay::trace
