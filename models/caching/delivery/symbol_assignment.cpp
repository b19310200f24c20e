#include <deque>

#include "models/caching/delivery/streams.hpp"

namespace hearsay {
namespace {

/// Divides each packet among its subfiles, so that every symbol belongs to exactly one.
class SymbolAssigner {
public:
    SymbolAssigner(const Allocation& allocation, const Library& library, const Demands& demands)
        : library_(library), demands_(demands) {
        for (const auto& [members, group] : allocation) {
            for (const Subfile& subfile : group.subfiles) ++progress_[{subfile.user, subfile.holders}].subfiles_left;
        }
        std::size_t parts = 0;
        std::size_t missed = 0;
        for (const UserSet holders : library.packets().holders) {
            for (std::uint32_t user = 0; user < demands.size(); ++user) parts += progress_.count({user, holders});
            missed += demands.size() - std::popcount(holders);
        }
        if (parts != missed || parts != progress_.size())
            throw InputError("the pinned allocation does not fit this placement: record it again");
    }

    /// The term may be empty.
    Term assign(const Subfile& subfile) {
        const std::vector<UserSet>& sets = library_.packets().holders;
        Term term{demands_[subfile.user],
                  static_cast<std::uint32_t>(std::ranges::lower_bound(sets, subfile.holders) - sets.begin())};
        const auto size = static_cast<double>(library_.place(term).second);
        Progress& packet = progress_[{subfile.user, subfile.holders}];
        packet.fraction = --packet.subfiles_left == 0 ? 1 : std::min(1.0, packet.fraction + subfile.fraction);
        term.first = std::exchange(packet.end, static_cast<std::uint32_t>(packet.fraction * size));
        term.count = packet.end - term.first;
        return term;
    }

private:
    struct Progress {
        std::size_t subfiles_left = 0;
        double fraction = 0;
        std::uint32_t end = 0;
    };

    const Library& library_;
    const Demands& demands_;
    std::map<std::pair<std::uint32_t, UserSet>, Progress> progress_;
};

/// Writes one group's messages, and its members' steps.
class GroupWriter {
public:
    explicit GroupWriter(Delivery& delivery) : delivery_(delivery) {}

    /// Parts that only their own users lack are XORed, as far as they overlap. Any other part is a message by itself,
    /// and all who lack it solve for it.
    StreamBuilder write(const Group& group, SymbolAssigner& assigner) {
        std::vector<std::pair<Subfile, Term>> assigned;
        UserSet served = 0;
        for (const Subfile& subfile : group.subfiles) {
            if (const Term term = assigner.assign(subfile); term.count > 0) assigned.emplace_back(subfile, term);
        }
        for (const auto& [subfile, term] : assigned) served |= only(subfile.user);
        std::map<std::uint32_t, std::deque<Term>> held_by_the_others;
        for (const auto& [subfile, term] : assigned) {
            const UserSet lacking = served & ~subfile.holders;
            if (lacking == only(subfile.user)) {
                held_by_the_others[subfile.user].push_back(term);
            } else {
                add_message({term}, {subfile.user}, members_of(lacking));
            }
        }
        while (!held_by_the_others.empty()) xor_fronts(held_by_the_others);
        return std::move(stream_);
    }

private:
    void add_message(const Xor& terms, const Users& owners, const Users& solvers) {
        const auto number = static_cast<std::uint32_t>(delivery_.sent.messages.size());
        for (std::size_t at = 0; at < terms.size(); ++at)
            delivery_.decodings[owners[at]].add_step(terms[at], std::span(&number, 1));
        delivery_.sent.messages.push_back(terms);
        stream_.add(number, solvers, terms[0].count);
    }

    void xor_fronts(std::map<std::uint32_t, std::deque<Term>>& by_user) {
        std::uint32_t length = Term::kWhole;
        for (const auto& [user, terms] : by_user) length = std::min(length, terms.front().count);
        Xor fronts;
        Users owners;
        for (auto& [user, terms] : by_user) {
            Term& front = terms.front();
            fronts.push_back({front.file, front.packet, front.first, length});
            owners.push_back(user);
            front.first += length;
            front.count -= length;
            if (front.count == 0) terms.pop_front();
        }
        std::erase_if(by_user, [](const auto& entry) { return entry.second.empty(); });
        add_message(fronts, owners, owners);
    }

    Delivery& delivery_;
    StreamBuilder stream_;
};

}  // namespace

DeliveryPlan assign_symbols(const Allocation& allocation, const Library& library, const Demands& demands) {
    DeliveryPlan plan{{{}, std::vector<Decoding>(demands.size())}};
    SymbolAssigner assigner(allocation, library, demands);
    for (const auto& [members, group] : allocation) {
        StreamBuilder stream = GroupWriter(plan.delivery).write(group, assigner);
        if (!stream.is_empty()) plan.streams.push_back(stream.finish(group.levels));
    }
    return plan;
}

}  // namespace hearsay
