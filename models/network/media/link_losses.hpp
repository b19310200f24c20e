#pragma once

#include "models/network/graph/link_table.hpp"
#include "models/network/transport/transport.hpp"

namespace hearsay {

/// The erasure models of a graph's links, with their states.
class LinkLosses {
public:
    LinkLosses(const ProfileTable<LinkProfile>& profiles, const Graph& graph, Streams streams)
        : profiles_(profiles), streams_(streams) {
        if (profiles.any([](const LinkProfile& link) { return link.erasure != nullptr; })) states_.allocate(graph);
    }

    [[nodiscard]] bool exist() const { return !states_.empty(); }

    /// The model steps for every message or packet, so a fault does not shift its random draws.
    Passing pass(std::uint32_t link, const DrawKey& key, std::uint32_t packet = 0) {
        const Erasure* erasure = profiles_[link].erasure.get();
        if (erasure == nullptr) return Passing::intact;
        Random random = streams_(key).for_item(packet);
        std::uint8_t& state = states_.at(link, {key.sender, key.receiver});
        if (!erasure->erases(state, random)) return Passing::intact;
        return erasure->is_dead(state) ? Passing::erased_for_good : Passing::erased;
    }

    /// As `Medium::lose_packets`, for one link.
    Passing pass_packets(std::uint32_t link, const DrawKey& key, std::vector<bool>& is_lost) {
        Passing worst = Passing::intact;
        if (profiles_[link].erasure == nullptr) return worst;
        for (std::uint32_t packet = 0; packet < is_lost.size(); ++packet) {
            const Passing passing = pass(link, key, packet);
            if (passing != Passing::intact) is_lost[packet] = true;
            worst = std::max(worst, passing);
        }
        return worst;
    }

    void visit(StateVisit& state) { state.keep("states", states_); }

private:
    const ProfileTable<LinkProfile>& profiles_;
    Streams streams_;
    LinkTable<std::uint8_t> states_;
};

/// A medium on which the erasure and the noise of `network.link` act from sender to receiver.
class ImpairedMedium : public Medium {
public:
    explicit ImpairedMedium(const MediumContext& context)
        : context_(context), losses_(context.profiles.links, context.topology.graph, {context.seed, "erasure"}) {}

    [[nodiscard]] bool is_lossy() const override { return losses_.exist(); }
    Passing lose_packets(const Flight& flight, std::vector<bool>& is_lost) override {
        return losses_.pass_packets(flight.link, flight.key(), is_lost);
    }
    [[nodiscard]] bool is_noisy() const override {
        return context_.profiles.links.any([](const LinkProfile& link) { return link.noise > 0; });
    }
    [[nodiscard]] double noise(std::uint32_t from, std::uint32_t to) const override {
        const ProfileTable<LinkProfile>& links = context_.profiles.links;
        return links[links.chosen.empty() ? 0 : context_.topology.graph.link(from, to).value()].noise;
    }

protected:
    [[nodiscard]] bool goes_whole(const Flight& flight) const {
        return context_.profiles.links[flight.link].packets.bits == 0;
    }
    /// The losses of packets are drawn by `lose_packets` instead.
    Passing passing_of(const Flight& flight) {
        return losses_.exist() && goes_whole(flight) ? losses_.pass(flight.link, flight.key()) : Passing::intact;
    }

    /// `send`, for a medium that keeps its flights. One to an offline receiver costs nothing, and lands at once.
    template <class Enqueue>
    Bits enqueue_each(std::uint32_t from, const Recipients& recipients, Message& message, std::uint32_t attempt,
                      Enqueue enqueue) {
        Bits total;
        for (std::size_t place = 0; place < recipients.nodes.size(); ++place) {
            Flight flight = context_.flight(from, recipients, place, message, attempt);
            if (context_.transport.is_futile(flight)) {
                context_.land(flight, passing_of(flight));
            } else {
                total += flight.bits;
                enqueue(flight);
            }
        }
        return total;
    }

    MediumContext context_;
    LinkLosses losses_;
};

}  // namespace hearsay
