// Rounds of gossip as flows in SimGrid. It reads what backbones.py writes, and prints the simulated seconds and the
// seconds that simulating took.

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <iostream>
#include <queue>
#include <string>
#include <vector>

#include <simgrid/s4u.hpp>

namespace {

namespace s4u = simgrid::s4u;

/// The messages of one ordered pair, one after the other.
struct Pipe {
    std::size_t from = 0;
    std::size_t to = 0;
    double latency = 0;
    s4u::SemaphorePtr ready = s4u::Semaphore::create(0);
    s4u::SemaphorePtr sent = s4u::Semaphore::create(0);
    std::queue<double> arrivals;
};

struct Node {
    s4u::Host* host = nullptr;
    double compute = 0;
    std::vector<Pipe*> outgoing;
    std::vector<Pipe*> incoming;
};

template <class T>
T read() {
    T value{};
    std::cin >> value;
    return value;
}

void gossip(const Node& node, int rounds) {
    for (int round = 0; round < rounds; ++round) {
        s4u::this_actor::sleep_for(node.compute);
        for (Pipe* pipe : node.outgoing) pipe->ready->release();
        double last_arrival = 0;
        for (Pipe* pipe : node.incoming) {
            pipe->sent->acquire();
            last_arrival = std::max(last_arrival, pipe->arrivals.front());
            pipe->arrivals.pop();
        }
        s4u::this_actor::sleep_until(last_arrival);
    }
}

// SimGrid weighs a flow by its latency, so the links have none, and it is added after the last bit.
void carry(Pipe& pipe, const std::vector<Node>& nodes, int rounds, std::uint64_t bytes) {
    for (int round = 0; round < rounds; ++round) {
        pipe.ready->acquire();
        s4u::Comm::sendto(nodes[pipe.from].host, nodes[pipe.to].host, bytes);
        pipe.arrivals.push(s4u::Engine::get_clock() + pipe.latency);
        pipe.sent->release();
    }
}

std::vector<s4u::Link*> read_links(s4u::NetZone& zone) {
    std::vector<s4u::Link*> links(read<std::size_t>());
    for (std::size_t link = 0; link < links.size(); ++link)
        links[link] = zone.create_link(std::to_string(link), read<double>() / 8)->seal();
    return links;
}

std::vector<Node> read_nodes(s4u::NetZone& zone) {
    std::vector<Node> nodes(read<std::size_t>());
    for (std::size_t node = 0; node < nodes.size(); ++node) {
        nodes[node].host = zone.create_host("node " + std::to_string(node), 1e9)->seal();
        nodes[node].compute = read<double>();
    }
    return nodes;
}

std::vector<Pipe> read_pipes(s4u::NetZone& zone, const std::vector<s4u::Link*>& links, std::vector<Node>& nodes) {
    std::vector<Pipe> pipes(read<std::size_t>());
    for (Pipe& pipe : pipes) {
        std::cin >> pipe.from >> pipe.to >> pipe.latency;
        std::vector<s4u::LinkInRoute> route;
        for (int hops = read<int>(); hops > 0; --hops) route.emplace_back(links[read<std::size_t>()]);
        zone.add_route(nodes[pipe.from].host->get_netpoint(), nodes[pipe.to].host->get_netpoint(), nullptr, nullptr,
                       route, false);
        nodes[pipe.from].outgoing.push_back(&pipe);
        nodes[pipe.to].incoming.push_back(&pipe);
    }
    return pipes;
}

}  // namespace

int main(int argc, char** argv) {
    const s4u::Engine engine(&argc, argv);
    for (const char* setting : {"network/model:CM02", "network/crosstraffic:0", "network/TCP-gamma:0",
                                "maxmin/precision:1e-12", "contexts/stack-size:64"})
        s4u::Engine::set_config(setting);

    const auto rounds = read<int>();
    const auto bytes = read<std::uint64_t>();
    s4u::NetZone* zone = s4u::create_full_zone("backbone");
    const std::vector<s4u::Link*> links = read_links(*zone);
    std::vector<Node> nodes = read_nodes(*zone);
    std::vector<Pipe> pipes = read_pipes(*zone, links, nodes);
    zone->seal();
    for (const Node& node : nodes) s4u::Actor::create("node", node.host, [&] { gossip(node, rounds); });
    for (Pipe& pipe : pipes)
        s4u::Actor::create("pipe", nodes[pipe.from].host, [&] { carry(pipe, nodes, rounds, bytes); });

    const auto start = std::chrono::steady_clock::now();
    engine.run();
    const std::chrono::duration<double> took = std::chrono::steady_clock::now() - start;
    std::printf("%.9f %.6f\n", s4u::Engine::get_clock(), took.count());
}
