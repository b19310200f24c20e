#include <map>
#include "models/network/mobility/contact_table.hpp"
#include "models/network/mobility/range_contacts.hpp"
#include "sim/config/limits.hpp"

namespace hearsay {
namespace {

/// A motion that ends has a finite list of contacts, and its graph needs only the pairs that meet.
class MotionTable final : public ContactTable {
public:
    MotionTable(std::vector<Contact> contacts, std::shared_ptr<const Trajectories> trajectories, double range)
        : ContactTable(std::move(contacts), false), trajectories_(std::move(trajectories)), range_(range) {}

    [[nodiscard]] Time end() const override { return trajectories_->end(); }
    [[nodiscard]] const Trajectories* trajectories() const override { return trajectories_.get(); }
    [[nodiscard]] double range() const override { return range_; }

private:
    std::shared_ptr<const Trajectories> trajectories_;
    double range_;
};

std::vector<Contact> list_contacts(const ContactPlan& plan, const Settings& settings) {
    std::vector<Contact> contacts;
    std::map<Edge, std::size_t> open;
    for (ChangeBatch batch; batch.end != Time::never();) {
        batch = plan.changes_from(batch.end);
        settings.require_memory(150 * static_cast<double>(contacts.size() + batch.changes.size()),
                                "the contacts of this motion");
        for (const auto& [time, edge, is_up] : batch.changes) {
            if (is_up) {
                open[edge] = contacts.size();
                contacts.push_back({time, Time::never(), edge});
            } else {
                contacts[open.extract(edge).mapped()].end = time;
            }
        }
    }
    return contacts;
}

Topology moving(const Settings& settings, RunContext& context) {
    Motion motion = settings["motion"].make(kMotion, settings["nodes"], context);
    Lines names = std::move(motion.names);
    Lines notes = std::move(motion.notes);
    const auto trajectories = std::make_shared<const Trajectories>(std::move(motion));
    const double range = settings["range"].number();
    const auto plan = std::make_shared<const RangeContacts>(trajectories, range);

    Topology topology;
    if (trajectories->end() == Time::never()) {
        topology.graph = Graph::implicit(trajectories->nodes());
        topology.contacts = plan;
    } else {
        topology = topology_of(settings, trajectories->nodes(),
                               std::make_shared<MotionTable>(list_contacts(*plan, settings), trajectories, range));
    }
    if (!names.empty()) topology.names = std::make_shared<const Lines>(std::move(names));
    topology.notes = std::move(notes);
    return topology;
}

}  // namespace

void add_moving_topology(Registry& registry) {
    registry.add(
        kTopology, "moving", "Nodes that move in the plane, and are linked while they are within range",
        {{"nodes", type::integer(1, limits::kNodes), "Number of nodes; inferred if the motion is waypoints", kOptional},
         {"range", type::between(1e-9, kMaxCoordinate), "Distance within which two nodes are linked, in metres"},
         {"motion", type::component("motion"), "How the nodes move"}},
        moving);
}

}  // namespace hearsay
