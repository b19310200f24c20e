#include "models/protocols/spreading.hpp"

namespace hearsay {
namespace {

struct Flooding final : Protocol {
    Flooding(const Settings& settings, ProtocolSetup& setup)
        : source(declare_spreading(settings, setup)), bits(settings["bits"].count()) {}

    void on_start(Node& view) override {
        if (view.node == source) pass_on(view, {});
    }
    void on_message(Node& view, std::uint32_t sender, std::uint32_t /*kind*/) override { pass_on(view, sender); }

    void pass_on(Node& view, std::optional<std::uint32_t> sender) const {
        view.log("informed", 1);
        view.send_bits(bits);
        view.broadcast(0, sender);
        view.finish();
    }
    void visit(StateVisit& /*state*/) override {}

    std::uint32_t source;
    std::uint64_t bits;
};

}  // namespace

void add_flooding(Registry& registry) {
    add_protocol<Flooding>(
        registry, "flooding",
        "A node that first hears the message sends it at once to its other neighbours. The run ends when all are "
        "informed",
        {source_parameter(), {"bits", type::integer(1, 1e12), "Length of the message, in bits", "1"}});
    add_metric(registry, "informed", "In flooding and rumour: the fraction of the nodes that have the message",
               {.better = MetricTraits::Better::higher, .is_share = true});
}

}  // namespace hearsay
