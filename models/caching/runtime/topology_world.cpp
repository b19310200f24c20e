#include <cmath>

#include <fmt/format.h>

#include "models/caching/runtime/caching_world.hpp"
#include "models/caching/runtime/node_agents.hpp"

namespace hearsay {
namespace {

/// The users, and any server, as nodes of the scenario's network. Its rounds count the XORs that users have received.
class TopologyWorld final : public CachingWorld {
public:
    TopologyWorld(DeliveryOrder& order, RunContext& context)
        : CachingWorld(order.config->topology.value(), order, context, {}), transport_(network.transport) {
        rows_ = CurveTable(curve_names());
        require_exact_bytes();
        transport_.resend_phases(~0U);
        transport_.serve_asynchronous_agents();
        for (std::uint32_t node = 0; node < network.topology.graph.nodes(); ++node)
            outgoing_.emplace_back(shared_, network.topology.graph, node);
        address_messages();
        choose_rows();
    }

    [[nodiscard]] NamedValues analyze() override {
        NamedValues analysis = CachingWorld::analyze();
        network.describe(analysis);
        const Settings node = context_.scenario["network"]["node"];
        if (node["compute"] || node["gradient_time"] || node["sample_time"] || node["stragglers"])
            analysis.note("In caching, nodes take no compute time, so the compute time settings have no effect.");
        return analysis;
    }

    [[nodiscard]] NamedValues measure() override {
        const Time now = stopped_at_.value_or(kernel_.now());
        const Traffic traffic = transport_.ledger().total();
        const MessageOutcomes outcomes = transport_.count_outcomes();
        NamedValues row;
        row.set("rounds", outcomes.delivered);
        row.set("seconds", now.seconds());
        row.set("bits", static_cast<double>(traffic.bits));
        row.set("messages", static_cast<double>(traffic.messages));
        row.set("delivered", outcomes.delivered);
        row.set("erased", outcomes.erased);
        row.set("dropped", outcomes.dropped);
        row.set("in_flight", outcomes.in_flight);
        row.set("progress", progress());
        row.set("decoded", static_cast<double>(exact_files_));
        if (transport_.medium().counts_channel_uses())
            row.set("channel_uses", static_cast<double>(traffic.channel_uses));
        if (transport_.energy() != nullptr) row.set("joules", transport_.energy()->joules(now));
        return row;
    }

private:
    [[nodiscard]] Lines curve_names() const override {
        Lines names{"rounds",  "seconds",   "bits",     "messages", "delivered", "erased",
                    "dropped", "in_flight", "progress", "decoded",  "failed",    "load"};
        if (transport_.medium().counts_channel_uses()) names.emplace_back("channel_uses");
        if (transport_.energy() != nullptr) names.emplace_back("joules");
        return names;
    }

    void add_totals(NamedValues& last) const override { last.set("load", has_every_file() ? load() : NAN); }

    void add_remarks(Lines& notes) const override {
        if (stopped_at_ || has_every_file()) return;
        constexpr std::size_t kMaxNamed = 5;
        for (std::uint32_t user = 0; user < users_.size() && notes.size() < kMaxNamed; ++user) {
            if (users_[user]->file()) continue;
            const bool has_left = transport_.availability().away_until(user, kernel_.now()) == Time::never();
            notes.push_back(has_left ? fmt::format("User {} has left permanently.", user)
                                     : fmt::format("User {} is missing messages: their sender has left, their link is "
                                                   "permanently down, or they were lost in all {} attempts.",
                                                   user, kMaxDetail + 1));
        }
    }

    void require_exact_bytes() const {
        const Settings settings = context_.scenario["network"];
        if (transport_.summing_medium() != nullptr)
            settings["medium"].fail("delivers analog sums, and caching needs exact bytes: use another medium");
        refuse_partial_delivery(settings, "caching needs whole messages");
        if (transport_.is_noisy())
            settings.fail("has noise on a link, and caching needs exact bytes: remove it, or use erasure");
        const std::optional<Churn>& churn = transport_.availability().churn();
        if (churn && churn->resets())
            settings["node"]["churn"]["returns"].fail(
                "a user that is reset would lose its cache, and could not decode: remove this key");
    }

    void address_messages() {
        const Broadcast& sent = order_.plan.delivery.sent;
        std::vector<Users> receivers = order_.plan.delivery.users_in_need();
        for (std::uint32_t message = 0; message < sent.messages.size(); ++message) {
            if (receivers[message].empty() || lengths_[message] == 0) continue;
            const std::uint32_t sender = sent.senders.empty() ? network.topology.root() : sent.senders[message];
            for (const std::uint32_t receiver : receivers[message]) {
                if (network.topology.graph.link(sender, receiver)) continue;
                context_.scenario["network"]["topology"].fail(fmt::format(
                    "node {} must send to node {}, but has no link to it: use a complete topology, and the medium "
                    "routed for paths of several hops",
                    sender, receiver));
            }
            deliveries_ += receivers[message].size();
            outgoing_[sender].add(message, std::move(receivers[message]));
        }
    }

    void choose_rows() {
        constexpr std::size_t kDefaultPoints = 100;
        const Settings every = context_.scenario["record"]["every"];
        const bool is_timed = every && !every.is_number();
        next_row_ = row_interval_ = is_timed ? every.time() : Time::never();
        if (!is_timed) deliveries_per_row_ = every ? every.count() : deliveries_ / kDefaultPoints + 1;
    }

    void spawn_agents() override {
        for (std::uint32_t user = 0; user < network.topology.workers(); ++user) {
            users_.push_back(&kernel_.spawn<NodeUser>(shared_, user, Cache(library_, user), on_settled(user),
                                                      std::move(outgoing_[user]), [this] { count_delivery(); }));
        }
        if (network.topology.servers > 0) kernel_.spawn<CachingServer>(library_, std::move(outgoing_.back()));
    }

    /// The last delivery is the final row.
    void count_delivery() {
        const std::uint64_t delivered = kernel_.happened(events::kDelivery);
        if (deliveries_per_row_ == 0 || delivered % deliveries_per_row_ != 0 || delivered == deliveries_) return;
        add_row();
        if (is_done()) kernel_.pause();
    }

    void begin() override {
        add_row();
        kernel_.start();
        transport_.start_links();
    }

    [[nodiscard]] bool is_near_end() const override { return false; }

    Transport& transport_;
    std::vector<Outgoing> outgoing_;  ///< by node, until the agents take them
    std::size_t deliveries_ = 0;
    std::size_t deliveries_per_row_ = 0;  ///< 0 if the rows are taken by the clock
};

}  // namespace

std::unique_ptr<World> make_topology_world(DeliveryOrder& order, RunContext& context) {
    return std::make_unique<TopologyWorld>(order, context);
}

}  // namespace hearsay
