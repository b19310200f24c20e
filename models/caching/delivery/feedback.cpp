#include "models/caching/delivery/feedback.hpp"

#include <algorithm>

namespace hearsay {
namespace {

/// A value that some users want, and that the others of its set know: a symbol of a file, or an earlier transmission.
class Item {
public:
    static Item of_symbol(std::uint32_t user, std::size_t position) {
        return {(position << kUserBits | user) << 1U, only(user)};
    }
    static Item of_transmission(std::uint64_t number, UserSet wanters) { return {number << 1U | 1U, wanters}; }

    [[nodiscard]] UserSet wanters() const { return bits_ & (only(kMaxFeedbackUsers) - 1); }
    [[nodiscard]] Item wanted_by(UserSet wanters) const { return {name(), wanters}; }
    [[nodiscard]] bool is_transmission() const { return (name() & 1U) != 0; }
    [[nodiscard]] std::uint64_t transmission() const { return name() >> 1U; }
    [[nodiscard]] Symbol symbol(const Demands& demands) const {
        return {demands[name() >> 1U & (only(kUserBits) - 1)], static_cast<std::uint32_t>(name() >> (1 + kUserBits))};
    }

private:
    static constexpr unsigned kUserBits = 4;

    Item(std::uint64_t name, UserSet wanters) : bits_(name << kMaxFeedbackUsers | wanters) {}
    [[nodiscard]] std::uint64_t name() const { return bits_ >> kMaxFeedbackUsers; }

    std::uint64_t bits_ = 0;
};

/// The items that each transmission was the XOR of. It is public, like the labels of a rateless code.
struct Transcript {
    [[nodiscard]] std::span<const std::uint64_t> packed_items(std::uint64_t transmission) const {
        return std::span(items).subspan(starts[transmission], starts[transmission + 1] - starts[transmission]);
    }
    void visit(StateVisit& state) { state.keep("items", items, "starts", starts); }

    std::vector<std::uint64_t> items;
    std::vector<std::uint64_t> starts{0};
};

Item unpack(std::uint64_t bits) { return std::bit_cast<Item>(bits); }

class FeedbackDecoder final : public SymbolDecoder {
public:
    FeedbackDecoder(const Transcript& transcript, const Demands& demands, std::uint32_t user, const Cache& cache)
        : transcript_(transcript),
          demands_(demands),
          user_(user),
          cache_(cache),
          width_(cache.symbol_bytes()),
          missing_(uncached_symbols(cache, demands[user])),
          symbols_(cache.arrangement(demands[user]).starts.back() * width_),
          rest_(width_) {}

    // The item that the user wants may itself be a transmission, and is then taken apart in the same way.
    void hear(std::uint64_t transmission, std::span<const std::uint8_t> value) override {
        if (is_known_.size() <= transmission) {
            is_known_.resize(transmission + kSpareTransmissions);
            values_.resize(is_known_.size() * width_);
        }
        remember(transmission, value);
        std::optional<Item> wanted = wanted_in(transmission);
        if (!wanted) return;
        std::ranges::copy(value, rest_.begin());
        for (;;) {
            for (const std::uint64_t packed : transcript_.packed_items(transmission)) {
                if (!is_wanted(unpack(packed))) add_known(unpack(packed), rest_);
            }
            if (!wanted->is_transmission()) break;
            transmission = wanted->transmission();
            remember(transmission, rest_);
            wanted = wanted_in(transmission).value();
        }
        std::ranges::copy(rest_, &symbols_[wanted->symbol(demands_).position * width_]);
        --missing_;
    }

    [[nodiscard]] std::size_t missing() const override { return missing_; }
    Bytes take_symbols() override {
        values_ = {};
        is_known_ = {};
        return std::exchange(symbols_, {});
    }
    void visit(StateVisit& state) override {
        state.keep("missing", missing_, "symbols", symbols_, "values", values_, "is_known", is_known_);
    }

private:
    static constexpr std::size_t kSpareTransmissions = 256;

    [[nodiscard]] bool is_wanted(const Item& item) const { return (item.wanters() & only(user_)) != 0; }

    [[nodiscard]] std::optional<Item> wanted_in(std::uint64_t transmission) const {
        for (const std::uint64_t packed : transcript_.packed_items(transmission)) {
            if (is_wanted(unpack(packed))) return unpack(packed);
        }
        return std::nullopt;
    }

    void remember(std::uint64_t transmission, std::span<const std::uint8_t> value) {
        std::ranges::copy(value, &values_[transmission * width_]);
        is_known_[transmission] = 1;
    }

    /// A transmission that the user missed can be known through its items. The cache refuses what it does not hold.
    void add_known(const Item& item, std::span<std::uint8_t> sum) {
        if (!item.is_transmission()) {
            const Symbol symbol = item.symbol(demands_);
            return cache_.add(term_of(symbol, cache_.arrangement(symbol.file)), sum);
        }
        const std::span<std::uint8_t> value = std::span(values_).subspan(item.transmission() * width_, width_);
        if (std::exchange(is_known_[item.transmission()], 1) == 0) {
            for (const std::uint64_t packed : transcript_.packed_items(item.transmission()))
                add_known(unpack(packed), value);
        }
        xor_bytes(sum.data(), value.data(), width_);
    }

    const Transcript& transcript_;
    const Demands& demands_;
    std::uint32_t user_;
    Cache cache_;
    std::size_t width_;
    std::size_t missing_;
    Bytes symbols_;
    Bytes values_;    ///< by transmission
    Bytes is_known_;  ///< by transmission
    Bytes rest_;
};

/// Serves the sets of users in order of size. A transmission is the XOR of items with disjoint wanters.
class FeedbackScheme final : public InteractiveScheme {
public:
    FeedbackScheme(const Library& library, const Demands& demands, UserSet reachable)
        : library_(library), demands_(demands), queues_(only(demands.size())) {
        for (UserSet users = 1; users < queues_.size(); ++users) sets_.push_back(users);
        std::ranges::stable_sort(sets_, {}, [](UserSet users) { return std::popcount(users); });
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
            if (served == set) break;
        }
        transcript_.starts.push_back(transcript_.items.size());
        sent_.insert(sent_.end(), value.begin(), value.end());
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
        return std::make_unique<FeedbackDecoder>(transcript_, demands_, user, cache);
    }

    void visit(StateVisit& state) override {
        state.keep("queues", queues_, "phase", phase_, "transcript", transcript_, "sent", sent_);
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
            const auto [first, count] = library_.place(packet);
            for (std::size_t position = first; position < first + count; ++position)
                enqueue(packets.holders[packet.packet] | only(user), Item::of_symbol(user, position));
        }
    }

    /// A set's queues are sorted with the most wanters first, since those items are the hardest to combine.
    void enqueue(UserSet set, const Item& item) {
        const auto rank = [](UserSet wanters) { return std::pair(-std::popcount(wanters), wanters); };
        std::vector<Queue>& queues = queues_[set];
        auto queue = std::ranges::lower_bound(queues, rank(item.wanters()), {},
                                              [&](const Queue& other) { return rank(other.wanters); });
        if (queue == queues.end() || queue->wanters != item.wanters()) queue = queues.insert(queue, {item.wanters()});
        queue->items.push_back(std::bit_cast<std::uint64_t>(item));
    }

    void add(const Item& item, std::span<std::uint8_t> sum) const {
        if (item.is_transmission()) return xor_bytes(sum.data(), &sent_[item.transmission() * sum.size()], sum.size());
        const Symbol symbol = item.symbol(demands_);
        library_.add(term_of(symbol, library_.arrangement(symbol.file)), sum);
    }

    const Library& library_;
    const Demands& demands_;
    std::vector<UserSet> sets_;               ///< by rising size
    std::vector<std::vector<Queue>> queues_;  ///< by set
    std::size_t phase_ = 0;                   ///< a place in `sets_`
    Transcript transcript_;
    Bytes sent_;  ///< by transmission
};

}  // namespace

std::unique_ptr<InteractiveScheme> make_feedback_scheme(const Library& library, const Demands& demands,
                                                        UserSet reachable) {
    return std::make_unique<FeedbackScheme>(library, demands, reachable);
}

}  // namespace hearsay
