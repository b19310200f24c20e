#include "models/caching/delivery/feedback.hpp"

#include <algorithm>

namespace hearsay {
namespace {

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

Item unpack(std::uint64_t bits) { return std::bit_cast<Item>(bits); }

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

/// Serves the sets of users in order of size. A transmission is the XOR of items with disjoint wanters.
class FeedbackScheme final : public InteractiveScheme {
public:
    FeedbackScheme(const Library& library, const Demands& demands, UserSet reachable)
        : library_(library),
          demands_(demands),
          packets_(locate_packets(library, demands, [](const Term& /*packet*/) { return true; })),
          queues_(only(demands.size())),
          ranks_(queues_.size()),
          memories_(demands.size(), library.symbol_bytes()) {
        for (UserSet users = 1; users < queues_.size(); ++users) sets_.push_back(users);
        std::ranges::stable_sort(sets_, {}, [](UserSet users) { return std::popcount(users); });
        for (const UserSet users : sets_)
            ranks_[users] = (demands.size() - std::popcount(users)) * queues_.size() + users;
        for (const std::uint32_t user : members_of(reachable)) queue_missing_symbols(user);
    }

    std::optional<UserSet> send(std::span<std::uint8_t> value) override {
        while (phase_ < sets_.size() && queues_[sets_[phase_]].empty()) ++phase_;
        if (phase_ == sets_.size()) return std::nullopt;
        const UserSet set = sets_[phase_];
        UserSet served = 0;
        for (Queue& queue : queues_[set]) {
            if ((queue.wanters & served) != 0) continue;
            served |= queue.wanters;
            transcript_.items.push_back(queue.items.back());
            add(unpack(queue.items.back()), value);
            queue.items.pop_back();
            if (!queue.items.empty()) prefetch(unpack(queue.items.back()));
            if (served == set) break;
        }
        transcript_.starts.push_back(transcript_.items.size());
        transcript_.served.push_back(static_cast<std::uint16_t>(served));
        sent_.insert(sent_.end(), value.begin(), value.end());
        memories_.add_transmission();
        return served;
    }

    void on_feedback(std::uint64_t transmission, UserSet heard) override {
        const UserSet set = sets_[phase_];
        const bool is_overheard = (heard & ~set) != 0;
        UserSet missed = 0;
        for (const std::uint64_t packed : transcript_.packed_items(transmission)) {
            const UserSet left = unpack(packed).wanters() & ~heard;
            missed |= left;
            if (left != 0 && !is_overheard) enqueue(set, unpack(packed).wanted_by(left));
        }
        if (missed != 0 && is_overheard) enqueue(set | heard, Item::of_transmission(transmission, missed));
        std::erase_if(queues_[set], [](const Queue& queue) { return queue.items.empty(); });
    }

    std::unique_ptr<SymbolDecoder> make_decoder(std::uint32_t user, const Cache& cache) override {
        return std::make_unique<FeedbackDecoder>(transcript_, memories_, demands_, user, cache);
    }

    void visit(StateVisit& state) override {
        state.keep("queues", queues_, "phase", phase_, "transcript", transcript_, "sent", sent_, "memories", memories_);
    }

private:
    struct Queue {
        UserSet wanters = 0;
        std::vector<std::uint64_t> items{};

        void visit(StateVisit& state) { state.keep("wanters", wanters, "items", items); }
    };

    void queue_missing_symbols(std::uint32_t user) {
        const Packets& packets = library_.packets();
        for (Term packet{demands_[user]}; packet.packet < packets.count(); ++packet.packet) {
            if (packets.holds(user, packet.packet)) continue;
            for (std::size_t offset = 0; offset < library_.place(packet).second; ++offset)
                enqueue(packets.holders[packet.packet] | only(user), Item::of_symbol(user, packet.packet, offset));
        }
    }

    /// A set's queues are sorted with the most wanters first, since those items are the hardest to combine.
    void enqueue(UserSet set, const Item& item) {
        std::vector<Queue>& queues = queues_[set];
        auto queue = std::ranges::lower_bound(queues, ranks_[item.wanters()], {},
                                              [this](const Queue& other) { return ranks_[other.wanters]; });
        if (queue == queues.end() || queue->wanters != item.wanters()) queue = queues.insert(queue, {item.wanters()});
        queue->items.push_back(std::bit_cast<std::uint64_t>(item));
    }

    /// The transmissions in a queue are far apart.
    void prefetch(const Item& item) {
        if (!item.is_transmission()) return;
        __builtin_prefetch(&sent_[item.transmission() * library_.symbol_bytes()]);
        const Memories::Entry entry = memories_.entry(item.transmission(), 0);
        __builtin_prefetch(&entry.state);
        __builtin_prefetch(entry.value);
    }

    void add(const Item& item, std::span<std::uint8_t> sum) const {
        const std::uint8_t* value = item.is_transmission() ? &sent_[item.transmission() * sum.size()]
                                                           : packets_[item.source()] + item.offset() * sum.size();
        xor_symbol(sum.data(), value, sum.size());
    }

    const Library& library_;
    const Demands& demands_;
    std::vector<const std::uint8_t*> packets_;
    std::vector<UserSet> sets_;               ///< by rising size
    std::vector<std::vector<Queue>> queues_;  ///< by set
    std::vector<std::size_t> ranks_;          ///< by set of wanters: the order of the queues
    std::size_t phase_ = 0;                   ///< a place in `sets_`
    Transcript transcript_;
    Bytes sent_;         ///< by transmission
    Memories memories_;  ///< only for the decoders
};

}  // namespace

std::unique_ptr<InteractiveScheme> make_feedback_scheme(const Library& library, const Demands& demands,
                                                        UserSet reachable) {
    return std::make_unique<FeedbackScheme>(library, demands, reachable);
}

}  // namespace hearsay
