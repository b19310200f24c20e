#include "models/caching/placement/placement.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include <fmt/format.h>

namespace hearsay {
namespace {

double binomial(std::size_t n, std::size_t k) {
    if (k > n) return 0;
    double value = 1;
    for (std::size_t j = 1; j <= std::min(k, n - k); ++j)
        value = value * static_cast<double>(n - j + 1) / static_cast<double>(j);
    return value;
}

/// Calls visit(T) for every set of `size` users from `first` on, added to `chosen`.
template <class Visit>
void for_each_set(std::size_t users, std::size_t size, Visit& visit, std::size_t first = 0, UserSet chosen = 0) {
    if (size == 0) return visit(chosen);
    for (std::size_t user = first; user + size <= users; ++user)
        for_each_set(users, size - 1, visit, user + 1, chosen | only(user));
}

/// A packet for each set, not yet arranged.
Packets packets_of(const Shares& shares) {
    Packets packets;
    for (const auto& [holders, share] : shares) {
        packets.holders.push_back(holders);
        packets.shares.push_back(share);
    }
    return packets;
}

/// Packets of these shares, one after another. Kahan summation keeps rounding errors from moving a boundary.
Arrangement arrange_in_order(const Numbers& shares, std::size_t symbols) {
    Arrangement arrangement{{0}};
    double end = 0;
    double error = 0;
    for (const double share : shares) {
        const double added = share - error;
        const double before = std::exchange(end, end + added);
        error = (end - before) - added;
        arrangement.starts.push_back(
            std::min(symbols, static_cast<std::size_t>(end * static_cast<double>(symbols) + 1e-6)));
    }
    arrangement.starts.back() = symbols;
    return arrangement;
}

/// Groups a file's symbols into packets, by the set of users that cache each symbol.
Arrangement arrange_by_holders(const std::vector<UserSet>& of_packet, const std::vector<UserSet>& of_symbol) {
    const auto packet_of = [&](UserSet holders) {
        return static_cast<std::size_t>(std::ranges::lower_bound(of_packet, holders) - of_packet.begin());
    };
    Arrangement arrangement{std::vector<std::size_t>(of_packet.size() + 1),
                            std::vector<std::uint32_t>(of_symbol.size())};
    for (const UserSet holders : of_symbol) ++arrangement.starts.at(packet_of(holders) + 1);
    std::partial_sum(arrangement.starts.begin(), arrangement.starts.end(), arrangement.starts.begin());
    std::vector<std::size_t> next = arrangement.starts;
    for (std::uint32_t symbol = 0; symbol < of_symbol.size(); ++symbol)
        arrangement.order[next[packet_of(of_symbol[symbol])]++] = symbol;
    return arrangement;
}

/// `layers[t]` is the share of a file that exactly t users hold, spread evenly over such sets.
Placement symmetric_placement(const Numbers& layers, double cache) {
    const std::size_t users = layers.size() - 1;
    Placement placement{.caches = Numbers(users, cache), .miss_by_count = Numbers(users + 1), .layers = layers};
    for (std::size_t t = 0; t <= users; ++t) {
        if (layers[t] == 0) continue;
        double missed = layers[t];  // times C(K − q, t)/C(K, t)
        for (std::size_t q = 0; q + t <= users; ++q) {
            placement.miss_by_count[q] += missed;
            if (q < users) missed *= static_cast<double>(users - q - t) / static_cast<double>(users - q);
        }
        placement.parts += binomial(users, t) * static_cast<double>(users - t);
        placement.load += layers[t] * static_cast<double>(users - t) / static_cast<double>(t + 1);
    }
    placement.shares = [=] {
        Shares shares;
        for (std::size_t t = 0; t <= users; ++t) {
            auto add = [&](UserSet holders) { shares[holders] = layers[t] / binomial(users, t); };
            if (layers[t] > 0) for_each_set(users, t, add);
        }
        return shares;
    };
    return placement;
}

Placement place_centrally(const Settings& settings, const PlacementContext& context) {
    const std::size_t users = context.users;
    double copies = static_cast<double>(users) * settings["cache"].number();
    if (std::abs(copies - std::round(copies)) < 1e-9) copies = std::round(copies);
    const auto t = static_cast<std::size_t>(copies);
    Numbers layers(users + 1);
    layers[t] = 1 - (copies - std::floor(copies));
    if (t < users) layers[t + 1] = copies - std::floor(copies);
    Placement placement = symmetric_placement(layers, settings["cache"].number());
    placement.cut_by_sets = [list_shares = placement.shares] {
        Packets packets = packets_of(list_shares());
        packets.arrange = [shares = packets.shares](std::size_t symbols, const Streams&, std::uint32_t) {
            return arrange_in_order(shares, symbols);
        };
        return packets;
    };
    return placement;
}

/// For unequal caches. The longest part of a group belongs to the member with the smallest cache.
Placement independent_placement(const Numbers& layers, const Numbers& caches) {
    Placement placement{.caches = caches, .layers = layers};
    const auto uncertain = std::ranges::count_if(caches, [](double cache) { return cache > 0 && cache < 1; });
    const double lacking = static_cast<double>(std::ranges::count(caches, 0)) + static_cast<double>(uncertain) / 2;
    placement.parts = std::ldexp(lacking, static_cast<int>(uncertain));
    Numbers ascending = caches;
    std::ranges::sort(ascending);
    double missed = 1;
    for (const double cache : ascending) placement.load += missed *= 1 - cache;
    placement.shares = [caches] {
        Shares shares{{0, 1}};
        for (std::size_t user = 0; user < caches.size(); ++user) {
            for (const auto& [holders, share] : std::exchange(shares, {})) {
                if (caches[user] < 1) shares[holders] = share * (1 - caches[user]);
                if (caches[user] > 0) shares[holders | only(user)] = share * caches[user];
            }
        }
        return shares;
    };
    return placement;
}

std::vector<UserSet> draw_holders(const Numbers& caches, std::size_t symbols, const Streams& streams,
                                  std::uint32_t file) {
    std::vector<UserSet> holders(symbols);
    for (std::uint32_t user = 0; user < caches.size(); ++user) {
        Random random = streams({user, file});
        auto room = static_cast<std::size_t>(caches[user] * static_cast<double>(symbols) + 1e-6);
        for (std::size_t symbol = 0; room > 0; ++symbol) {  // selection sampling fills the cache exactly
            if (random.below(symbols - symbol) >= room) continue;
            holders[symbol] |= only(user);
            --room;
        }
    }
    return holders;
}

Placement place_at_random(const Settings& settings, const PlacementContext& context) {
    const Settings key = settings["cache"];
    const Numbers caches = key.is_list() ? key.numbers() : Numbers(context.users, key.number());
    if (caches.size() != context.users)
        key.fail(
            fmt::format("has {} sizes, but the channel has {} users: give one for each", caches.size(), context.users));
    Numbers layers(caches.size() + 1);
    layers[0] = 1;
    for (std::size_t user = 0; user < caches.size(); ++user) {  // the distribution of the count, without overflow
        for (std::size_t t = user + 1; t > 0; --t)
            layers[t] = layers[t] * (1 - caches[user]) + layers[t - 1] * caches[user];
        layers[0] *= 1 - caches[user];
    }
    const bool are_equal = std::ranges::min(caches) == std::ranges::max(caches);
    Placement placement = are_equal ? symmetric_placement(layers, caches[0]) : independent_placement(layers, caches);
    placement.is_independent = true;
    placement.cut_by_sets = [caches, list_shares = placement.shares] {
        Packets packets = packets_of(list_shares());
        packets.arrange = [caches, sets = packets.holders](std::size_t symbols, const Streams& streams,
                                                           std::uint32_t file) {
            return arrange_by_holders(sets, draw_holders(caches, symbols, streams, file));
        };
        return packets;
    };
    return placement;
}

Segments cut_at_endpoints(const std::vector<Settings>& caches) {
    std::map<double, std::vector<std::pair<std::size_t, int>>> changes{{0, {}}, {1, {}}};
    for (std::size_t user = 0; user < caches.size(); ++user) {
        for (const Settings& interval : caches[user].items()) {
            const Numbers ends = interval.numbers();
            if (ends[0] > ends[1]) interval.fail("expected [a, b] with a ≤ b");
            changes[ends[0]].emplace_back(user, 1);
            changes[ends[1]].emplace_back(user, -1);
        }
    }
    Segments segments;
    std::vector<int> depth(caches.size());
    UserSet holders = 0;
    double from = 0;
    for (const auto& [at, here] : changes) {
        if (at > from) segments.emplace_back(holders, at - std::exchange(from, at));
        for (const auto& [user, change] : here)
            holders = (depth[user] += change) > 0 ? holders | only(user) : holders & ~only(user);
    }
    return segments;
}

Placement place_by_intervals(const Settings& settings, const PlacementContext& context) {
    const std::vector<Settings> caches = settings["caches"].items();
    if (caches.size() != context.users)
        settings["caches"].fail(
            fmt::format("has {} lists, but the channel has {} users: give one for each", caches.size(), context.users));
    return place_segments(cut_at_endpoints(caches), context.users);
}

std::vector<UserSet> holders_along(const Segments& segments, std::size_t symbols) {
    Numbers lengths;
    for (const auto& segment : segments) lengths.push_back(segment.second);
    const Arrangement cuts = arrange_in_order(lengths, symbols);
    std::vector<UserSet> holders;
    holders.reserve(symbols);
    for (std::size_t at = 0; at < segments.size(); ++at) holders.resize(cuts.starts[at + 1], segments[at].first);
    return holders;
}

}  // namespace

Placement place_segments(const Segments& segments, std::size_t users) {
    Shares shares;
    for (const auto& [holders, share] : segments) shares[holders] += share;
    Placement placement{.caches = Numbers(users), .layers = Numbers(users + 1)};
    std::map<UserSet, double> longest;
    for (const auto& [holders, share] : shares) {
        placement.layers[std::popcount(holders)] += share;
        for (std::size_t user = 0; user < users; ++user) {
            if ((holders & only(user)) != 0) {
                placement.caches[user] += share;
                continue;
            }
            ++placement.parts;
            double& of_group = longest[holders | only(user)];
            of_group = std::max(of_group, share);
        }
    }
    for (const auto& [group, share] : longest) placement.load += share;
    placement.shares = [shares] { return shares; };
    placement.cut_by_sets = [shares, segments] {
        Packets packets = packets_of(shares);
        packets.arrange = [segments, sets = packets.holders](std::size_t symbols, const Streams&, std::uint32_t) {
            return arrange_by_holders(sets, holders_along(segments, symbols));
        };
        return packets;
    };
    return placement;
}

Numbers Placement::misses(const Order& order) const {
    if (is_symmetric())
        return {miss_by_count.begin() + 1, miss_by_count.begin() + 1 + static_cast<std::ptrdiff_t>(order.size())};
    Numbers missed(order.size());
    if (is_independent) {
        for (std::size_t k = 0; k < order.size(); ++k) missed[k] = (k > 0 ? missed[k - 1] : 1) * (1 - caches[order[k]]);
        return missed;
    }
    for (const auto& [holders, share] : shares()) {
        for (std::size_t k = 0; k < order.size() && (holders & only(order[k])) == 0; ++k) missed[k] += share;
    }
    return missed;
}

double Placement::held_by_all(const Users& group) const {
    double held = is_independent ? 1 : 0;
    if (is_independent) {
        for (const std::uint32_t user : group) held *= caches[user];
    } else if (is_symmetric()) {
        for (std::size_t t = group.size(); t < layers.size(); ++t) {
            double share = layers[t];
            for (std::size_t k = 0; k < group.size(); ++k)
                share *= static_cast<double>(t - k) / static_cast<double>(users() - k);
            held += share;
        }
    } else {
        const UserSet members = set_of(group);
        for (const auto& [holders, share] : shares()) held += (holders & members) == members ? share : 0;
    }
    return held;
}

void add_placements(Registry& registry) {
    const Parameter cache{"cache", type::probability(),
                          "Cache size M/N: the fraction of the library that each user stores"};
    const Parameter caches{
        "cache", type::either({cache.type, type::list(cache.type, 1)}),
        "Cache size M/N as a fraction of the library: one value for all users, or a list with one for each"};
    registry.add(kPlacement, "central",
                 "Maddah-Ali and Niesen's centralized placement, with memory sharing if KM/N is not an integer",
                 {cache}, place_centrally);
    registry.add(kPlacement, "decentralized",
                 "Each user independently caches random symbols of every file; analysed in the limit of large files",
                 {caches}, place_at_random);
    registry.add(
        kPlacement, "intervals", "Any uncoded placement, given as the intervals of every file that each user caches",
        {{"caches", type::list(type::list(type::list(type::probability(), 2, 2)), 1, kMaxListedUsers),
          "Cache contents: for each user a list of [a, b], meaning that it stores the part (a, b] of every file"}},
        place_by_intervals);
}

}  // namespace hearsay
