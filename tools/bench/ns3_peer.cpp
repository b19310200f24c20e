// ns3_peer hold|bare|links SCHEDULER SIZE COUNT: the same work in ns-3. Prints events or messages a second.
// hold keeps SIZE events pending for COUNT events; bare and links run COUNT rounds of gossip among SIZE nodes.

#include <ns3/core-module.h>
#include <ns3/network-module.h>
#include <ns3/point-to-point-module.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <iostream>
#include <numeric>
#include <random>
#include <string>
#include <vector>

namespace {

constexpr std::size_t kDegree = 8;

double seconds_to_run() {
    const auto start = std::chrono::steady_clock::now();
    ns3::Simulator::Run();
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

/// Exponential delays with a mean of 1 ms, drawn beforehand.
class Delays {
public:
    Delays() {
        std::mt19937_64 engine(1);
        for (std::int64_t& delay : table_)
            delay = static_cast<std::int64_t>(std::exponential_distribution<>(1e-6)(engine));
    }
    ns3::Time next(std::int64_t offset = 0) {
        return ns3::Time(offset + table_[(state_ = state_ * 1664525U + 1013904223U) >> 16U]);
    }

private:
    std::vector<std::int64_t> table_ = std::vector<std::int64_t>(1U << 16U);
    std::uint32_t state_ = 0;
};

/// One event object, scheduled again and again, so that nothing is allocated.
class HoldEvent final : public ns3::EventImpl {
public:
    explicit HoldEvent(std::size_t events) : left_(events) {}
    void schedule() { ns3::Simulator::Schedule(delays_.next(), ns3::Ptr<ns3::EventImpl>(this)); }

private:
    void Notify() override {
        if (--left_ > 0) {
            schedule();
        } else {
            ns3::Simulator::Stop();
        }
    }

    Delays delays_;
    std::size_t left_;
};

double hold(std::size_t pending, std::size_t events) {
    const auto event = ns3::Create<HoldEvent>(events);
    for (std::size_t count = 0; count < pending; ++count) event->schedule();
    return static_cast<double>(events) / seconds_to_run();
}

/// Averaging in rounds, on the union of four random cycles.
class Gossip {
public:
    Gossip(std::size_t nodes, std::size_t rounds, bool has_links) : nodes_(nodes), rounds_(rounds) {
        ns3::NodeContainer hosts(has_links ? nodes : 0);
        ns3::PointToPointHelper links;
        links.SetDeviceAttribute("DataRate", ns3::StringValue("10Mbps"));
        links.SetChannelAttribute("Delay", ns3::StringValue("1ms"));
        links.DisableFlowControl();
        std::vector<std::uint32_t> order(nodes);
        std::iota(order.begin(), order.end(), 0U);
        std::mt19937 engine(1);
        for (std::size_t cycle = 0; cycle < kDegree / 2; ++cycle) {
            std::shuffle(order.begin(), order.end(), engine);
            for (std::size_t at = 0; at < nodes; ++at) {
                const std::array<std::uint32_t, 2> ends{order[at], order[(at + 1) % nodes]};
                const ns3::NetDeviceContainer devices =
                    has_links ? links.Install(hosts.Get(ends[0]), hosts.Get(ends[1])) : ns3::NetDeviceContainer();
                for (std::uint32_t side = 0; side < 2; ++side) {
                    nodes_[ends[side]].neighbours[2 * cycle + side] = ends[1 - side];
                    if (!has_links) continue;
                    devices.Get(side)->SetReceiveCallback(ns3::MakeCallback(&Gossip::receive_packet, this));
                    nodes_[ends[side]].devices.push_back(devices.Get(side));
                }
            }
        }
    }

    double messages_per_second() {
        for (std::uint32_t node = 0; node < nodes_.size(); ++node)
            ns3::Simulator::ScheduleNow(&Gossip::send, this, node);
        const double seconds = seconds_to_run();
        return static_cast<double>(messages_) / seconds;
    }

private:
    struct Value {
        float x;
        std::uint32_t round;
    };
    struct Node {
        Value value{1, 0};
        std::array<float, 2> sums{};
        std::array<std::uint32_t, 2> heard{};
        std::array<std::uint32_t, kDegree> neighbours{};
        std::vector<ns3::Ptr<ns3::NetDevice>> devices;
    };

    void send(std::uint32_t id) {
        const Node& node = nodes_[id];
        for (const auto& device : node.devices) {
            device->Send(ns3::Create<ns3::Packet>(reinterpret_cast<const std::uint8_t*>(&node.value), sizeof(Value)),
                         device->GetBroadcast(), 0x800);
        }
        for (std::size_t link = 0; link < kDegree && node.devices.empty(); ++link) {
            ns3::Simulator::Schedule(delays_.next(1'000'000), &Gossip::receive, this, node.neighbours[link],
                                     node.value);
        }
    }

    // NOLINTNEXTLINE(performance-unnecessary-value-param): ns-3 fixes the signature
    bool receive_packet(ns3::Ptr<ns3::NetDevice> device, ns3::Ptr<const ns3::Packet> packet, std::uint16_t /*protocol*/,
                        const ns3::Address& /*from*/) {
        Value value{};
        packet->CopyData(reinterpret_cast<std::uint8_t*>(&value), sizeof(Value));
        receive(device->GetNode()->GetId(), value);
        return true;
    }

    void receive(std::uint32_t id, Value value) {
        Node& node = nodes_[id];
        ++messages_;
        node.sums[value.round % 2] += value.x;
        ++node.heard[value.round % 2];
        while (node.heard[node.value.round % 2] == kDegree) {
            node.heard[node.value.round % 2] = 0;
            node.value.x = (node.value.x + std::exchange(node.sums[node.value.round % 2], 0)) / (kDegree + 1);
            if (++node.value.round < rounds_) send(id);
        }
    }

    std::vector<Node> nodes_;
    std::size_t rounds_;
    Delays delays_;
    std::size_t messages_ = 0;
};

}  // namespace

int main(int argc, char** argv) {
    if (argc != 5) return 2;
    const std::string work = argv[1];
    ns3::Simulator::SetScheduler(ns3::ObjectFactory(std::string("ns3::") + argv[2] + "Scheduler"));
    ns3::Simulator::Run();  // until the first run, ns-3 keeps a list of every Time
    const std::size_t size = std::stoull(argv[3]);
    const std::size_t count = std::stoull(argv[4]);
    std::cout << (work == "hold" ? hold(size, count) : Gossip(size, count, work == "links").messages_per_second())
              << '\n'
              << std::flush;
    std::_Exit(0);  // taking the network apart is not timed
}
