#pragma once

#include <algorithm>

#include "models/caching/delivery/feedback.hpp"

// What the transmitter and the users of the feedback scheme have in common.
namespace hearsay::feedback {

/// A value that some users want, and that the others of its set know: a symbol of a file, or an earlier transmission.
class Item {
public:
    static Item of_symbol(std::uint32_t user, std::size_t packet, std::uint64_t offset) {
        return {(offset << kSourceBits | source_of(user, packet)) << 1U, only(user)};
    }
    static Item of_transmission(std::uint64_t number, UserSet wanters) { return {number << 1U | 1U, wanters}; }

    [[nodiscard]] UserSet wanters() const { return bits_ & (only(kMaxFeedbackUsers) - 1); }
    [[nodiscard]] Item wanted_by(UserSet wanters) const { return {name(), wanters}; }
    [[nodiscard]] bool is_transmission() const { return (name() & 1U) != 0; }
    [[nodiscard]] std::uint64_t transmission() const { return name() >> 1U; }
    /// Of a symbol: its packet and its user as one number, and its place in that packet.
    [[nodiscard]] std::size_t source() const { return name() >> 1U & (only(kSourceBits) - 1); }
    [[nodiscard]] std::size_t offset() const { return name() >> (1 + kSourceBits); }
    static std::size_t source_of(std::uint32_t user, std::size_t packet) { return packet << kUserBits | user; }

private:
    static constexpr unsigned kUserBits = 4;
    static constexpr unsigned kSourceBits = kUserBits + kMaxFeedbackUsers;

    Item(std::uint64_t name, UserSet wanters) : bits_(name << kMaxFeedbackUsers | wanters) {}
    [[nodiscard]] std::uint64_t name() const { return bits_ >> kMaxFeedbackUsers; }

    std::uint64_t bits_ = 0;
};

/// The items that each transmission was the XOR of. It is public, like the labels of a rateless code.
struct Transcript {
    [[nodiscard]] std::span<const std::uint64_t> packed_items(std::uint64_t transmission) const {
        return std::span(items).subspan(starts[transmission], starts[transmission + 1] - starts[transmission]);
    }
    void visit(StateVisit& state) { state.keep("items", items, "starts", starts, "served", served); }

    std::vector<std::uint64_t> items;
    std::vector<std::uint64_t> starts{0};
    std::vector<std::uint16_t> served;  ///< by transmission: the wanters of all its items
};

inline Item unpack(std::uint64_t bits) { return std::bit_cast<Item>(bits); }

/// What each user keeps of each transmission. A user touches only its own entries. They lie side by side, since all
/// users look up the same transmissions at the same time.
class Memories {
public:
    static constexpr std::uint32_t kUnknown = 0;
    static constexpr std::uint32_t kKnown = 1;
    /// And above: the user missed the transmission. Its XOR with the entry's value is the symbol at state − kMissed.
    static constexpr std::uint32_t kMissed = 2;

    struct Entry {
        std::uint32_t& state;
        std::uint8_t* value;
    };

    Memories(std::size_t users, std::size_t width) : users_(users), width_(width) {}

    void add_transmission() {
        states_.resize(states_.size() + users_);
        values_.resize(states_.size() * width_);
    }
    Entry entry(std::uint64_t transmission, std::uint32_t user) {
        const std::size_t at = transmission * users_ + user;
        return {states_[at], &values_[at * width_]};
    }
    void visit(StateVisit& state) { state.keep("states", states_, "values", values_); }

private:
    std::size_t users_;
    std::size_t width_;
    std::vector<std::uint32_t> states_;
    Bytes values_;
};

/// By Item::source: the first byte of each demanded packet that `holds` allows, and otherwise null.
template <class Store, class Holds>
std::vector<const std::uint8_t*> locate_packets(const Store& store, const Demands& demands, Holds holds) {
    const auto packets = static_cast<std::uint32_t>(store.arrangement(demands[0]).starts.size() - 1);
    std::vector<const std::uint8_t*> starts(Item::source_of(0, packets));
    for (std::uint32_t user = 0; user < demands.size(); ++user) {
        for (Term packet{demands[user]}; packet.packet < packets; ++packet.packet) {
            if (holds(packet)) starts[Item::source_of(user, packet.packet)] = store.read(packet).data();
        }
    }
    return starts;
}

/// Most runs have symbols of one byte.
inline void xor_symbol(std::uint8_t* sum, const std::uint8_t* symbol, std::size_t width) {
    if (width == 1) {
        *sum ^= *symbol;
    } else {
        xor_bytes(sum, symbol, width);
    }
}

inline void copy_symbol(std::uint8_t* target, const std::uint8_t* symbol, std::size_t width) {
    if (width == 1) {
        *target = *symbol;
    } else {
        std::copy_n(symbol, width, target);
    }
}

std::unique_ptr<SymbolDecoder> make_decoder(const Transcript& transcript, Memories& memories, const Demands& demands,
                                            std::uint32_t user, const Cache& cache);

}  // namespace hearsay::feedback
