#include "models/privacy/composition/sampled_accountant.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <map>
#include <mutex>
#include <span>

#include "models/privacy/composition/accountant.hpp"
#include "models/privacy/composition/loss_distribution.hpp"
#include "sim/base/interruption.hpp"
#include "sim/numeric/elementary.hpp"
#include "sim/numeric/fourier.hpp"

namespace hearsay {
namespace {

/// Every grid is a subset of this one, which is dp_accounting's. So no epsilon is below that library's.
constexpr double kFinestInterval = 1e-4;
/// The share of delta that each cut-off tail may take.
constexpr double kTailShare = 1e-5;
constexpr double kMaxCells = 1U << 21U;

struct OrderBound {
    double order;
    double value;
};

/// Golden-section search over the orders of a moment bound. Any order gives a true bound.
template <class Bound>
OrderBound minimize_over_orders(const LossDistribution& step, Bound bound) {
    constexpr double kGolden = 0.6180339887498949;
    const auto at = [&](double log_order) { return OrderBound{log_order, bound(portable::exp(log_order))}; };
    double low = -14;
    double high = portable::log(20 / step.interval);
    OrderBound left = at(high - kGolden * (high - low));
    OrderBound right = at(low + kGolden * (high - low));
    while (high - low > 0.1) {
        if (left.value <= right.value) {
            high = right.order;
            right = std::exchange(left, at(high - kGolden * (high - low)));
        } else {
            low = left.order;
            left = std::exchange(right, at(low + kGolden * (high - low)));
        }
    }
    return {portable::exp(left.order), left.value};
}

/// The range of the sum of `count` losses, except for a negligible probability on either side (Chernoff).
struct Window {
    Window(const LossDistribution& step, double count, double delta) {
        const auto reach = [&](double side, double tail) {
            const auto bound = [&](double order) {
                return (count * step.log_moment(side * order) - portable::log(tail)) / order;
            };
            return side * minimize_over_orders(step, bound).value;
        };
        low = std::max(reach(-1, kTailShare * std::sqrt(delta)), count * step.loss(0));
        high = std::min(reach(1, kTailShare * delta), count * step.loss(step.masses.size() - 1));
    }

    double low;
    double high;
};

/// A grid adds up to interval²/4 to each loss's variance, so it must be fine beside their deviation. Laplace losses
/// have atoms, which need more cells.
std::pair<LossDistribution, Window> discretise(const DominatingPair& pair, double count, double delta) {
    const double tail = kTailShare * delta / count;
    const auto [lowest, highest] = pair.span(tail);
    const double width = pair.loss_at(highest) - pair.loss_at(lowest);
    const double min_cells = pair.is_gaussian ? 2000 : 16'000;
    const auto on_grid = [](double wanted) {
        return kFinestInterval * std::max(std::floor(wanted / kFinestInterval), 1.0);
    };
    for (double interval = on_grid(width / 256);;) {
        LossDistribution step(pair, tail, interval);
        const Window window(step, count, delta);
        const double range = std::max(window.high - window.low, width);
        const double wanted =
            on_grid(std::max(std::min(0.05 * step.deviation(), range / min_cells), range / kMaxCells));
        if (interval <= 1.5 * wanted) return {std::move(step), window};
        interval = wanted;
    }
}

/// The sum's masses are found times exp(tilt · loss), which lifts the tail that matters above the transform's rounding.
double composed_epsilon(const LossDistribution& step, const Window& window, std::size_t count, double delta,
                        double tilt) {
    const auto releases = static_cast<double>(count);
    const double origin = releases * step.first;
    const auto lowest = static_cast<std::size_t>(std::max(std::floor(window.low / step.interval) - origin, 0.0));
    const auto highest = static_cast<std::size_t>(std::ceil(window.high / step.interval) - origin);
    if (highest < lowest || static_cast<double>(highest - lowest) > 4 * kMaxCells) return INFINITY;
    const std::size_t cells = std::bit_ceil(highest - lowest + 4);

    const double log_moment = step.log_moment(tilt);
    Numbers tilted(cells);
    for (std::size_t at = 0; at < step.masses.size(); ++at) {
        if (step.masses[at] > 0)
            tilted[at % cells] += step.masses[at] * portable::exp(tilt * step.loss(at) - log_moment);
    }
    const Numbers sums = circular_self_convolution(tilted, count);
    const double rounding = 1e-15 * (releases + 20) * std::ranges::max(sums);

    // δ(ε) = Σ mass · (1 − exp(ε − loss)) over the losses above ε.
    const double fall = portable::exp(-step.interval);
    double above = 0;
    double discounted = 0;
    for (std::size_t at = highest;; --at) {
        const double loss = (origin + static_cast<double>(at)) * step.interval;
        const double mass =
            (std::max(sums[at % cells], 0.0) + rounding) * portable::exp(releases * log_moment - tilt * loss);
        if (!std::isfinite(mass)) return loss;
        above += mass;
        discounted = discounted * fall + mass;
        if (above - discounted * fall > delta) return loss + portable::log((above - delta) / discounted);
        if (at == lowest || loss <= 0) return loss;
    }
}

double pair_epsilon(const DominatingPair& pair, std::size_t count, double delta, double at_least) {
    const auto releases = static_cast<double>(count);
    if (delta == 0) return releases * pair.loss_at(1) * (1 + 1e-10);
    const std::pair<LossDistribution, Window> grid = discretise(pair, releases, delta);
    const LossDistribution& step = grid.first;
    const double left = delta * (1 - kTailShare) - releases * step.infinite_mass;
    // From Rényi divergences (Canonne, Kamath and Steinke, 2020). It is looser, and is the fallback for a tiny delta.
    const OrderBound renyi = minimize_over_orders(step, [&](double order) {
        return (releases * step.log_moment(order) - portable::log(left * (1 + order))) / order +
               portable::log(order / (1 + order));
    });
    if (std::isnan(renyi.value)) return INFINITY;  // as where the tails have used up delta
    if (renyi.value <= at_least) return at_least;
    return std::max(at_least, std::min(renyi.value, composed_epsilon(step, grid.second, count, left, renyi.order / 2)));
}

/// Where exp(loss) would overflow, the sampling gets no credit. Epsilon is in the hundreds there.
double unsampled_epsilon(const SampledNoise& noise, double count) {
    const double shift = (noise.replaces ? 2 : 1) / noise.multiplier;
    return noise.is_gaussian ? gaussian_epsilon(shift * std::sqrt(count), noise.delta) : shift * count;
}

double epsilon_on_grid(const SampledNoise& noise, const Releases& releases) {
    constexpr double kLargestExponent = 300;
    const auto count = static_cast<double>(releases.count);
    const DominatingPair removal{noise.is_gaussian, noise.multiplier, releases.rate,
                                 noise.replaces ? releases.rate : 0};
    const double tail = std::max(kTailShare * noise.delta / count, 1e-290);
    const double exponent =
        removal.log_ratio(removal.span(tail).second) + (noise.is_gaussian ? 0.5 : 1) / noise.multiplier;
    const bool is_in_range = exponent <= kLargestExponent && (noise.delta == 0 || tail > 1e-290);
    if (!is_in_range) return unsampled_epsilon(noise, count);
    const double epsilon = pair_epsilon(removal, releases.count, noise.delta, 0);
    if (noise.replaces) return epsilon;
    const DominatingPair addition{noise.is_gaussian, noise.multiplier, 0, releases.rate};
    return std::max(epsilon, pair_epsilon(addition, releases.count, noise.delta, epsilon));
}

/// `front` has decreasing rates and increasing counts, so its first rate and its last count bound all of it.
double worst_on_front(const SampledNoise& noise, std::span<const Releases> front, double worst) {
    const double bound = sampled_epsilon(noise, {front.front().rate, front.back().count});
    if (front.size() == 1 || bound <= worst) return std::max(worst, bound);
    const std::size_t half = front.size() / 2;
    return worst_on_front(noise, front.subspan(half), worst_on_front(noise, front.first(half), worst));
}

}  // namespace

// Cached, since the runs of a study ask for the same values repeatedly.
double sampled_epsilon(const SampledNoise& noise, const Releases& releases) {
    constexpr std::size_t kMaxCached = 100'000;
    static std::mutex mutex;
    static std::map<std::pair<SampledNoise, Releases>, double> cache;
    if (releases.count == 0) return 0;
    {
        const std::lock_guard lock(mutex);
        if (const auto found = cache.find({noise, releases}); found != cache.end()) return found->second;
    }
    check_interruption();
    // The grid is too coarse for tiny losses, and then the closed form without sampling is clearly smaller.
    const double on_grid = epsilon_on_grid(noise, releases);
    const double unsampled = unsampled_epsilon(noise, static_cast<double>(releases.count));
    const double epsilon = std::isnan(on_grid) || unsampled < 0.99 * on_grid ? unsampled : on_grid;
    const std::lock_guard lock(mutex);
    if (cache.size() == kMaxCached) cache.clear();
    return cache[{noise, releases}] = epsilon;
}

std::size_t coarse_count(std::size_t count, std::size_t cap) {
    constexpr std::size_t kExactBelow = 512;
    const std::size_t step = std::size_t{1} << std::bit_width(count / kExactBelow);
    return std::min((count + step - 1) / step * step, std::max(count, cap));
}

double worst_epsilon(const SampledNoise& noise, std::vector<Releases> nodes) {
    std::ranges::sort(nodes, std::greater());
    std::vector<Releases> front;
    for (const Releases& node : nodes) {
        if (front.empty() || node.count > front.back().count) front.push_back(node);
    }
    return worst_on_front(noise, front, 0);
}

}  // namespace hearsay
