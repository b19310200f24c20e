#include "models/learning/robustness/aggregator.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "models/coding/compressor.hpp"

namespace hearsay {
namespace {

constexpr std::size_t kAllButTheMiddle = std::numeric_limits<std::size_t>::max();

/// Coordinate-wise mean without the `trimmed` smallest and largest values. At least one value is kept.
template <class Real>
void take_trimmed_means(const Aggregation<Real>& terms, std::size_t trimmed, Vector<Real>& result) {
    std::vector<Real> column(terms.vectors.size());
    trimmed = std::min(trimmed, (column.size() - 1) / 2);
    const std::span<const Real> kept = std::span(column).subspan(trimmed, column.size() - 2 * trimmed);
    for (Eigen::Index k = 0; k < result.size(); ++k) {
        std::ranges::transform(terms.vectors, column.begin(), [&](const Vector<Real>* v) { return (*v)[k]; });
        std::ranges::sort(column);
        result[k] = 0;
        for (const Real value : kept) result[k] += value / static_cast<Real>(kept.size());
    }
}

/// For each vector: its squared distance to every vector, with that one's index, nearest first.
template <class Real>
std::vector<std::vector<std::pair<double, std::size_t>>> rank_by_distance(const Aggregation<Real>& terms) {
    const std::size_t count = terms.vectors.size();
    std::vector<std::vector<std::pair<double, std::size_t>>> ranks(count);
    Vector<Real> offset;
    for (std::size_t i = 0; i < count; ++i) {
        ranks[i].emplace_back(0, i);
        for (std::size_t j = 0; j < i; ++j) {
            offset = *terms.vectors[i] - *terms.vectors[j];
            ranks[i].emplace_back(squared_norm(offset), j);
            ranks[j].emplace_back(ranks[i].back().first, i);
        }
    }
    for (auto& row : ranks) std::ranges::sort(row);
    return ranks;
}

template <class Real>
void take_krum(const Aggregation<Real>& terms, std::size_t tolerated, Vector<Real>& result) {
    const std::size_t count = terms.vectors.size();
    const std::size_t others = count > tolerated + 2 ? count - tolerated - 2 : std::min<std::size_t>(count - 1, 1);
    Numbers scores;
    for (const auto& row : rank_by_distance(terms)) {
        double& score = scores.emplace_back(0);
        for (std::size_t rank = 1; rank <= others; ++rank) score += row[rank].first;
    }
    result = *terms.vectors[std::ranges::min_element(scores) - scores.begin()];
}

/// Weiszfeld's steps start at the median of each coordinate, which no outlier can move far.
template <class Real>
void take_geometric_median(const Aggregation<Real>& terms, std::size_t iterations, Vector<Real>& result) {
    constexpr double kMinDistance = 1e-6;
    take_trimmed_means(terms, kAllButTheMiddle, result);
    Numbers weights(terms.vectors.size());
    for (std::size_t step = 0; step < iterations; ++step) {
        for (std::size_t at = 0; at < weights.size(); ++at) {
            const double distance = std::sqrt(squared_norm(Vector<Real>(*terms.vectors[at] - result)));
            weights[at] = 1 / std::max(distance, kMinDistance);
        }
        const double total = std::accumulate(weights.begin(), weights.end(), 0.0);
        if (total == 0) return;  // every distance has overflowed
        result.setZero();
        for (std::size_t at = 0; at < weights.size(); ++at)
            result += static_cast<Real>(weights[at] / total) * *terms.vectors[at];
    }
}

/// Each vector's mean over its n − f nearest, itself included.
template <class Real>
std::vector<Vector<Real>> mix_nearest(const Aggregation<Real>& terms, std::size_t tolerated) {
    const std::size_t count = terms.vectors.size();
    const std::size_t nearest = count > tolerated ? count - tolerated : 1;
    std::vector<Vector<Real>> mixed;
    for (const auto& row : rank_by_distance(terms)) {
        Vector<Real>& mean = mixed.emplace_back(Vector<Real>::Zero(terms.vectors[0]->size()));
        for (std::size_t rank = 0; rank < nearest; ++rank)
            mean += *terms.vectors[row[rank].second] / static_cast<Real>(nearest);
    }
    return mixed;
}

/// combine(terms, f, result), after premixing if that is asked for. A vector that is not finite is certainly faulty, so
/// it is left out, and f goes down by one. If none is left, the result is zero, as if no vector had come.
template <class Real, class Combine>
Aggregator<Real> make_robust(const Settings& settings, Combine combine) {
    const bool premixes = settings["premix"].flag();
    if (premixes && !settings["tolerate"])
        settings["tolerate"].fail("missing: premix needs the number of faulty vectors");
    const std::size_t tolerated = settings["tolerate"] ? settings["tolerate"].count() : 0;
    return [=](const Aggregation<Real>& given, Vector<Real>& result) {
        Aggregation<Real> terms{given.node, given.round, given.vectors};
        const std::size_t left_out = std::erase_if(terms.vectors, [](const Vector<Real>* v) { return !is_finite(*v); });
        const std::size_t faulty = tolerated - std::min(tolerated, left_out);
        if (terms.vectors.empty()) {
            result.setZero();
            return;
        }
        std::vector<Vector<Real>> mixed;
        if (premixes) {
            mixed = mix_nearest(terms, faulty);
            std::ranges::transform(mixed, terms.vectors.begin(), [](const Vector<Real>& v) { return &v; });
        }
        combine(terms, faulty, result);
    };
}

}  // namespace

Parameter aggregator_parameter() {
    return {"aggregator", type::component("aggregator"), "Rule that combines vectors; the weighted mean by default",
            kOptional};
}

void add_aggregators(Registry& registry) {
    add_aggregator(registry, "mean", "The weighted mean", {},
                   []<class Real>(Real, const Settings&) { return Aggregator<Real>(); });
    const Parameter premix{
        "premix", type::boolean(),
        "First replaces each vector by the mean of its n − f nearest, itself included (Allouah et al., 2023)", "false"};
    const Parameter tolerate{"tolerate", type::integer(0), "Maximum number f of faulty vectors among the n"};
    const Parameter for_premix{"tolerate", type::integer(0), "Number f of faulty vectors that premix assumes",
                               kOptional};
    add_aggregator(registry, "median", "The median of each coordinate (Yin, Chen, Ramchandran and Bartlett, 2018)",
                   {premix, for_premix}, []<class Real>(Real, const Settings& settings) {
                       return make_robust<Real>(
                           settings, [](const Aggregation<Real>& terms, std::size_t /*faulty*/, Vector<Real>& result) {
                               take_trimmed_means(terms, kAllButTheMiddle, result);
                           });
                   });
    add_aggregator(
        registry, "trimmed_mean",
        "Coordinate-wise mean without the f smallest and f largest values (Yin, Chen, Ramchandran and Bartlett, 2018)",
        {tolerate, premix}, []<class Real>(Real, const Settings& settings) {
            return make_robust<Real>(settings, take_trimmed_means<Real>);
        });
    add_aggregator(registry, "krum",
                   "The vector with the lowest sum of squared distances to its n − f − 2 nearest others (Blanchard, El "
                   "Mhamdi, Guerraoui and Stainer, 2017)",
                   {tolerate, premix}, []<class Real>(Real, const Settings& settings) {
                       return make_robust<Real>(settings, take_krum<Real>);
                   });
    add_aggregator(registry, "geometric_median",
                   "Geometric median by Weiszfeld's algorithm from the coordinate-wise median, with distances of at "
                   "least 1e-6 (Pillutla, Kakade and Harchaoui, 2022)",
                   {{"iterations", type::integer(1, 1e4), "The number of Weiszfeld steps", "8"}, premix, for_premix},
                   []<class Real>(Real, const Settings& settings) {
                       const std::size_t iterations = settings["iterations"].count();
                       return make_robust<Real>(
                           settings, [=](const Aggregation<Real>& terms, std::size_t /*faulty*/, Vector<Real>& result) {
                               take_geometric_median(terms, iterations, result);
                           });
                   });
}

}  // namespace hearsay
