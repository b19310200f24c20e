// ns3_mobility channel|grid NODES SIDE: floods a message among moving nodes in ns-3. Prints the seconds that it took
// to compute, and then the simulated seconds.
//
// ns-3 has no event for a link that comes up, so a program must poll. With `channel`, each informed node broadcasts
// once a second, and the channel tests every receiver's range, as ns-3's wireless channels do. With `grid`, the program
// finds the links itself ten times a second, with a spatial index, and sends only over those that are new.

#include <ns3/core-module.h>
#include <ns3/mobility-module.h>
#include <ns3/network-module.h>

#include <algorithm>
#include <chrono>
#include <iostream>
#include <string>
#include <vector>

namespace {

constexpr double kRange = 50;
constexpr std::uint32_t kBytes = 125;

class Flood {
public:
    Flood(std::uint32_t count, double side, bool uses_grid)
        : side_(side), uses_grid_(uses_grid), is_informed_(count), neighbours_(count) {
        nodes_.Create(count);
        const std::string uniform = "ns3::UniformRandomVariable[Min=0|Max=" + std::to_string(side) + "]";
        const auto places = ns3::CreateObjectWithAttributes<ns3::RandomRectanglePositionAllocator>(
            "X", ns3::StringValue(uniform), "Y", ns3::StringValue(uniform));
        ns3::MobilityHelper mobility;
        mobility.SetPositionAllocator(places);
        mobility.SetMobilityModel("ns3::RandomWaypointMobilityModel", "Speed",
                                  ns3::StringValue("ns3::UniformRandomVariable[Min=5|Max=15]"), "Pause",
                                  ns3::StringValue("ns3::ConstantRandomVariable[Constant=0]"), "PositionAllocator",
                                  ns3::PointerValue(places));
        mobility.Install(nodes_);
        for (std::uint32_t node = 0; node < count; ++node)
            models_.push_back(nodes_.Get(node)->GetObject<ns3::MobilityModel>());
        if (uses_grid) ns3::Simulator::ScheduleNow(&Flood::poll, this);
        ns3::Simulator::ScheduleNow(&Flood::receive, this, 0U, ns3::Create<ns3::Packet>(kBytes));
    }

private:
    void send(std::uint32_t receiver) {
        ns3::Simulator::ScheduleWithContext(receiver, ns3::MilliSeconds(2), &Flood::receive, this, receiver,
                                            ns3::Create<ns3::Packet>(kBytes));
    }

    void receive(std::uint32_t node, const ns3::Ptr<ns3::Packet>& /*packet*/) {
        if (is_informed_[node]) return;
        is_informed_[node] = true;
        if (++informed_ == models_.size()) ns3::Simulator::Stop();
        if (!uses_grid_) return broadcast(node);
        for (const std::uint32_t neighbour : neighbours_[node]) send(neighbour);
    }

    void broadcast(std::uint32_t node) {
        const ns3::Vector here = models_[node]->GetPosition();
        for (std::uint32_t other = 0; other < models_.size(); ++other) {
            if (other != node && ns3::CalculateDistance(here, models_[other]->GetPosition()) <= kRange) send(other);
        }
        ns3::Simulator::Schedule(ns3::Seconds(1), &Flood::broadcast, this, node);
    }

    void poll() {
        const auto columns = static_cast<std::size_t>(side_ / kRange) + 3;
        const auto cell_of = [&](const ns3::Vector& place) {
            return static_cast<std::size_t>(1 + place.x / kRange) * columns +
                   static_cast<std::size_t>(1 + place.y / kRange);
        };
        cells_.resize(columns * columns);
        for (const ns3::Vector& place : places_) cells_[cell_of(place)].clear();
        places_.clear();
        for (std::uint32_t node = 0; node < models_.size(); ++node)
            cells_[cell_of(places_.emplace_back(models_[node]->GetPosition()))].push_back(node);
        for (std::uint32_t node = 0; node < models_.size(); ++node)
            update_neighbours(node, cell_of(places_[node]), columns);
        ns3::Simulator::Schedule(ns3::MilliSeconds(100), &Flood::poll, this);
    }

    void update_neighbours(std::uint32_t node, std::size_t cell, std::size_t columns) {
        found_.clear();
        for (std::size_t around = 0; around < 9; ++around) {
            for (const std::uint32_t other : cells_[cell - columns - 1 + around / 3 * columns + around % 3]) {
                if (other != node && ns3::CalculateDistance(places_[node], places_[other]) <= kRange)
                    found_.push_back(other);
            }
        }
        for (const std::uint32_t other : found_) {
            if (is_informed_[node] && std::count(neighbours_[node].begin(), neighbours_[node].end(), other) == 0)
                send(other);
        }
        neighbours_[node].swap(found_);
    }

    double side_;
    bool uses_grid_;
    ns3::NodeContainer nodes_;
    std::vector<ns3::Ptr<ns3::MobilityModel>> models_;
    std::vector<bool> is_informed_;
    std::size_t informed_ = 0;
    std::vector<std::vector<std::uint32_t>> neighbours_;
    std::vector<std::vector<std::uint32_t>> cells_;
    std::vector<ns3::Vector> places_;
    std::vector<std::uint32_t> found_;
};

}  // namespace

int main(int count, char** arguments) {
    const std::vector<std::string> words(arguments + 1, arguments + count);
    if (words.size() != 3) return 2;
    const auto start = std::chrono::steady_clock::now();
    Flood flood(std::stoul(words[1]), std::stod(words[2]), words[0] == "grid");
    ns3::Simulator::Run();
    std::cout << std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count() << ' '
              << ns3::Simulator::Now().GetSeconds() << '\n';
    ns3::Simulator::Destroy();
}
