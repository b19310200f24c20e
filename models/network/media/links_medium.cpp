#include <algorithm>

#include <fmt/format.h>
#include "models/network/media/link_losses.hpp"
#include "models/network/media/media.hpp"
#include "models/network/transport/transport.hpp"

namespace hearsay {
namespace {

/// A message passes the sender's uplink, its own link and the receiver's downlink, each a queue, and one latency.
class Links final : public ImpairedMedium {
public:
    explicit Links(const MediumContext& context)
        : ImpairedMedium(context),
          kernel_(context.kernel),
          topology_(context.topology),
          profiles_(context.profiles),
          transport_(context.transport),
          latency_streams_(context.seed, "latency") {}

    /// Allocates the queues that the profiles call for.
    void start() override {
        const Graph& graph = topology_.graph;
        const auto& [of_links, of_nodes] = profiles_;
        if (!topology_.bandwidth.empty() ||
            of_links.any([](const LinkProfile& link) { return link.bandwidth.is_limited(); }))
            link_queues_.allocate(graph);
        if (of_nodes.any([](const NodeProfile& node) { return node.uplink.is_limited(); }))
            uplinks_.resize(topology_.graph.nodes());
        if (of_nodes.any([](const NodeProfile& node) { return node.downlink.is_limited(); }))
            downlinks_.resize(topology_.graph.nodes());
        if (of_links.any([](const LinkProfile& link) { return link.latency.distribution && !link.reorders; })) {
            last_arrivals_.allocate(graph);
            if (!downlinks_.empty()) last_first_bits_.allocate(graph);
        }
        kernel_.route(events::kDownlink, *this);

        const bool are_alike = of_links.chosen.empty() && topology_.latency.empty() && topology_.bandwidth.empty();
        const bool share_queues = !uplinks_.empty() || !downlinks_.empty();
        are_plain_ = are_alike && !of_links[0].bandwidth.trace && !share_queues && !transport_.is_lossy() &&
                     transport_.energy() == nullptr && transport_.observer() == nullptr;
    }

    Bits send(std::uint32_t from, const Recipients& recipients, Message& message, std::uint32_t attempt) override {
        if (are_plain_) return send_over_plain_links(from, recipients, message, attempt);
        Bits total;
        for (std::size_t at = 0; at < recipients.nodes.size(); ++at) {
            const std::uint32_t link = recipients.link(at);
            const LinkProfile& profile = profiles_.links[link];
            Flight flight = transport_.flight(from, recipients.nodes[at], link, message, attempt);
            const bool is_futile = transport_.is_futile(flight);
            if (!is_futile) total += flight.bits;
            if (is_futile || cross_link(flight, profile)) land(flight);
        }
        return total;
    }

    /// A message's first bit has reached a shared downlink.
    void handle(const Event& event) override {
        const std::uint32_t node = index(event.node);
        Flight flight = approaching_[event.signal.slot];
        approaching_[event.signal.slot].message = nullptr;
        free_slots_.push_back(event.signal.slot);
        Passage passage{{event.time}, {flight.arrival}};
        Instant& queue = downlinks_[node];
        // The first bit's time was rounded up: a queue that became free within that tick has not been idle.
        if (queue.whole + Time{1} == event.time && !profiles_.nodes[node].downlink.trace) passage.first = queue;
        if (!profiles_.nodes[node].downlink.carry(passage, flight.bits, queue))
            return strand(flight, "its receiver's downlink");
        flight.arrival = std::max(passage.last.rounded_up(), event.time);
        if (transport_.observer() != nullptr) [[unlikely]]
            explain_stage(flight, passage, profiles_.nodes[node].downlink, fmt::format("downlink of node {}", node));
        if (transport_.energy() != nullptr && !transport_.is_cut(flight))
            transport_.spend(node, Effort::receive, std::max(passage.first.rounded_up(), event.time), flight.arrival);
        land(flight);
        kernel_.messages().release(flight.message);
    }

    [[nodiscard]] Time notice_delay(std::uint32_t link, const DrawKey& key) const override {
        return latency(link, key);
    }

    [[nodiscard]] Time min_delay() const override {
        const ProfileTable<LinkProfile>& links = profiles_.links;
        if (topology_.graph.is_implicit() && links.chosen.empty() && topology_.latency.empty())
            return links[0].latency.least(latency_streams_);
        Time least = Time::never();
        std::vector<bool> is_seen(profiles_.links.profiles.size());
        for (std::uint32_t link = 0; link < topology_.graph.link_count(); ++link) {
            const std::size_t profile = &profiles_.links[link] - profiles_.links.profiles.data();
            if (has_measured_latency(topology_, profiles_.links[link], link)) {
                least = std::min(least, measured_latency(topology_, link));
            } else if (!is_seen[profile]) {
                least = std::min(least, profiles_.links[link].latency.least(latency_streams_));
                is_seen[profile] = true;
            }
        }
        return least;
    }

    [[nodiscard]] std::size_t held() const override { return approaching_.size() - free_slots_.size() + stranded_; }

    void prefetch(std::uint32_t link) const override {
        link_queues_.prefetch(link);
        last_arrivals_.prefetch(link);
    }

    void visit(StateVisit& state) override {
        state.keep("link_queues", link_queues_, "uplinks", uplinks_, "downlinks", downlinks_, "last_arrivals",
                   last_arrivals_, "last_first_bits", last_first_bits_, "losses", losses_, "approaching", approaching_,
                   "free_slots", free_slots_);
    }

private:
    Instant& queue_of(std::uint32_t link, Edge ends) {
        return link_queues_.at(link, ends,
                               [this](const Instant& queue) { return queue.whole + Time{1} < kernel_.now(); });
    }

    /// That time, or the link's latest so far if that is later.
    Time keep_in_order(LinkTable<Time>& latest_times, std::uint32_t link, Edge ends, Time time) {
        Time& latest = latest_times.at(link, ends, [this](Time each) { return each < kernel_.now(); });
        return latest = std::max(latest, time);
    }

    /// A fast path for `cross_link` and `land` on plain links, which does the work common to all receivers once.
    Bits send_over_plain_links(std::uint32_t from, const Recipients& recipients, Message& message,
                               std::uint32_t attempt) {
        const LinkProfile& profile = profiles_.links[0];
        const Bits bits = profile.wire_bits(message.bits);
        const Time now = kernel_.now();
        const double rate = profile.bandwidth.rate;
        if (rate > 0 && bits.count != latest_passage_.bits.count) {
            const double ticks = Capacity::ticks_for(bits, rate);
            latest_passage_ = {bits, ticks, Instant{}.after(ticks)};
        }
        const auto [latest_bits, ticks, duration] = latest_passage_;
        for (std::size_t at = 0; at < recipients.nodes.size(); ++at) {
            const std::uint32_t link = recipients.link(at);
            const std::uint32_t to = recipients.nodes[at];
            Time arrival = now;
            if (rate > 0) {
                Instant& queue = queue_of(link, {from, to});
                queue = queue.whole < now ? Instant{now + duration.whole, duration.remainder} : queue.after(ticks);
                arrival = queue.rounded_up();
            }
            arrival =
                arrival + profile.latency(latency_streams_, {from, to, message.round, message.draw_phase(), attempt});
            if (!last_arrivals_.empty()) arrival = keep_in_order(last_arrivals_, link, {from, to}, arrival);
            kernel_.post(arrival, events::kDelivery, NodeId{to}, NodeId{from}, message, attempt);
        }
        return {bits.count * recipients.nodes.size()};
    }

    [[nodiscard]] Time latency(std::uint32_t link, const DrawKey& key) const {
        const LinkProfile& profile = profiles_.links[link];
        if (has_measured_latency(topology_, profile, link)) return measured_latency(topology_, link);
        return profile.latency(latency_streams_, key);
    }

    [[gnu::cold]] void strand(const Flight& flight, const char* queue) {
        ++stranded_;
        context_.give_up(flight, std::string("the bandwidth trace of ") + queue + " ends at a rate of 0");
    }

    /// Returns the queue that the flight never leaves; null if it passes both.
    const char* pass_queues(const Flight& flight, const LinkProfile& profile, Passage& passage) {
        const std::uint32_t link = flight.link;
        if (!uplinks_.empty() &&
            !profiles_.nodes[flight.from].uplink.carry(passage, flight.bits, uplinks_[flight.from]))
            return "its sender's uplink";
        if (link_queues_.empty()) return nullptr;
        if (has_measured_bandwidth(topology_, profile, link)) {
            Capacity::carry_at(topology_.bandwidth[link], passage, flight.bits, queue_of(link, flight.ends()));
            return nullptr;
        }
        return profile.bandwidth.carry(passage, flight.bits, queue_of(link, flight.ends())) ? nullptr : "its link";
    }

    /// The same on a link that may go down. The flight then ends at `failure`, and takes no further time in the queues.
    const char* pass_queues_while_up(const Flight& flight, const LinkProfile& profile, Passage& passage,
                                     std::optional<Time>& failure) {
        Instant unused;
        Instant& uplink = uplinks_.empty() ? unused : uplinks_[flight.from];
        Instant& link = link_queues_.empty() ? unused : queue_of(flight.link, flight.ends());
        const Instant uplink_before = uplink;
        const Instant link_before = link;
        if (const char* blocked = pass_queues(flight, profile, passage)) return blocked;
        failure = transport_.link_failure(flight, passage.last.rounded_up());
        if (!failure) return nullptr;
        const Instant end{*failure};
        const bool has_begun = passage.first < end;
        profiles_.nodes[flight.from].uplink.cut_short(uplink, uplink_before, end, has_begun);
        profile.bandwidth.cut_short(link, link_before, end, has_begun);
        passage = {has_begun ? passage.first : end, end};
        return nullptr;
    }

    /// Returns whether the arrival is known. If not, the flight has gone on to a shared downlink, or has been dropped
    /// or stranded.
    bool cross_link(Flight& flight, const LinkProfile& profile) {
        const std::uint32_t link = flight.link;
        Passage passage{{flight.sent}, {flight.sent}};
        std::optional<Time> failure;
        const char* blocked = topology_.contacts ? pass_queues_while_up(flight, profile, passage, failure)
                                                 : pass_queues(flight, profile, passage);
        if (blocked != nullptr) {
            strand(flight, blocked);
            return false;
        }
        const Time delay = latency(link, flight.key());
        flight.first_bit = passage.first.rounded_up();
        flight.last_bit = passage.last.rounded_up();
        flight.arrival = flight.last_bit + delay;
        if (!last_arrivals_.empty() && !profile.reorders)
            flight.arrival = keep_in_order(last_arrivals_, link, flight.ends(), flight.arrival);
        const bool has_downlink = !failure && !downlinks_.empty() && profiles_.nodes[flight.to].downlink.is_limited();
        if (transport_.energy() != nullptr) [[unlikely]]
            spend_on(flight, passage, has_downlink);
        if (transport_.observer() != nullptr) [[unlikely]]
            explain_crossing(flight, profile, passage, delay);
        if (failure) transport_.land(flight, std::max(passing_of(flight), Passing::link_down));
        if (!has_downlink) return !failure;
        queue_for_downlink(flight, passage.first.rounded_up() + delay);
        return false;
    }

    /// The queues are cut-through, so a message's transmission time is that of its slowest stage.
    void explain_stage(const Flight& flight, const Passage& passage, const Capacity& stage,
                       const std::string& name) const {
        DelayParts& parts = *context_.delay_of(flight);
        const Time available = flight.arrival - flight.sent - parts.propagation;
        const Time alone = std::min(stage.time_alone(passage.first.whole, flight.bits), available);
        if (alone <= parts.transmission) return;
        parts.transmission = alone;
        parts.bottleneck = name;
    }

    [[gnu::cold]] void explain_crossing(const Flight& flight, const LinkProfile& profile, const Passage& passage,
                                        Time latency) const {
        context_.delay_of(flight)->propagation = latency;
        explain_stage(flight, passage, profiles_.nodes[flight.from].uplink,
                      fmt::format("uplink of node {}", flight.from));
        const bool is_measured = has_measured_bandwidth(topology_, profile, flight.link);
        explain_stage(flight, passage, is_measured ? Capacity{topology_.bandwidth[flight.link]} : profile.bandwidth,
                      fmt::format("link {} → {}", flight.from, flight.to));
    }

    void spend_on(const Flight& flight, const Passage& passage, bool has_downlink) {
        const Time first = std::max(passage.first.rounded_up(), flight.sent);
        const Time last = passage.last.rounded_up();
        transport_.spend(flight.from, Effort::send, first, last);
        if (!has_downlink && !transport_.is_cut(flight))
            transport_.spend(flight.to, Effort::receive, flight.arrival - (last - first), flight.arrival);
    }

    void queue_for_downlink(const Flight& flight, Time first_bit) {
        if (!last_first_bits_.empty() && !profiles_.links[flight.link].reorders)
            first_bit = keep_in_order(last_first_bits_, flight.link, flight.ends(), first_bit);
        const std::uint32_t slot = take_free_index(approaching_, free_slots_);
        approaching_[slot] = flight;
        MessagePool::hold(flight.message);
        kernel_.signal(first_bit, events::kDownlink, NodeId{flight.to}, flight.message->round, flight.attempt,
                       NodeId{flight.from}, slot);
    }

    void land(const Flight& flight) { transport_.land(flight, passing_of(flight)); }

    Simulator& kernel_;
    const Topology& topology_;
    const Profiles& profiles_;
    Transport& transport_;
    Streams latency_streams_;
    /// All links are alike and lose nothing, and a message meets no queue but its link's, at a fixed rate.
    bool are_plain_ = false;
    /// The time that a message of the latest length takes on a plain link. Most messages have the same length.
    struct {
        Bits bits;
        double ticks = 0;
        Instant duration;
    } latest_passage_;

    // Each is empty unless some profile needs it.
    LinkTable<Instant> link_queues_;
    std::vector<Instant> uplinks_;
    std::vector<Instant> downlinks_;
    LinkTable<Time> last_arrivals_;
    LinkTable<Time> last_first_bits_;

    std::vector<Flight> approaching_;  ///< on their way to a shared downlink
    std::vector<std::uint32_t> free_slots_;
    std::size_t stranded_ = 0;  ///< the first ends the run
};

}  // namespace

std::unique_ptr<Medium> make_links(const MediumContext& context) { return std::make_unique<Links>(context); }

void add_links_medium(Registry& registry) {
    registry.add(kMedium, "links", "Each link is a separate queue, configured by network.link", {},
                 [](const Settings& /*settings*/, const MediumContext& context) { return make_links(context); });
}

}  // namespace hearsay
