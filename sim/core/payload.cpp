#include "sim/core/payload.hpp"

#include <limits>
#include <new>
#include <utility>

#include "sim/base/error.hpp"

namespace hearsay {

Payload::~Payload() {
    if (data_ != local_.data()) ::operator delete(data_);
}

void Payload::grow(std::size_t words) {
    words += words / 4;
    ensure(words <= std::numeric_limits<std::uint32_t>::max(), "a payload must be smaller than 25 GB");
    auto* larger = static_cast<Part*>(::operator new(words * sizeof(Part)));
    std::memcpy(larger, data_, size_ * sizeof(Part));
    if (data_ != local_.data()) ::operator delete(data_);
    data_ = larger;
    capacity_ = static_cast<std::uint32_t>(words);
}

void Payload::swap(Payload& other) noexcept {
    std::swap(data_, other.data_);
    std::swap(size_, other.size_);
    std::swap(capacity_, other.capacity_);
    std::swap(local_, other.local_);
    if (data_ == other.local_.data()) data_ = local_.data();
    if (other.data_ == local_.data()) other.data_ = other.local_.data();
}

}  // namespace hearsay
