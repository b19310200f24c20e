#include <algorithm>
#include "models/network/media/access.hpp"

namespace hearsay {
namespace {

/// A node counts down a random number of idle slots, and then keeps the channel until its message ends or collides.
class CarrierSensing final : public SensingRule {
public:
    CarrierSensing(const Settings& settings, std::size_t nodes)
        : first_window_(static_cast<std::uint32_t>(settings["window"].count())),
          max_window_(std::max(first_window_, static_cast<std::uint32_t>(settings["max_window"].count()))),
          backoffs_(nodes, {first_window_, {}}) {}

    std::uint32_t wait(const Sensing& sensing, Random random) override {
        auto& [window, counter] = backoffs_[sensing.node];
        if (sensing.has_collided) {
            window = std::min(2 * window, max_window_);
        } else if (sensing.has_sent && !sensing.has_finished) {
            window = first_window_;
            return 0;
        } else if (!counter) {
            window = first_window_;
        }
        if (!counter) {
            counter = random.below(window);
        } else if (!sensing.was_busy && *counter > 0) {
            --*counter;
        }
        if (sensing.was_busy || *counter > 0) return 1;
        counter.reset();
        return 0;
    }

    void visit(StateVisit& state) override { state.keep("backoffs", backoffs_); }

private:
    struct Backoff {
        void visit(StateVisit& state) { state.keep("window", window, "counter", counter); }

        std::uint32_t window = 0;
        std::optional<std::uint32_t> counter;  ///< of idle slots; empty unless it is counting
    };

    std::uint32_t first_window_;
    std::uint32_t max_window_;
    std::vector<Backoff> backoffs_;  ///< by node
};

}  // namespace

void add_carrier_sensing(Registry& registry) {
    registry.add(
        kAccess, "csma",
        "Carrier sensing with binary exponential backoff. A node waits for a random number of idle slots, and "
        "then transmits until its message ends or collides",
        {{"window", type::integer(2, 1e6),
          "Initial backoff window: the wait is uniform below this number of slots. It doubles after each collision",
          "16"},
         {"max_window", type::integer(2, 1e6), "Maximum backoff window", "1024"}},
        [](const Settings& settings, const Graph& graph, std::uint64_t /*seed*/) {
            return Access{.rule = std::make_shared<CarrierSensing>(settings, graph.nodes())};
        });
}

}  // namespace hearsay
