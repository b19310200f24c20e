#include "tools/statistics/averages.hpp"

#include <algorithm>

#include <boost/math/distributions/students_t.hpp>
#include <boost/math/special_functions/beta.hpp>

#include <utility>
#include "tools/scenario/catalog.hpp"

namespace hearsay {
namespace {

constexpr double kTail = 0.025;

/// Thins a long curve. Keeps its start, which a log axis spreads out, then evenly spaced rows, and its end.
std::vector<std::pair<double, double>> moments_to_draw(const CurveTable& rows) {
    constexpr std::size_t kEvenRows = 4000;
    constexpr std::size_t kFirstRows = 100;
    const std::size_t stride = rows.size() / kEvenRows + 1;
    std::vector<std::pair<double, double>> moments;
    for (std::size_t row = 0; row < rows.size(); ++row) {
        if (row < kFirstRows || row % stride == 0 || row + 1 == rows.size())
            moments.emplace_back(rows.rounds(row), rows.seconds(row));
    }
    return moments;
}

}  // namespace

void Average::add(double value) {
    const double offset = value - mean;
    mean += offset / static_cast<double>(++count);
    squares += offset * (value - mean);
    minimum = std::min(minimum, value);
    maximum = std::max(maximum, value);
}

double Average::standard_error() const {
    const auto runs = static_cast<double>(count);
    return std::sqrt(squares / (runs - 1) / runs);
}

double Average::margin() const {
    // A plot asks at every point of a curve, and the quantile is slow.
    thread_local std::pair<std::size_t, double> quantile;
    if (quantile.first != count)
        quantile = {count, boost::math::quantile(boost::math::students_t(static_cast<double>(count - 1)), 1 - kTail)};
    return quantile.second * standard_error();
}

double clopper_pearson_lower(std::size_t successes, std::size_t trials, double risk) {
    if (successes == 0) return 0;
    return boost::math::ibeta_inv(static_cast<double>(successes), static_cast<double>(trials - successes + 1), risk);
}

std::pair<double, double> Average::interval(std::string_view name) const {
    const MetricTraits traits = traits_of(name);
    if (count < 2 || traits.is_guarantee || !std::isfinite(squares)) return {value(name), value(name)};
    const auto runs = static_cast<double>(count);
    if (traits.is_event) {
        const auto events = static_cast<std::size_t>(std::lround(mean * runs));
        return {clopper_pearson_lower(events, count, kTail), 1 - clopper_pearson_lower(count - events, count, kTail)};
    }
    const double low = minimum >= 0 && !traits.may_be_negative ? std::max(mean - margin(), 0.0) : mean - margin();
    const double high = traits.is_share ? std::min(mean + margin(), 1.0) : mean + margin();
    return {low, high};
}

double Average::value(std::string_view name) const {
    if (count == 0) return NAN;
    return traits_of(name).is_guarantee ? maximum : mean;
}

Average Averages::operator[](const std::string& name) const {
    const auto found = by_name_.find(name);
    return found != by_name_.end() ? found->second : Average();
}

std::vector<std::pair<std::size_t, std::size_t>> Curves::common_rows(const CurveTable& rows) const {
    std::vector<std::pair<std::size_t, std::size_t>> common;
    for (std::size_t own = 0, other = 0; own < moments_.size() && other < rows.size();) {
        const std::pair moment(rows.rounds(other), rows.seconds(other));
        const bool is_same_time = moment.second == moments_[own].second && moment.second > 0;
        if (moment.first == moments_[own].first || is_same_time) {
            common.emplace_back(own++, other++);
        } else {
            ++(moments_[own] < moment ? own : other);
        }
    }
    return common;
}

void Curves::add(const RunResult& run) {
    const CurveTable& rows = run.curves;
    if (runs_++ == 0) moments_ = moments_to_draw(rows);
    const auto common = common_rows(rows);
    are_cut_short_ |= common.empty() || common.back() != std::pair(moments_.size() - 1, rows.size() - 1);

    const auto keep_common = [&](auto& by_row) {
        for (std::size_t at = 0; at < common.size(); ++at) by_row[at] = by_row[common[at].first];
        by_row.resize(common.size());
    };
    keep_common(moments_);
    for (auto& [metric, curve] : by_metric_) keep_common(curve);
    for (std::size_t column = 0; column < rows.columns().size(); ++column) {
        std::vector<Average>& curve = by_metric_[rows.columns()[column]];
        curve.resize(common.size());
        for (std::size_t at = 0; at < common.size(); ++at) {
            const double value = rows.at(common[at].second, column);
            if (!std::isnan(value)) curve[at].add(value);
        }
    }
}

// M_θ(T) = [mean over t ≤ T of (E‖∇f(x̄(t))‖²)^θ]^(1/θ). Rounds between two rows get the mean of the two.
void Curves::add_gradient_means() {
    constexpr double kMaxGap = 0.25;  // of the rounds so far; beyond a wider one, the mean would be a guess
    const std::span<const Average> norms = (*this)["gradient_norm"];
    if (norms.empty()) return;
    for (const auto& [name, theta] : {std::pair("m_theta", 0.5), std::pair("m_one", 1.0)}) {
        std::vector<Average> curve(norms.size());
        double sum = 0;
        double previous = 0;
        for (std::size_t row = 0; row < norms.size() && norms[row].count == runs_; ++row) {
            const double mean_square =
                norms[row].mean * norms[row].mean + norms[row].squares / static_cast<double>(runs_);
            const double term = std::pow(mean_square, theta);
            const double skipped = row == 0 ? 0 : moments_[row].first - moments_[row - 1].first - 1;
            if (row > 0 && skipped > kMaxGap * moments_[row - 1].first) break;
            sum += term + skipped * (std::exchange(previous, term) + term) / 2;
            const double value = std::pow(sum / (moments_[row].first - moments_[0].first + 1), 1 / theta);
            curve[row] = {value, 0, value, value, runs_};
        }
        by_metric_[name] = std::move(curve);
    }
}

std::span<const Average> Curves::operator[](const std::string& metric) const {
    const auto found = by_metric_.find(metric);
    return found != by_metric_.end() ? std::span<const Average>(found->second) : std::span<const Average>();
}

}  // namespace hearsay
