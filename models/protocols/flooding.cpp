#include "models/protocols/spreading.hpp"

namespace hearsay {
namespace {

struct Flooding final : Protocol {
    Flooding(const Settings& settings, ProtocolSetup& setup)
        : source(declare_spreading(settings, setup)),
          links_change(setup.links_change),
          bits(settings["bits"].count()) {}

    void on_start(Node& view) override {
        if (view.node == source) learn(view, {});
    }
    void on_message(Node& view, std::uint32_t sender, std::uint32_t /*kind*/) override {
        if (informed_at == Time::never()) learn(view, sender);
    }
    // A link that came up just as the node was informed has had the message already.
    void on_link_up(Node& view, std::uint32_t neighbour) override {
        if (view.now <= informed_at || !view.is_neighbour(neighbour)) return;
        view.send_bits(bits);
        view.post(neighbour);
    }

    void learn(Node& view, std::optional<std::uint32_t> sender) {
        informed_at = view.now;
        view.log("informed", 1);
        view.send_bits(bits);
        view.broadcast(0, sender);
        if (links_change) {
            view.mark_done();
        } else {
            view.finish();
        }
    }
    void visit(StateVisit& state) override { state.keep("informed_at", informed_at); }

    std::uint32_t source;
    bool links_change;
    std::uint64_t bits;
    Time informed_at = Time::never();
};

}  // namespace

void add_flooding(Registry& registry) {
    add_protocol<Flooding>(
        registry, "flooding",
        "A node that first receives the message sends it at once to its other neighbours, and later over each link "
        "that comes up. The run ends when all are informed",
        {source_parameter(), {"bits", type::integer(1, 1e12), "Length of the message, in bits", "1"}});
    add_metric(registry, "informed", "In flooding and rumour: the fraction of the nodes that have the message",
               {.better = MetricTraits::Better::higher, .is_share = true});
}

}  // namespace hearsay
