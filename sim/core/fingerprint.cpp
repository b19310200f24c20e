#include "sim/core/fingerprint.hpp"

#include "sim/numeric/hash.hpp"

namespace hearsay {

void Fingerprint::fix_spacing(std::uint64_t events) {
    spacing_ = events;
    spacing_is_fixed_ = true;
}

FingerprintMark Fingerprint::with_open_block() const {
    const std::uint64_t timing = hash_values(std::span(timing_.data(), fill_));
    const std::uint64_t payload = hash_values(std::span(payloads_.data(), fill_));
    return {closed_.events + fill_, hash_words({closed_.timing, timing}),
            hash_words({closed_.payload, timing, payload})};
}

FingerprintMark Fingerprint::current() const {
    FingerprintMark mark = with_open_block();
    mark.payload = hash_words({mark.payload, state_digest_});
    return mark;
}

void Fingerprint::close_block() {
    closed_ = with_open_block();
    fill_ = 0;
    if (closed_.events % spacing_ != 0 || marks_.size() == kMaxMarks) return;
    marks_.push_back(closed_);
    if (marks_.size() == kMaxMarks && !spacing_is_fixed_) {
        spacing_ *= 2;
        std::erase_if(marks_, [&](const FingerprintMark& old) { return old.events % spacing_ != 0; });
    }
}

}  // namespace hearsay
