// hold_model PENDING EVENTS: each event schedules one more after an exponential delay. Prints events a second.

#include <fmt/format.h>

#include <chrono>
#include <string>

#include "sim/core/simulator.hpp"
#include "sim/numeric/random.hpp"

namespace hearsay {
namespace {

/// The delays are drawn beforehand, here and in the peer, so that the schedulers are what is timed.
class Holder final : public Agent {
public:
    explicit Holder(Simulator& kernel) : kernel_(kernel), delays_(1U << 16U) {
        Random random = Streams(1, "hold")();
        for (Time& delay : delays_) delay = Time::from_seconds(1e-3 * random.exponential());
    }

    void schedule() {
        next_ = next_ * 1664525U + 1013904223U;
        kernel_.signal(kernel_.now() + delays_[next_ >> 16U], kTimerEvent, NodeId{0}, 0);
    }
    void handle(const Event& /*event*/) override { schedule(); }

private:
    Simulator& kernel_;
    std::vector<Time> delays_;
    std::uint32_t next_ = 0;
};

double events_per_second(std::uint64_t pending, std::uint64_t events) {
    Simulator kernel;
    auto& holder = kernel.spawn<Holder>(kernel);
    for (std::uint64_t event = 0; event < pending; ++event) holder.schedule();
    const auto start = std::chrono::steady_clock::now();
    kernel.run(Time::never(), events);
    const std::chrono::duration<double> took = std::chrono::steady_clock::now() - start;
    return static_cast<double>(events) / took.count();
}

}  // namespace
}  // namespace hearsay

int main(int argc, char** argv) {
    if (argc != 3) return 2;
    fmt::print("{}\n", hearsay::events_per_second(std::stoull(argv[1]), std::stoull(argv[2])));
}
