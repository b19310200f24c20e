#include "sim/core/arena.hpp"

#include <sys/mman.h>

#include <memory>
#include <new>

namespace hearsay {
namespace {

constexpr std::size_t kLargePage = std::size_t{2} << 20U;

std::align_val_t alignment_for(std::size_t bytes, std::size_t min_alignment) {
    return std::align_val_t{bytes >= kLargePage ? kLargePage : min_alignment};
}

}  // namespace

void prefer_large_pages(void* block, std::size_t bytes) {
    // Only a hint.
    if (std::align(kLargePage, kLargePage, block, bytes))
        madvise(block, bytes / kLargePage * kLargePage, MADV_HUGEPAGE);
}

void* LargePages::do_allocate(std::size_t bytes, std::size_t alignment) {
    void* block = ::operator new(bytes, alignment_for(bytes, alignment));
    prefer_large_pages(block, bytes);
    return block;
}

void LargePages::do_deallocate(void* block, std::size_t bytes, std::size_t alignment) {
    ::operator delete(block, alignment_for(bytes, alignment));
}

}  // namespace hearsay
