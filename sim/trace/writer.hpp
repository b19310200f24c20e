#pragma once

#include <fstream>
#include <map>
#include <memory>
#include <string>
#include <unordered_set>
#include <vector>

#include "sim/trace/format.hpp"

struct ZSTD_CCtx_s;

namespace hearsay::trace {

/// Writes every event of a run. If the run is killed, the blocks written so far can still be read.
class Writer final : public Observer {
public:
    /// `header` is JSON text; `inputs` are the files that were given in memory.
    Writer(const std::string& path, std::string_view header, const std::map<std::string, std::string>& inputs,
           const Fingerprint& fingerprint, bool with_payloads);

    void observe(const EventRecord& record, const Payload* payload) override;
    /// `footer` is JSON text.
    void finish(std::string_view footer);

private:
    void keep_payload(std::uint64_t digest, const Payload& payload);
    void close_block();
    void write_frame(FrameType type, std::string_view data);
    void write_bytes(const void* bytes, std::size_t count);

    std::string path_;
    std::ofstream file_;
    std::uint64_t offset_ = 0;
    const Fingerprint& fingerprint_;
    std::unique_ptr<ZSTD_CCtx_s, std::size_t (*)(ZSTD_CCtx_s*)> compressor_;
    std::string compressed_;

    std::vector<std::uint8_t> block_;
    std::uint8_t* cursor_;
    std::uint32_t count_ = 0;
    EventRecord previous_;
    BlockInfo info_;
    std::vector<BlockInfo> index_;

    bool with_payloads_;
    std::string payloads_;
    std::unordered_set<std::uint64_t> kept_digests_;
};

}  // namespace hearsay::trace
