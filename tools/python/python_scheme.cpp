#include <fmt/ranges.h>

#include "models/caching/delivery/scheme.hpp"
#include "tools/python/bridge.hpp"

namespace hearsay {
namespace {

/// The package's Caches.
py::object describe_caches(const Packets& packets, const SchemeContext& context) {
    using Pair = std::pair<std::uint32_t, std::uint32_t>;
    const std::size_t users = context.placement.users();
    std::vector<std::vector<std::uint32_t>> held(users);
    std::vector<std::vector<std::vector<Pair>>> coded(users);
    for (std::uint32_t user = 0; user < users; ++user) {
        for (std::uint32_t packet = 0; packet < packets.count(); ++packet) {
            if (packets.holds(user, packet)) held[user].push_back(packet);
        }
        for (const Xor& entry : packets.coded_at(user)) {
            std::vector<Pair>& terms = coded[user].emplace_back();
            for (const Term& term : entry) terms.emplace_back(term.file, term.packet);
        }
    }
    return py::module_::import("hearsay._schemes").attr("describe_caches")(context.files, packets.count(), held, coded);
}

std::optional<Broadcast> read_messages(const py::object& messages) {
    if (messages.is_none()) return std::nullopt;
    Broadcast sent;
    for (const auto& terms : messages.cast<std::vector<std::vector<std::pair<std::uint32_t, std::uint32_t>>>>()) {
        Xor& message = sent.messages.emplace_back();
        for (const auto& [file, packet] : terms) message.push_back({file, packet});
    }
    return sent;
}

}  // namespace

Component& add_python_scheme(Registry& registry, const Definition& definition) {
    const auto make = [definition](const Settings& settings, const SchemeContext& context) {
        const auto caches = std::make_shared<py::object>();  // the packets are the same in every call
        const py::object function = definition.bind(settings);
        const std::string& name = definition.name;
        return Scheme{[function, name, caches, &context](const Packets& packets, const Demands& demands) {
            if (!*caches) *caches = describe_caches(packets, context);
            const auto call = [&] { return read_messages(function(demands, *caches)); };
            return call_noting(call, [&] {
                return fmt::format("in the scheme {}, for the demands {:.400}", name, fmt::format("{}", demands));
            });
        }};
    };
    return registry.add(kScheme, definition.name.c_str(), definition.description.c_str(), definition.parameters, make);
}

Component& add_python_placement(Registry& registry, const Definition& definition) {
    const auto make = [definition](const Settings& settings, const PlacementContext& context) {
        const auto call = [&] {
            return definition.bind(settings)(context.users, context.files).cast<std::vector<Users>>();
        };
        return place_equal_packets(call_at_key(settings, call), context.users);
    };
    return registry.add(kPlacement, definition.name.c_str(), definition.description.c_str(), definition.parameters,
                        make);
}

}  // namespace hearsay
