#include <algorithm>
#include <list>

#include <fmt/format.h>

#include "models/network/media/earliest.hpp"
#include "models/network/media/media.hpp"
#include "models/network/media/underlay.hpp"
#include "models/network/transport/transport.hpp"

namespace hearsay {
namespace {

/// The messages of one ordered pair, which share a route. The first is in transit.
struct Flow {
    void visit(StateVisit& state) {
        std::vector<KeptFlight> flights(queue.begin(), queue.end());
        state.keep("flights", flights, "latency", latency, "is_received", is_received);
        queue.assign(flights.begin(), flights.end());
    }

    std::list<KeptFlight> queue;
    // For the first message:
    Time latency;
    bool is_received = false;  ///< so its receiver spends energy on it
};

Numbers rates_at_start(const std::vector<Capacity>& capacities) {
    Numbers rates;
    rates.reserve(capacities.size());
    for (const Capacity& capacity : capacities) rates.push_back(capacity.rate);
    return rates;
}

/// Messages are flows over the links of an underlay, at max-min fair rates. One alarm covers the next event: the end of
/// a flow, or a rate update after flows have started or a traced capacity has changed.
class Routed final : public ImpairedMedium {
public:
    Routed(const Settings& settings, const MediumContext& context)
        : ImpairedMedium(context),
          underlay_(settings, context),
          groups_(rates_at_start(underlay_.capacities())),
          flow_of_link_(context.topology.graph.link_count(), kNoFlow),
          last_arrivals_(context.topology.graph.link_count()),
          carried_(underlay_.capacities().size()) {}

    void start() override {
        context_.kernel.route(events::kFlowEnd, *this);
        context_.kernel.route(events::kReshare, *this);
        if (context_.transport.observer() != nullptr) groups_.track_bottlenecks();
    }

    Bits send(std::uint32_t from, const Recipients& recipients, Message& message, std::uint32_t attempt) override {
        return enqueue_each(from, recipients, message, attempt, [this](const Flight& flight) { enqueue(flight); });
    }

    void handle(const Event& event) override {
        alarm_ = {};
        if (event.kind() == events::kFlowEnd) end_message(groups_.next_to_end());
        // Flows that end together cause only one rate update.
        if (groups_.next_end() > context_.now()) reshare();
        set_alarm();
    }

    [[nodiscard]] Time notice_delay(std::uint32_t link, const DrawKey& key) const override {
        return underlay_.latency(link, key);
    }
    [[nodiscard]] Time min_delay() const override { return underlay_.min_latency(); }
    [[nodiscard]] bool is_lossy() const override { return ImpairedMedium::is_lossy() || underlay_.is_lossy(); }
    Passing lose_packets(const Flight& flight, std::vector<bool>& is_lost) override {
        const Passing on_underlay = underlay_.pass_packets(flight, is_lost);
        return std::max(on_underlay, ImpairedMedium::lose_packets(flight, is_lost));
    }
    [[nodiscard]] std::size_t held() const override { return held_; }

    void describe(NamedValues& analysis) const override {
        underlay_.describe(analysis);
        note_unused_keys(context_, Unused::link_speeds, analysis);
    }

    void sum_up(Time end, NamedValues& analysis) const override {
        Numbers carried = carried_;
        std::vector<std::uint32_t> resources;
        groups_.for_each_flow(end, [&](std::uint32_t flow, double bits_left) {
            const Flight& flight = flows_[flow].queue.front();
            underlay_.find_resources(flight, resources);
            const double sent = static_cast<double>(flight.bits.count) - bits_left;
            for (const std::uint32_t resource : resources) carried[resource] += sent;
        });
        underlay_.name_busiest(carried, end, analysis);
    }

    void visit(StateVisit& state) override {
        state.keep("underlay", underlay_, "losses", losses_, "groups", groups_, "flows", flows_, "free_flows",
                   free_flows_, "flow_of_link", flow_of_link_, "last_arrivals", last_arrivals_, "trace_changes",
                   trace_changes_, "carried", carried_, "held", held_, "alarm", alarm_, "is_reshare_due",
                   is_reshare_due_);
    }

private:
    static constexpr std::uint32_t kNoFlow = ~0U;

    void enqueue(const Flight& flight) {
        ++held_;
        if (const std::optional<std::string> obstacle = underlay_.obstacle(flight))
            return context_.give_up(flight, *obstacle);
        const KeptFlight kept = context_.keep(flight);
        if (context_.transport.link_failure(flight, flight.sent))
            return arrive(kept, underlay_.latency(flight.link, flight.key()));
        if (flow_of_link_[flight.link] != kNoFlow) return flows_[flow_of_link_[flight.link]].queue.push_back(kept);
        const FlowPath path = underlay_.path_of(flight);
        if (path == FlowPath()) return arrive(kept, underlay_.latency(flight.link, flight.key()));

        const std::uint32_t flow = flow_of_link_[flight.link] = take_free_index(flows_, free_flows_);
        flows_[flow].queue.push_back(kept);
        groups_.start(flow, path, flight.bits, context_.now());
        for (const std::uint32_t resource : path.shared) {
            if (underlay_.capacities()[resource].trace) follow_trace(resource);
        }
        begin_message(flow);
        if (std::exchange(is_reshare_due_, true)) return;
        // The alarm follows the other events of this instant, so flows that start together cause one rate update.
        context_.kernel.cancel(alarm_);
        alarm_ =
            context_.kernel.set_alarm(context_.now(), events::kReshare, NodeId{flight.from}, flight.message->round);
    }

    void begin_message(std::uint32_t flow) {
        const Flight& flight = flows_[flow].queue.front();
        const Time now = context_.now();
        flows_[flow].queue.front().first_bit = now;
        flows_[flow].latency = underlay_.latency(flight.link, flight.key());
        EnergyMeter* energy = context_.transport.energy();
        if (energy == nullptr) return;
        const Time first_bit = now + flows_[flow].latency;
        const bool is_cut = context_.transport.is_cut(flight) || underlay_.cut_until(flight);
        flows_[flow].is_received = !is_cut && !context_.transport.availability().away_until(flight.to, first_bit);
        energy->begin(flight.from, Effort::send, now);
        if (flows_[flow].is_received) energy->begin(flight.to, Effort::receive, first_bit);
    }

    void end_message(std::uint32_t number) {
        Flow& flow = flows_[number];
        const KeptFlight flight = flow.queue.front();
        flow.queue.pop_front();
        underlay_.find_resources(flight, resources_);
        for (const std::uint32_t resource : resources_) carried_[resource] += static_cast<double>(flight.bits.count);
        if (EnergyMeter* energy = context_.transport.energy()) {
            energy->end(flight.from, Effort::send, context_.now());
            if (flow.is_received) energy->end(flight.to, Effort::receive, context_.now() + flow.latency);
            energy->advance(context_.now());
        }
        if (DelayParts* parts = context_.delay_of(flight)) {
            parts->transmission = context_.now() - flight.first_bit;
            parts->bottleneck = underlay_.name_of(bottleneck_of(number, flight));
        }
        arrive(flight, flow.latency);
        groups_.end_next(flow.queue.empty() ? std::nullopt : std::optional(flow.queue.front().bits), context_.now());
        if (!flow.queue.empty()) return begin_message(number);
        flow_of_link_[flight.link] = kNoFlow;
        free_flows_.push_back(number);
    }

    /// Needs the flight's resources in `resources_`.
    std::uint32_t bottleneck_of(std::uint32_t flow, const Flight& flight) {
        if (const auto shared = groups_.main_bottleneck(flow, context_.now())) return *shared;
        const FlowPath path = underlay_.path_of(flight);
        const auto is_own_limit = [&](std::uint32_t resource) {
            return underlay_.capacities()[resource].rate == path.own_limit &&
                   std::ranges::count(path.shared, resource) == 0;
        };
        const auto own = std::ranges::find_if(resources_, is_own_limit);
        return own != resources_.end() ? *own : resources_.at(0);
    }

    /// The last bit has just left. Jitter lets no message of a pair overtake another, unless its link `reorders`.
    void arrive(KeptFlight flight, Time latency) {
        --held_;
        if (DelayParts* parts = context_.delay_of(flight)) parts->propagation = latency;
        flight.last_bit = context_.now();
        flight.arrival = flight.last_bit + latency;
        if (!context_.profiles.links[flight.link].reorders)
            flight.arrival = last_arrivals_[flight.link] = std::max(last_arrivals_[flight.link], flight.arrival);
        const Passing on_underlay = goes_whole(flight) ? underlay_.pass(flight) : Passing::intact;
        const Passing passing = std::max(on_underlay, passing_of(flight));
        if (const std::optional<Time> healed = underlay_.cut_until(flight)) return context_.drop(flight, *healed);
        context_.land(flight, passing);
    }

    /// A trace is followed only while a flow crosses its link.
    void follow_trace(std::uint32_t resource) {
        const std::optional<std::uint32_t> flow = groups_.any_flow_on(resource);
        const RateTrace& trace = *underlay_.capacities()[resource].trace;
        const Time change = flow ? trace.next_change(context_.now()) : Time::never();
        trace_changes_.set(resource, change);
        if (!flow) return;
        const double rate = trace.rate_at(context_.now());
        groups_.set_capacity(resource, rate);
        if (rate > 0 || change != Time::never()) return;
        context_.give_up(flows_[*flow].queue.front(),
                         fmt::format("the bandwidth trace of the {} ends at a rate of 0", underlay_.name_of(resource)));
    }

    void reshare() {
        const Time now = context_.now();
        is_reshare_due_ = false;
        while (trace_changes_.time() <= now) follow_trace(trace_changes_.item());
        groups_.settle(now);
    }

    void set_alarm() {
        Simulator& kernel = context_.kernel;
        if (groups_.next_end() != Time::never() &&
            groups_.next_end() <= std::max(trace_changes_.time(), context_.now())) {
            const KeptFlight& flight = flows_[groups_.next_to_end()].queue.front();
            kernel.attribute_to(flight.cause);
            alarm_ = kernel.set_alarm(groups_.next_end(), events::kFlowEnd, NodeId{flight.from}, flight.message->round,
                                      flight.attempt, NodeId{flight.to});
        } else if (trace_changes_.time() != Time::never() && held_ > 0) {
            alarm_ = kernel.set_alarm(trace_changes_.time(), events::kReshare, NodeId{0}, 0);
        }
    }

    Underlay underlay_;
    FlowGroups groups_;
    std::vector<Flow> flows_;
    std::vector<std::uint32_t> free_flows_;
    std::vector<std::uint32_t> flow_of_link_;  ///< by the overlay's links
    std::vector<Time> last_arrivals_;          ///< by the overlay's links
    Earliest trace_changes_;                   ///< by resource
    Numbers carried_;                          ///< by resource: the bits of the messages that have ended
    std::size_t held_ = 0;
    TimerId alarm_;
    bool is_reshare_due_ = false;
    std::vector<std::uint32_t> resources_;  ///< scratch space
};

}  // namespace

void add_routed(Registry& registry) {
    registry.add(kMedium, "routed",
                 "The topology is an overlay. Messages follow shortest paths on an underlay, and share its links at "
                 "max-min fair rates",
                 underlay_parameters(), [](const Settings& settings, const MediumContext& context) {
                     return std::make_unique<Routed>(settings, context);
                 });
}

}  // namespace hearsay
