#include <algorithm>
#include <cmath>
#include <set>

#include "models/caching/delivery/scheme.hpp"

namespace hearsay {
namespace {

/// Counts in base `files`. Returns false after the last vector.
bool next_demands(Demands& demands, std::size_t files) {
    for (std::size_t user = demands.size(); user-- > 0;) {
        if (++demands[user] < files) return true;
        demands[user] = 0;
    }
    return false;
}

double work_of_check(const Scheme& scheme, const Packets& packets, const Demands& demands) {
    std::size_t terms = packets.count() * demands.size();
    const Broadcast sent = scheme.send(packets, demands).value_or(Broadcast());
    for (const Xor& message : sent.messages) terms += message.size();
    for (const std::vector<Xor>& cache : packets.coded) terms += cache.size();
    return static_cast<double>(terms) * static_cast<double>(demands.size() + 20);
}

std::set<Demands> sample_demands(const SchemeContext& context, std::size_t count) {
    const std::size_t users = context.placement.users();
    std::set<Demands> sample{Demands(users, 0)};
    Random random = Streams(0, "survey")();
    for (std::size_t drawn = 0; drawn < count; ++drawn) {
        Order order = context.neediest_first;
        if (drawn > 0) random.shuffle(std::span(order));
        Demands demands = spread_demands(order, context.files);
        for (std::uint32_t& file : demands) file = drawn % 2 == 1 ? random.below(context.files) : file;
        sample.insert(demands);
    }
    return sample;
}

}  // namespace

DemandSearch search_demands(const Scheme& scheme, const Packets& packets, const SchemeContext& context,
                            const DemandLaw& law) {
    constexpr double kMaxVectors = 50'000;
    constexpr double kWorkForAll = 1e9;
    constexpr double kWorkForSample = 1e8;
    DemandSearch search;
    const auto check = [&](const Demands& demands) -> double {
        std::optional<Broadcast> sent = scheme.send(packets, demands);
        ++(sent ? search.checked : search.declined);
        if (!sent) return NAN;
        const double load = nominal_load(find_decodings(std::move(*sent), packets, demands).sent, packets);
        const bool has_more_files = leaders_of(demands, context.neediest_first).size() >
                                    std::set(search.worst.begin(), search.worst.end()).size();
        if (load > search.worst_load || (load == search.worst_load && has_more_files)) {
            search.worst = demands;
            search.worst_load = load;
        }
        return load;
    };

    const std::size_t users = context.placement.users();
    const double vectors = std::pow(context.files, users);
    const double work = work_of_check(scheme, packets, spread_demands(context.neediest_first, context.files));
    search.is_complete = vectors <= kMaxVectors && vectors * work <= kWorkForAll;
    if (!search.is_complete) {
        const auto count = static_cast<std::size_t>(std::clamp(kWorkForSample / work, 2.0, 500.0));
        for (const Demands& demands : sample_demands(context, count)) check(demands);
        return search;
    }
    Demands demands(users);
    search.mean_load = 0;
    do {
        double weighted = check(demands);
        for (const std::uint32_t file : demands) weighted *= law.is_random() ? law.chances[file] : NAN;
        search.mean_load += weighted;
    } while (next_demands(demands, context.files));
    return search;
}

}  // namespace hearsay
