#include "models/caching/delivery/feedback.hpp"

#include "models/caching/delivery/feedback_items.hpp"

namespace hearsay {
namespace feedback {
namespace {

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
        return feedback::make_decoder(transcript_, memories_, demands_, user, cache);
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
}  // namespace feedback

std::unique_ptr<InteractiveScheme> make_feedback_scheme(const Library& library, const Demands& demands,
                                                        UserSet reachable) {
    return std::make_unique<feedback::FeedbackScheme>(library, demands, reachable);
}

}  // namespace hearsay
