#include <fmt/format.h>

#include "models/caching/delivery/scheme.hpp"
#include "models/caching/runtime/delivery_order.hpp"

namespace hearsay {
namespace {

/// In files. A message is as long as its longest piece.
double nominal_device_load(const Groups& groups, const Packets& packets) {
    double load = 0;
    for (const auto& [group, needs] : groups) {
        double lengths = 0;
        for (const std::uint32_t sender : members_of(group)) {
            double longest = 0;
            for (const auto& [user, packet] : needs) {
                if (user != sender) longest = std::max(longest, packets.shares[packet]);
            }
            lengths += longest;
        }
        load += lengths / (std::popcount(group) - 1);
    }
    return load;
}

/// The same if all sets of one size hold equal shares: (K − t)/t for the share that t users hold.
double symmetric_device_load(const Placement& placement) {
    double load = 0;
    for (std::size_t holders = 1; holders < placement.layers.size(); ++holders)
        load +=
            placement.layers[holders] * static_cast<double>(placement.users() - holders) / static_cast<double>(holders);
    return load;
}

/// A packet is cut into a piece for each of its holders, and this is the sender's.
Term piece_of(const Library& library, const Term& packet, std::uint32_t sender) {
    const UserSet holders = library.packets().holders[packet.packet];
    const std::size_t pieces = std::popcount(holders);
    const std::size_t piece = std::popcount(holders & (only(sender) - 1));
    const std::size_t symbols = library.place(packet).second;
    const std::size_t first = piece * symbols / pieces;
    return {packet.file, packet.packet, static_cast<std::uint32_t>(first),
            static_cast<std::uint32_t>((piece + 1) * symbols / pieces - first)};
}

Delivery plan_device_delivery(const Groups& groups, const Library& library, const Demands& demands) {
    Delivery delivery{{}, std::vector<Decoding>(demands.size())};
    for (const auto& [group, needs] : groups) {
        for (const std::uint32_t sender : members_of(group)) {
            const std::array number{static_cast<std::uint32_t>(delivery.sent.messages.size())};
            Xor message;
            for (const auto& [user, packet] : needs) {
                if (user == sender) continue;
                const Term piece = piece_of(library, {demands[user], packet}, sender);
                if (piece.count == 0) continue;
                message.push_back(piece);
                delivery.decodings[user].add_step(piece, number);
            }
            if (message.empty()) continue;
            delivery.sent.messages.push_back(std::move(message));
            delivery.sent.senders.push_back(sender);
        }
    }
    return delivery;
}

std::unique_ptr<World> make_device_delivery(const Settings& algorithm, RunContext& context) {
    DeliveryOrder order{.config = std::make_unique<CachingConfig>(algorithm, context), .is_streamed = false};
    CachingConfig& config = *order.config;
    if (!config.topology || config.topology->servers > 0)
        context.scenario["network"].fail(
            R"(in device_delivery the users send to one another: give a topology such as {"type": "complete", "nodes": 4})");
    const Placement& placement = config.placement;
    const bool has_formula = placement.is_symmetric() && !context.simulates;
    const std::shared_ptr<const Packets> packets = has_formula ? nullptr : config.packets_by_holders(algorithm);
    const auto users = static_cast<std::uint32_t>(config.channel.users());
    if (placement.layers[0] > 0)
        config.problem["placement"].fail(
            fmt::format("the caches are too small for device_delivery: no user caches {:.3g}% of each file, and there "
                        "is no server. Use the placement central, with a cache of at least 1/{}",
                        100 * placement.layers[0], users));

    const Groups groups = packets ? groups_of(*packets, users) : Groups();
    const double load =
        placement.is_symmetric() ? symmetric_device_load(placement) : nominal_device_load(groups, *packets);
    order.analysis.set("users", static_cast<double>(users));
    order.analysis.set("load", load);
    config.describe_load_bounds(load, order.analysis);
    if (context.simulates) {
        config.cut_library(packets, false);
        order.plan.delivery = plan_device_delivery(groups, config.library, config.demands);
    }
    return make_caching_world(std::move(order), context);
}

}  // namespace

void add_device_delivery(Registry& registry) {
    registry.add(kAlgorithm, "device_delivery",
                 "Without a server, the users send one another XORs from their caches (Ji, Caire and Molisch, 2016)",
                 {symbol_size_parameter()}, make_device_delivery);
}

}  // namespace hearsay
