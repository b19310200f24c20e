#include "models/caching/placement/demands.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>

#include "sim/base/interruption.hpp"
#include "sim/numeric/elementary.hpp"

namespace hearsay {
namespace {

Numbers distinct_among_equals(std::size_t files, std::size_t users) {
    Numbers law(users + 1);
    law[0] = 1;
    const auto repeats = [&](std::size_t seen) {
        return std::min(static_cast<double>(seen) / static_cast<double>(files), 1.0);
    };
    for (std::size_t user = 0; user < users; ++user) {
        for (std::size_t seen = user + 1; seen > 0; --seen)
            law[seen] = law[seen] * repeats(seen) + law[seen - 1] * (1 - repeats(seen - 1));
        law[0] = 0;
    }
    return law;
}

/// `law` is the distribution over (users left, distinct files so far). Each remaining user picks the next file with
/// probability `chance`. Returns the work done.
double add_file_to_law(Matrix& law, double chance) {
    constexpr double kNegligible = 1e-22;
    const std::size_t users = law.size() - 1;
    const double mean = chance * static_cast<double>(users);
    Numbers binomial(std::min(users, static_cast<std::size_t>(mean + 10 * std::sqrt(mean) + 15)) + 1);
    binomial[0] = 1;
    auto work = static_cast<double>(users * users) / 2;
    for (std::size_t left = 1; left <= users; ++left) {
        for (std::size_t takers = binomial.size() - 1; takers > 0; --takers)
            binomial[takers] = binomial[takers] * (1 - chance) + binomial[takers - 1] * chance;
        binomial[0] *= 1 - chance;
        for (std::size_t seen = 0; seen + left <= users; ++seen) {
            const double before = std::exchange(law[left][seen], law[left][seen] * binomial[0]);
            if (before < kNegligible) continue;
            for (std::size_t takers = 1; takers < binomial.size() && takers <= left; ++takers)
                law[left - takers][seen + 1] += before * binomial[takers];
            work += static_cast<double>(binomial.size());
        }
    }
    return work;
}

DemandLaw zipf(std::size_t files, double exponent) {
    DemandLaw law;
    for (std::size_t rank = 1; rank <= files; ++rank)
        law.chances.push_back(portable::pow(static_cast<double>(rank), -exponent));
    const double total = std::accumulate(law.chances.begin(), law.chances.end(), 0.0);
    for (double& chance : law.chances) chance /= total;
    return law;
}

}  // namespace

Demands DemandLaw::draw(std::size_t users, const Streams& streams) const {
    Numbers below(chances.size());
    std::partial_sum(chances.begin(), chances.end(), below.begin());
    Demands demands;
    for (std::uint32_t user = 0; user < users; ++user)
        demands.push_back(static_cast<std::uint32_t>(
            std::upper_bound(below.begin(), below.end() - 1, streams({user}).uniform()) - below.begin()));
    return demands;
}

Numbers DemandLaw::distinct_files(std::size_t users) const {
    constexpr double kMaxWork = 3e9;
    if (std::ranges::min(chances) == std::ranges::max(chances)) return distinct_among_equals(chances.size(), users);
    Numbers from_here(chances.size());
    std::partial_sum(chances.rbegin(), chances.rend(), from_here.rbegin());
    Matrix law(users + 1, Numbers(users + 1));
    law[users][0] = 1;
    double work = 0;
    for (std::size_t file = 0; file < chances.size() && from_here[file] > 0; ++file) {
        check_interruption();
        work += add_file_to_law(law, chances[file] / from_here[file]);
        if (work > kMaxWork) return {};
    }
    return law[0];
}

Demands spread_demands(const Order& order, std::size_t files) {
    Demands demands(order.size());
    for (std::size_t at = 0; at < order.size(); ++at) demands[order[at]] = static_cast<std::uint32_t>(at % files);
    return demands;
}

Users leaders_of(const Demands& demands, const Order& order) {
    std::set<std::uint32_t> led;
    Users leaders;
    for (const std::uint32_t user : order) {
        if (led.insert(demands[user]).second) leaders.push_back(user);
    }
    return leaders;
}

void add_demand_laws(Registry& registry) {
    registry.add(
        kDemands, "uniform", "Each user demands a file drawn uniformly at random", {},
        [](const Settings&, std::size_t files) { return DemandLaw{Numbers(files, 1 / static_cast<double>(files))}; });
    registry.add(
        kDemands, "zipf", "Each user demands file k = 0, 1, ... with probability proportional to (k + 1)^−exponent",
        {{"exponent", type::between(0, 40), "Exponent of the Zipf distribution; 0 gives uniform demands"}},
        [](const Settings& settings, std::size_t files) { return zipf(files, settings["exponent"].number()); });
    registry.add(kDemands, "worst_case",
                 "Users demand as many distinct files as possible. With xor_delivery and either unequal caches or a "
                 "user-defined scheme, the demands with the highest load among those tried",
                 {}, [](const Settings&, std::size_t /*files*/) { return DemandLaw{.is_worst_case = true}; });
}

}  // namespace hearsay
