#include "models/network/transport/transport.hpp"
#include "tests/support.hpp"

namespace hearsay {
namespace {

/// One wire for all, on which a broadcast takes one slot.
class Bus final : public Medium {
public:
    Bus(const Settings& settings, const MediumContext& context) : context_(context), slot_(settings["slot"].time()) {}

    Bits send(std::uint32_t from, const Recipients& to, Message& message, std::uint32_t attempt) override {
        const Time now = context_.kernel.now();
        free_at_ = std::max(free_at_, now) + slot_;
        for (std::size_t at = 0; at < to.nodes.size(); ++at) {
            const Flight flight{&message, from, to.nodes[at], to.link(at), attempt, message.bits, now, free_at_};
            context_.transport.land(flight, Passing::intact);
        }
        return message.bits;
    }

    void visit(StateVisit& state) override { state.keep("free_at", free_at_); }

private:
    MediumContext context_;
    Time slot_;
    Time free_at_;
};

Trial on_a_bus(const Trial& base) {
    Trial trial = base.with({R"(network.medium={"type": "bus", "slot": "3ms"})"});
    trial.extend = [](Registry& registry) {
        registry.add(kMedium, "bus", "One wire for all", {{"slot", type::positive_time(), "Of one broadcast"}},
                     [](const Settings& settings, const MediumContext& context) {
                         return std::make_unique<Bus>(settings, context);
                     });
    };
    return trial;
}

TEST_CASE("a new medium changes seconds and bits, and not what is learned") {
    const Trial trial = ring_of_four().with({"network.topology.type=complete", "network.node.compute=0s"});
    const Result result = simulate(on_a_bus(trial));
    CHECK(result.states() == simulate(trial).states());
    CHECK(result["seconds"] == near(20 * 4 * 0.003));
    CHECK(result["bits"] == 20 * 4 * 2 * 64);
    CHECK(simulate(on_a_bus(four_clients())).states() == simulate(four_clients()).states());
}

TEST_CASE("a new medium gets deadlines and churn for nothing") {
    CHECK(simulate(on_a_bus(ring_of_four().with({"algorithm.deadline=5ms"})))["late"] > 0);
    Trial trial = on_a_bus(ring_of_four().with({R"(network.node.churn={"type": "file", "path": "memory:churn"})"}));
    trial.files["memory:churn"] = "1 0.05\n";
    const Result result = simulate(trial);
    CHECK(result["rounds"] == 20);
    CHECK(result["dropped"] > 0);
}

}  // namespace
}  // namespace hearsay
