#pragma once

#include <memory_resource>

namespace hearsay {

/// Asks the system for 2 MiB pages under a block that has not been written yet. Random access to a million agents, or
/// to the rows of a data set, otherwise misses the TLB every time.
void prefer_large_pages(void* block, std::size_t bytes);

/// Aligns large blocks to 2 MiB pages.
class LargePages final : public std::pmr::memory_resource {
    void* do_allocate(std::size_t bytes, std::size_t alignment) override;
    void do_deallocate(void* block, std::size_t bytes, std::size_t alignment) override;
    [[nodiscard]] bool do_is_equal(const memory_resource& other) const noexcept override { return this == &other; }
};

/// A monotonic allocator: its memory is freed all at once.
class Arena {
public:
    void* allocate(std::size_t bytes, std::size_t alignment) { return blocks_.allocate(bytes, alignment); }

private:
    LargePages pages_;
    std::pmr::monotonic_buffer_resource blocks_{&pages_};
};

}  // namespace hearsay
