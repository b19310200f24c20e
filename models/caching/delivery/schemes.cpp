#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>

#include "models/caching/delivery/scheme.hpp"

namespace hearsay {
namespace {

std::map<std::uint32_t, Users> users_by_file(const Demands& demands) {
    std::map<std::uint32_t, Users> users;
    for (std::uint32_t user = 0; user < demands.size(); ++user) users[demands[user]].push_back(user);
    return users;
}

/// Group S has, for each member k, the packet of k's file that exactly S − k hold.
std::map<UserSet, Xor> xors_of_groups(const Packets& packets, const Demands& demands) {
    std::map<UserSet, Xor> groups;
    for (const auto& [group, needs] : groups_of(packets, demands.size())) {
        Xor& terms = groups.emplace_hint(groups.end(), group, Xor())->second;
        for (const auto& [user, packet] : needs) terms.push_back({demands[user], packet});
    }
    return groups;
}

/// The groups whose XORs add up to zero with this one's. In each, leaders replace at most one member per file (Yu,
/// Maddah-Ali and Avestimehr, Lemma 1). The first is the group itself.
std::vector<UserSet> substituted_groups(UserSet group, const Demands& demands, const Users& leaders) {
    std::vector<UserSet> groups{group};
    for (const std::uint32_t leader : leaders) {
        const std::size_t before = groups.size();
        for (const std::uint32_t member : members_of(group)) {
            for (std::size_t at = 0; at < before && demands[member] == demands[leader]; ++at)
                groups.push_back(groups[at] ^ only(member) ^ only(leader));
        }
    }
    return groups;
}

void require_sets(const Settings& settings, const Placement& placement) {
    if (!placement.is_by_sets())
        settings.fail(
            "needs uncoded caches, and an array of at most 64 users: use another placement, or the scheme messages");
}

Scheme uncoded(const Settings& /*settings*/, const SchemeContext& context) {
    const Placement& placement = context.placement;
    Scheme scheme{send_uncoded, Scheme::Scope::proved_for_all};
    if (!placement.is_by_sets()) return scheme;
    scheme.load = [&placement](const Demands& demands) {
        double load = 0;
        for (const auto& [file, users] : users_by_file(demands)) load += 1 - placement.held_by_all(users);
        return load;
    };
    // A symbol that t users hold is sent unless none of the other K − t demands its file.
    scheme.mean_load = [&placement](const DemandLaw& law) {
        double load = 0;
        for (const double chance : law.chances) {
            double unwanted = 0;
            for (const double layer : placement.layers) unwanted = unwanted * (1 - chance) + layer;
            load += 1 - unwanted;
        }
        return load;
    };
    return scheme;
}

Scheme groups(const Settings& settings, const SchemeContext& context) {
    require_sets(settings, context.placement);
    const auto send = [](const Packets& packets, const Demands& demands) {
        Broadcast sent;
        for (auto& [group, terms] : xors_of_groups(packets, demands)) sent.messages.push_back(std::move(terms));
        return sent;
    };
    const auto load = [load = context.placement.load](const auto& /*demands*/) { return load; };
    return {send, Scheme::Scope::proved_for_all, true, load, load};
}

/// A group's longest part is that of its first user. Unless that is a leader, the group is sent if it has a later one.
double load_of_independent_leaders(const Placement& placement, const Order& order, const Users& leaders) {
    const Numbers misses = placement.misses(order);
    double load = 0;
    double has_no_leader = 1;
    for (std::size_t at = order.size(); at-- > 0;) {
        const bool leads = std::ranges::count(leaders, order[at]) > 0;
        load += misses[at] * (leads ? 1 : 1 - has_no_leader);
        if (leads) has_no_leader *= 1 - placement.caches[order[at]];
    }
    return load;
}

Scheme leaders(const Settings& settings, const SchemeContext& context) {
    const Placement& placement = context.placement;
    const Order& order = context.neediest_first;
    require_sets(settings, placement);
    const auto send = [&order](const Packets& packets, const Demands& demands) {
        return send_to_leaders(packets, demands, leaders_of(demands, order));
    };
    Scheme scheme{send, Scheme::Scope::proved_for_all, true};
    if (placement.is_independent)
        scheme.load = [&](const Demands& demands) {
            return load_of_independent_leaders(placement, order, leaders_of(demands, order));
        };
    if (!placement.is_symmetric()) return scheme;

    Numbers by_distinct(placement.users() + 1);  // Σ_{q ≤ D} miss(q)
    std::partial_sum(placement.miss_by_count.begin() + 1, placement.miss_by_count.end(), by_distinct.begin() + 1);
    scheme.load = [by_distinct, &order](const Demands& demands) {
        return by_distinct[leaders_of(demands, order).size()];
    };
    scheme.mean_load = [by_distinct](const DemandLaw& law) {
        const Numbers chances = law.distinct_files(by_distinct.size() - 1);
        return chances.empty() ? NAN : std::inner_product(chances.begin(), chances.end(), by_distinct.begin(), 0.0);
    };
    return scheme;
}

Scheme by_array(const Settings& settings, const SchemeContext& context) {
    if (!context.placement.array) settings.fail("needs the placement array: use that, or another scheme");
    const DeliveryArray& array = *context.placement.array;
    std::map<std::int64_t, Xor> by_number;  // with each user in place of its file
    for (std::uint32_t packet = 0; packet < array.size(); ++packet) {
        for (std::uint32_t user = 0; user < array[packet].size(); ++user) {
            if (array[packet][user] != kCached) by_number[array[packet][user]].push_back({user, packet});
        }
    }
    const double files = static_cast<double>(by_number.size()) / static_cast<double>(array.size());
    const auto load = [files](const auto& /*demands*/) { return files; };
    const auto send = [by_number = std::move(by_number)](const Packets& /*packets*/, const Demands& demands) {
        Broadcast sent;
        for (const auto& [number, cells] : by_number) {
            for (Term& term : sent.messages.emplace_back(cells)) term.file = demands[term.file];
        }
        return sent;
    };
    return {.send = send, .load = load, .mean_load = load};
}

Scheme as_listed(const Settings& settings, const SchemeContext& context) {
    const auto send = [list = settings["list"], files = context.files](const Packets& packets,
                                                                       const Demands& /*demands*/) {
        return Broadcast{read_xors(list, files, packets.count())};
    };
    return {send, Scheme::Scope::those_given};
}

}  // namespace

Groups groups_of(const Packets& packets, std::size_t users) {
    Groups groups;
    for (std::uint32_t packet = 0; packet < packets.count(); ++packet) {
        for (std::uint32_t user = 0; user < users; ++user) {
            if (!packets.holds(user, packet)) groups[packets.holders[packet] | only(user)].emplace_back(user, packet);
        }
    }
    return groups;
}

Broadcast send_uncoded(const Packets& packets, const Demands& demands) {
    Broadcast sent;
    for (const auto& [file, users] : users_by_file(demands)) {
        std::vector<bool> is_missed(packets.count());
        for (const std::uint32_t user : users) {
            std::set<Term> held_alone;
            for (const Xor& entry : packets.coded_at(user)) {
                if (entry.size() == 1) held_alone.insert(entry[0]);
            }
            for (std::uint32_t packet = 0; packet < packets.count(); ++packet) {
                if (!packets.holds(user, packet) && !held_alone.contains({file, packet})) is_missed[packet] = true;
            }
        }
        for (std::uint32_t packet = 0; packet < packets.count(); ++packet) {
            if (is_missed[packet]) sent.messages.push_back({{file, packet}});
        }
    }
    return sent;
}

Broadcast send_to_leaders(const Packets& packets, const Demands& demands, const Users& leaders) {
    const UserSet leading = set_of(leaders);
    Broadcast sent;
    std::map<UserSet, Xor> groups = xors_of_groups(packets, demands);
    std::map<UserSet, std::uint32_t> message_of;
    for (auto& [group, terms] : groups) {
        if ((group & leading) == 0) continue;
        message_of[group] = static_cast<std::uint32_t>(sent.messages.size());
        sent.messages.push_back(std::move(terms));
    }
    for (auto& [group, terms] : groups) {
        if ((group & leading) != 0) continue;
        Broadcast::Sum& sum = sent.sums.emplace_back(Broadcast::Sum{std::move(terms), {}});
        for (const UserSet other : substituted_groups(group, demands, leaders)) {
            if (message_of.contains(other)) sum.messages.push_back(message_of[other]);
        }
    }
    return sent;
}

void add_schemes(Registry& registry) {
    registry.add(kScheme, "uncoded", "Sends, uncoded, each packet of a demanded file that a user who demands it lacks",
                 {}, uncoded);
    registry.add(kScheme, "groups", "Sends one XOR for each group of users (Maddah-Ali and Niesen, 2014 and 2015)", {},
                 groups);
    registry.add(kScheme, "leaders",
                 "Chooses one leader among the users who demand each file, and sends XORs only to groups with a leader "
                 "(Yu, Maddah-Ali and Avestimehr, 2018)",
                 {}, leaders);
    registry.add(kScheme, "array", "Sends one XOR for each number in the placement delivery array", {}, by_array);
    registry.add(kScheme, "messages", "Sends the XORs that you list, for the scenario's demands",
                 {{"list", xors_type(), "The messages to send, each an XOR given as a list of [file, packet]"}},
                 as_listed);
}

}  // namespace hearsay
