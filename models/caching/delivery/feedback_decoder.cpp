#include "models/caching/delivery/feedback_items.hpp"

namespace hearsay::feedback {
namespace {

class FeedbackDecoder final : public SymbolDecoder {
public:
    FeedbackDecoder(const Transcript& transcript, Memories& memories, const Demands& demands, std::uint32_t user,
                    const Cache& cache)
        : transcript_(transcript),
          memories_(memories),
          user_(user),
          cached_(locate_packets(cache, demands, [&](const Term& packet) { return cache.holds(packet); })),
          width_(cache.symbol_bytes()),
          missing_(uncached_symbols(cache, demands[user])),
          symbols_(cache.arrangement(demands[user]).starts.back() * width_),
          rest_(width_),
          own_starts_(cached_.size()) {
        const std::vector<std::size_t>& starts = cache.arrangement(demands[user]).starts;
        for (std::size_t packet = 0; packet + 1 < starts.size(); ++packet)
            own_starts_[Item::source_of(user, packet)] = starts[packet];
    }

    void hear(std::uint64_t transmission, std::span<const std::uint8_t> value) override {
        const Memories::Entry entry = memories_.entry(transmission, user_);
        entry.state = Memories::kKnown;
        copy_symbol(entry.value, value.data(), width_);
        if (!is_served_by(transmission)) return;
        copy_symbol(rest_.data(), value.data(), width_);
        const Item wanted = cancel_known_items(transmission, rest_.data());
        std::uint8_t* symbol = &symbols_[position_behind(wanted) * width_];
        xor_symbol(symbol, rest_.data(), width_);
        --missing_;
        if (!wanted.is_transmission()) return;

        const Memories::Entry missed = memories_.entry(wanted.transmission(), user_);
        xor_symbol(symbol, missed.value, width_);
        missed.state = Memories::kKnown;
        copy_symbol(missed.value, rest_.data(), width_);
    }

    // The transmission may come again inside another. Preparing for that now saves taking a whole chain apart later.
    void miss(std::uint64_t transmission) override {
        if (!is_served_by(transmission)) return;
        const Memories::Entry entry = memories_.entry(transmission, user_);
        const Item wanted = cancel_known_items(transmission, entry.value);
        entry.state = Memories::kMissed + static_cast<std::uint32_t>(position_behind(wanted));
        if (wanted.is_transmission())
            xor_symbol(entry.value, memories_.entry(wanted.transmission(), user_).value, width_);
    }

    [[nodiscard]] std::size_t missing() const override { return missing_; }
    Bytes take_symbols() override { return std::exchange(symbols_, {}); }
    void visit(StateVisit& state) override { state.keep("missing", missing_, "symbols", symbols_); }

private:
    [[nodiscard]] bool is_served_by(std::uint64_t transmission) const {
        return (transcript_.served[transmission] & only(user_)) != 0;
    }

    /// The position in the user's file of the symbol that a wanted item reveals.
    std::size_t position_behind(const Item& wanted) {
        if (wanted.is_transmission()) return memories_.entry(wanted.transmission(), user_).state - Memories::kMissed;
        return own_starts_[wanted.source()] + wanted.offset();
    }

    /// XORs all of the transmission's items into `sum` but the one that the user wants, and returns that one.
    Item cancel_known_items(std::uint64_t transmission, std::uint8_t* sum) {
        std::uint64_t wanted = 0;
        for (const std::uint64_t packed : transcript_.packed_items(transmission)) {
            if ((unpack(packed).wanters() & only(user_)) != 0) {
                wanted = packed;
            } else {
                xor_symbol(sum, known_value(unpack(packed)), width_);
            }
        }
        return unpack(wanted);
    }

    const std::uint8_t* known_value(const Item& item) {
        if (!item.is_transmission()) {
            ensure(cached_[item.source()] != nullptr, "a user reads only its own cache");
            return cached_[item.source()] + item.offset() * width_;
        }
        const Memories::Entry entry = memories_.entry(item.transmission(), user_);
        if (entry.state != Memories::kKnown) [[unlikely]]
            rebuild(item.transmission());
        return entry.value;
    }

    /// A transmission that the user missed, and did not want, is known through its items.
    [[gnu::noinline]] void rebuild(std::uint64_t transmission) {
        const Memories::Entry entry = memories_.entry(transmission, user_);
        ensure(entry.state == Memories::kUnknown, "a user cancels only what it knows");
        entry.state = Memories::kKnown;
        cancel_known_items(transmission, entry.value);
    }

    const Transcript& transcript_;
    Memories& memories_;
    std::uint32_t user_;
    std::vector<const std::uint8_t*> cached_;
    std::size_t width_;
    std::size_t missing_;
    Bytes symbols_;
    Bytes rest_;
    std::vector<std::size_t> own_starts_;  ///< by source: the packet's first position in the user's file
};

}  // namespace

std::unique_ptr<SymbolDecoder> make_decoder(const Transcript& transcript, Memories& memories, const Demands& demands,
                                            std::uint32_t user, const Cache& cache) {
    return std::make_unique<FeedbackDecoder>(transcript, memories, demands, user, cache);
}

}  // namespace hearsay::feedback
