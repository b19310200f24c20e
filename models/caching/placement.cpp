#include "models/caching/placement.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>

#include <fmt/format.h>

#include "sim/numeric/elementary.hpp"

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

/// Consecutive stretches of a file, each with its holders and its share.
using Stretches = std::vector<std::pair<UserSet, double>>;

Layout lay_out(const Stretches& stretches, std::size_t symbols) {
    Layout layout;
    double end = 0;
    std::uint32_t symbol = 0;
    for (const auto& stretch : stretches) {
        end += stretch.second;
        const auto last = &stretch == &stretches.back()
                              ? symbols
                              : std::min(symbols, static_cast<std::size_t>(end * static_cast<double>(symbols) + 1e-6));
        while (symbol < last) layout[stretch.first].push_back(symbol++);
    }
    return layout;
}

/// `layers[t]` is the share of a file that exactly t users hold, spread evenly over such sets.
Placement symmetric_placement(const Numbers& layers) {
    const std::size_t users = layers.size() - 1;
    Placement placement{Numbers(users + 1)};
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

Placement place_centrally(const Settings& settings, std::size_t users) {
    double copies = static_cast<double>(users) * settings["cache"].number();
    if (std::abs(copies - std::round(copies)) < 1e-9) copies = std::round(copies);
    const auto t = static_cast<std::size_t>(copies);
    Numbers layers(users + 1);
    layers[t] = 1 - (copies - std::floor(copies));
    if (t < users) layers[t + 1] = copies - std::floor(copies);
    Placement placement = symmetric_placement(layers);
    placement.layout = [list_shares = placement.shares](std::size_t symbols, const Streams&, std::uint32_t) {
        const Shares shares = list_shares();
        return lay_out({shares.begin(), shares.end()}, symbols);
    };
    return placement;
}

Placement place_at_random(const Settings& settings, std::size_t users) {
    const double cache = settings["cache"].number();
    Numbers layers(users + 1);
    layers[0] = 1;
    for (std::size_t user = 0; user < users; ++user) {  // the binomial distribution, without overflow
        for (std::size_t t = user + 1; t > 0; --t) layers[t] = layers[t] * (1 - cache) + layers[t - 1] * cache;
        layers[0] *= 1 - cache;
    }
    Placement placement = symmetric_placement(layers);
    placement.layout = [=](std::size_t symbols, const Streams& streams, std::uint32_t file) {
        std::vector<UserSet> holders(symbols);
        for (std::uint32_t user = 0; user < users; ++user) {
            Random random = streams({user, file});
            auto room = static_cast<std::size_t>(cache * static_cast<double>(symbols) + 1e-6);
            for (std::size_t symbol = 0; room > 0; ++symbol) {  // selection sampling fills the cache exactly
                if (random.below(symbols - symbol) >= room) continue;
                holders[symbol] |= only(user);
                --room;
            }
        }
        Layout layout;
        for (std::uint32_t symbol = 0; symbol < symbols; ++symbol) layout[holders[symbol]].push_back(symbol);
        return layout;
    };
    return placement;
}

Stretches cut_at_endpoints(const std::vector<Settings>& caches) {
    std::map<double, std::vector<std::pair<std::size_t, int>>> changes{{0, {}}, {1, {}}};
    for (std::size_t user = 0; user < caches.size(); ++user) {
        for (const Settings& interval : caches[user].items()) {
            const Numbers ends = interval.numbers();
            if (ends[0] > ends[1]) interval.fail("expected [a, b] with a ≤ b");
            changes[ends[0]].emplace_back(user, 1);
            changes[ends[1]].emplace_back(user, -1);
        }
    }
    Stretches stretches;
    std::vector<int> depth(caches.size());
    UserSet holders = 0;
    double from = 0;
    for (const auto& [at, here] : changes) {
        if (at > from) stretches.emplace_back(holders, at - std::exchange(from, at));
        for (const auto& [user, change] : here)
            holders = (depth[user] += change) > 0 ? holders | only(user) : holders & ~only(user);
    }
    return stretches;
}

Placement place_by_intervals(const Settings& settings, std::size_t users) {
    const std::vector<Settings> caches = settings["caches"].items();
    if (caches.size() != users)
        settings["caches"].fail(
            fmt::format("has {} lists, but the channel has {} users: give one for each", caches.size(), users));
    const Stretches stretches = cut_at_endpoints(caches);
    Shares shares;
    for (const auto& [holders, share] : stretches) shares[holders] += share;

    Placement placement;
    std::map<UserSet, double> longest;
    for (const auto& [holders, share] : shares) {
        for (std::size_t user = 0; user < users; ++user) {
            if ((holders & only(user)) != 0) continue;
            ++placement.parts;
            longest[holders | only(user)] = std::max(longest[holders | only(user)], share);
        }
    }
    for (const auto& [group, share] : longest) placement.load += share;
    placement.shares = [shares] { return shares; };
    placement.layout = [stretches](std::size_t symbols, const Streams&, std::uint32_t) {
        return lay_out(stretches, symbols);
    };
    return placement;
}

}  // namespace

std::vector<std::uint32_t> members_of(UserSet users) {
    std::vector<std::uint32_t> members;
    for (; users != 0; users &= users - 1) members.push_back(std::countr_zero(users));
    return members;
}

Numbers Placement::misses(const std::vector<std::uint32_t>& order) const {
    if (is_symmetric())
        return {miss_by_count.begin() + 1, miss_by_count.begin() + 1 + static_cast<std::ptrdiff_t>(order.size())};
    Numbers missed(order.size());
    for (const auto& [holders, share] : shares()) {
        for (std::size_t k = 0; k < order.size() && (holders & only(order[k])) == 0; ++k) missed[k] += share;
    }
    return missed;
}

void add_placements(Registry& registry) {
    const Parameter cache{"cache", type::probability(), "M/N: the fraction of the library that each user holds"};
    registry.add(kPlacement, "central",
                 "Maddah-Ali and Niesen's placement, with memory sharing between whole numbers of copies", {cache},
                 place_centrally);
    registry.add(kPlacement, "decentralized", "Each user holds random symbols; analysed in the limit of large files",
                 {cache}, place_at_random);
    registry.add(kPlacement, "intervals", "Any uncoded placement",
                 {{"caches", type::list(type::list(type::list(type::probability(), 2, 2)), 1, kMostListedUsers),
                   "For each user a list of [a, b]: it holds the part (a, b] of every file"}},
                 place_by_intervals);
}

}  // namespace hearsay
