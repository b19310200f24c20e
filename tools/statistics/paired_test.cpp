#include "tools/statistics/paired_test.hpp"

#include <algorithm>
#include <boost/math/distributions/binomial.hpp>
#include <boost/math/distributions/students_t.hpp>
#include "tools/statistics/averages.hpp"

namespace hearsay {

PairedTest test_differences(std::span<const double> differences) {
    Average average;
    for (const double difference : differences) average.add(difference);
    PairedTest test{average.count};
    if (average.count > 0) test.mean = average.mean;
    if (average.count < 2 || !std::isfinite(average.squares)) return test;

    test.low = average.mean - average.margin();
    test.high = average.mean + average.margin();
    const double statistic = std::abs(average.mean) / average.standard_error();
    if (std::isfinite(statistic)) {
        test.p = 2 * boost::math::cdf(boost::math::students_t(static_cast<double>(average.count - 1)), -statistic);
    } else {
        test.p = average.mean == 0 ? 1 : 0;
    }
    return test;
}

double sign_test(std::span<const double> differences) {
    const auto positive = static_cast<double>(std::ranges::count_if(differences, [](double x) { return x > 0; }));
    const auto negative = static_cast<double>(std::ranges::count_if(differences, [](double x) { return x < 0; }));
    if (positive == negative) return 1;
    return 2 * boost::math::cdf(boost::math::binomial(positive + negative, 0.5), std::min(positive, negative));
}

Numbers holm_adjusted(std::span<const double> p_values) {
    std::vector<std::size_t> order;
    for (std::size_t at = 0; at < p_values.size(); ++at) {
        if (!std::isnan(p_values[at])) order.push_back(at);
    }
    std::ranges::stable_sort(order, {}, [&](std::size_t at) { return p_values[at]; });

    // The i-th smallest of m is multiplied by m − i + 1, and none may fall below an earlier one.
    Numbers adjusted(p_values.size(), NAN);
    double running_maximum = 0;
    for (std::size_t rank = 0; rank < order.size(); ++rank) {
        running_maximum = std::max(running_maximum, static_cast<double>(order.size() - rank) * p_values[order[rank]]);
        adjusted[order[rank]] = std::min(running_maximum, 1.0);
    }
    return adjusted;
}

}  // namespace hearsay
