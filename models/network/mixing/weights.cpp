#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "models/network/mixing/mixing.hpp"
#include "sim/base/interruption.hpp"

namespace hearsay {
namespace {

/// Sets W[i][j] = weight(i, j) on the active links. The diagonal takes the rest of each row.
template <class Weight>
void fill_rows(Mixing& mixing, Weight weight) {
    mixing.in->for_each_link([&](std::uint32_t link, std::uint32_t i, std::uint32_t j) {
        mixing.weights[link] = weight(i, j);
        mixing.own[i] -= mixing.weights[link];
    });
}

double largest_degree(const Mixing& mixing) {
    std::uint32_t largest = 0;
    for (std::uint32_t node = 0; node < mixing.in->nodes(); ++node)
        largest = std::max(largest, mixing.in->degree(node));
    return largest;
}

double metropolis_weight(const Graph& in, std::uint32_t i, std::uint32_t j) {
    return 1.0 / (1 + std::max(in.degree(i), in.degree(j)));
}

WeightRule metropolis(const Settings& /*settings*/, const Graph& /*graph*/, const Numbers& /*shares*/) {
    return [](Mixing& mixing) { fill_rows(mixing, std::bind_front(metropolis_weight, std::cref(*mixing.in))); };
}

/// The vector π with πᵀW = πᵀ for the Metropolis weights, by power iteration from all ones. It takes about as many
/// steps as the nodes need rounds to agree. If that is too many, the result is approximate, and the analysis says so.
Numbers stationary_vector(const Graph& in) {
    constexpr double kTolerance = 1e-14;
    constexpr std::size_t kMaxWork = 500'000'000;
    Numbers stationary(in.nodes(), 1);
    for (std::size_t work = 0; work < kMaxWork; work += in.nodes() + in.link_count()) {
        check_interruption();
        Numbers next = stationary;
        in.for_each_link([&](std::uint32_t /*link*/, std::uint32_t i, std::uint32_t j) {
            const double flow = stationary[i] * metropolis_weight(in, i, j);
            next[i] -= flow;
            next[j] += flow;
        });
        const auto is_close = [](double a, double b) { return std::abs(a - b) <= kTolerance * b; };
        if (std::ranges::equal(next, stationary, is_close)) break;
        stationary = std::move(next);
    }
    return stationary;
}

/// One-way links have no reverse to balance them. So row i of the Metropolis weights is scaled in proportion to
/// π_i/r_i, which makes r stationary. Where the links change or do not join all nodes, π is taken to be uniform.
void fill_one_way_rows(Mixing& mixing, const Numbers& shares) {
    const Graph& in = *mixing.in;
    const bool is_whole_topology = mixing.links.empty();
    const bool has_stationary_vector = is_whole_topology && components(in).count == 1;
    Numbers scales = has_stationary_vector ? stationary_vector(in) : Numbers(in.nodes(), 1);
    for (std::uint32_t node = 0; node < in.nodes(); ++node) scales[node] /= shares[node];
    const double largest = std::ranges::max(scales);
    fill_rows(mixing,
              [&](std::uint32_t i, std::uint32_t j) { return scales[i] / largest * metropolis_weight(in, i, j); });
}

// r_i W_ij = r_j W_ji, so the shares r are stationary.
WeightRule metropolis_hastings(const Settings& /*settings*/, const Graph& /*graph*/, const Numbers& shares) {
    return [&shares](Mixing& mixing) {
        const Graph& in = *mixing.in;
        if (in.directed()) return fill_one_way_rows(mixing, shares);
        fill_rows(mixing, [&](std::uint32_t i, std::uint32_t j) {
            return std::min(1.0 / (1 + in.degree(i)), shares[j] / shares[i] / (1 + in.degree(j)));
        });
    };
}

WeightRule laplacian(const Settings& settings, const Graph& /*graph*/, const Numbers& /*shares*/) {
    return [slack = settings["slack"].number()](Mixing& mixing) {
        const double divisor = largest_degree(mixing) + slack;
        fill_rows(mixing, [&](std::uint32_t /*i*/, std::uint32_t /*j*/) { return 1 / divisor; });
    };
}

// A = I − L/(dmax + slack);  W = I + strength · min_i(r_i / (1 − A_ii)) · diag(1/r) (A − I). The slack cancels.
WeightRule share_laplacian(const Settings& settings, const Graph& /*graph*/, const Numbers& shares) {
    return [&shares, strength = settings["strength"].number()](Mixing& mixing) {
        double min_ratio = INFINITY;
        for (std::uint32_t node = 0; node < shares.size(); ++node) {
            if (mixing.in->degree(node) > 0) min_ratio = std::min(min_ratio, shares[node] / mixing.in->degree(node));
        }
        fill_rows(mixing, [&](std::uint32_t i, std::uint32_t /*j*/) { return strength * min_ratio / shares[i]; });
    };
}

WeightRule share_pairwise(const Settings& /*settings*/, const Graph& /*graph*/, const Numbers& shares) {
    return [&shares](Mixing& mixing) {
        const double degree = largest_degree(mixing);
        fill_rows(mixing,
                  [&](std::uint32_t i, std::uint32_t j) { return shares[j] / ((shares[i] + shares[j]) * degree); });
    };
}

WeightRule uniform_weights(const Settings& /*settings*/, const Graph& /*graph*/, const Numbers& /*shares*/) {
    return [](Mixing& mixing) {
        fill_rows(mixing, [&](std::uint32_t i, std::uint32_t /*j*/) { return 1.0 / (1 + mixing.in->degree(i)); });
    };
}

WeightRule given_matrix(const Settings& settings, const Graph& graph, const Numbers& /*shares*/) {
    const Settings key = settings["rows"];
    const Matrix rows = key.matrix();
    const std::uint32_t n = graph.nodes();
    if (rows.size() != n || rows[0].size() != n)
        key.fail(fmt::format("must be {0} by {0}: a row and a column for each node", n));
    Numbers row_sums(n);
    Numbers column_sums(n);
    for (std::uint32_t i = 0; i < n; ++i) {
        for (std::uint32_t j = 0; j < n; ++j) {
            if (i != j && rows[i][j] != 0 && !graph.link(j, i)) {
                key.fail(fmt::format(
                    "entry [{0}][{1}] is not 0, but the topology has no link {1} → {0}: change one of them", i, j));
            }
            row_sums[i] += rows[i][j];
            column_sums[j] += rows[i][j];
        }
    }
    const auto is_one = [](double sum) { return std::abs(sum - 1) < 1e-6; };
    const bool by_rows = std::ranges::all_of(row_sums, is_one);
    if (!by_rows && !std::ranges::all_of(column_sums, is_one))
        key.fail("neither the rows nor the columns sum to 1: normalise them");
    // The weight of a link that is down stays with the node whose sum it completes.
    return [rows, by_rows, &graph](Mixing& mixing) {
        fill_rows(mixing, [&](std::uint32_t i, std::uint32_t j) { return rows[i][j]; });
        for (std::size_t node = 0; node < rows.size(); ++node) mixing.own[node] = rows[node][node];
        graph.for_each_link([&](std::uint32_t /*link*/, std::uint32_t j, std::uint32_t i) {
            if (!mixing.out->link(j, i)) mixing.own[by_rows ? i : j] += rows[i][j];
        });
    };
}

}  // namespace

void fill_push_weights(Mixing& mixing) {
    const auto portion = [&](std::uint32_t sender) { return 1.0 / (1 + mixing.out->degree(sender)); };
    fill_rows(mixing, [&](std::uint32_t /*i*/, std::uint32_t j) { return portion(j); });
    for (std::uint32_t node = 0; node < mixing.own.size(); ++node) mixing.own[node] = portion(node);
}

void add_weight_rules(Registry& registry) {
    const Parameter slack{"slack", type::non_negative(), "Constant added to the maximum degree dmax", "1"};
    registry.add(
        kWeights, kDefaultWeights,
        "min(1/(1 + deg i), (rⱼ/rᵢ)/(1 + deg j)), which weights the nodes by their shares r. With equal shares "
        "on an undirected graph it equals metropolis",
        {}, metropolis_hastings);
    registry.add(kWeights, "metropolis", "1 / (1 + max(deg i, deg j)), which ignores the shares", {}, metropolis);
    registry.add(kWeights, "laplacian", "1 / (dmax + slack)", {slack}, laplacian);
    registry.add(kWeights, "share_laplacian",
                 "Laplacian weights rescaled so that the shares r are stationary (thesis 4.3.1)",
                 {{"slack", type::non_negative(), "Has no effect: it cancels in the thesis's formula", "1"},
                  {"strength", type::fraction(), "Maximum total weight that a node gives to its neighbours", "0.95"}},
                 share_laplacian);
    registry.add(kWeights, "share_pairwise", "r_j / ((r_i + r_j) dmax), the thesis's (4.11) and (4.12)", {},
                 share_pairwise);
    registry.add(kWeights, "uniform", "Each receiver averages evenly over itself and its senders; rows sum to 1", {},
                 uniform_weights);
    registry.add(kWeights, "push", "Each sender splits evenly among itself and its receivers; columns sum to 1", {},
                 [](const Settings&, const Graph&, const Numbers&) { return WeightRule(fill_push_weights); });
    registry.add(kWeights, "matrix", "An explicit mixing matrix, whose rows or columns must sum to 1",
                 {{"rows", type::list(type::list(type::non_negative(), 1), 1),
                   "rows[i][j] is receiver i's weight for sender j"}},
                 given_matrix);
}

}  // namespace hearsay
