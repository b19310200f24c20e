#include "models/learning/metrics/growth.hpp"

#include <algorithm>
#include <array>
#include <cmath>

namespace hearsay {
namespace {

/// Whether each point of the second half lies above the last but one, which allows for a mode that alternates. Noise
/// does not do that for long.
bool rises_throughout_second_half(const CurveTable& curves, std::size_t column) {
    constexpr std::size_t kMinPoints = 16;
    if (curves.size() < kMinPoints) return false;
    for (std::size_t row = curves.size() / 2; row < curves.size(); ++row) {
        if (!(curves.at(row, column) > curves.at(row - 2, column))) return false;
    }
    return true;
}

}  // namespace

bool has_loss_grown(double first, double last, double factor) {
    constexpr double kSmallLoss = 1e-6;  // a run may start at the optimum
    return last > factor * std::fmax(std::abs(first), kSmallLoss) && !std::isnan(first);
}

bool has_blown_up(const NamedValues& first, const NamedValues& last) {
    const double scale = std::fmax(std::fmax(first.number("variance"), first.number("loss")), 1);
    return has_loss_grown(first.number("loss"), last.number("loss"), kBlowUp) ||
           last.number("variance") > kBlowUp * scale;
}

// Nodes that start together first spread as t², so in the last quarter of a sound run the spread grows by (4/3)² at
// most, and by less than in the quarter before. The maximum of each quarter is not misled by noise or oscillation.
bool is_flying_apart(const CurveTable& curves, bool is_by_time) {
    const auto moment_of = [&](std::size_t row) { return is_by_time ? curves.seconds(row) : curves.rounds(row); };
    const std::size_t column = curves.column("variance").value();
    const std::size_t last = curves.size() - 1;
    if (!(moment_of(last) > 0)) return false;
    std::array<double, 4> peaks{};
    std::array<double, 4> ends{};  // the moment of each quarter's last point
    for (std::size_t row = 1; row <= last; ++row) {
        const double quarters = std::ceil(4 * moment_of(row) / moment_of(last));
        const auto quarter = static_cast<std::size_t>(std::clamp(quarters, 1.0, 4.0)) - 1;
        peaks[quarter] = std::fmax(peaks[quarter], curves.at(row, column));
        ends[quarter] = moment_of(row);
    }
    if (std::ranges::count(peaks, 0) > 0) return false;
    const double earlier_peak = std::max({curves.at(0, column), peaks[0], peaks[1], peaks[2]});
    const double final = curves.at(last, column);
    const double stretch = ends[3] / ends[2];
    const bool is_sudden = final > 2 * stretch * stretch * earlier_peak;
    const auto rate = [&](std::size_t quarter) {
        return std::log(peaks[quarter] / peaks[quarter - 1]) / (ends[quarter] - ends[quarter - 1]);
    };
    const bool is_steady = peaks[1] > peaks[0] && peaks[2] > 1.3 * peaks[1] && rate(3) > 0.9 * rate(2);
    // The peak of an early transient may still hide the growth from those two tests.
    const auto rate_between = [&](std::size_t from, std::size_t to) {
        return std::log(curves.at(to, column) / curves.at(from, column)) / (moment_of(to) - moment_of(from));
    };
    const std::size_t span = last / 8 * 2;  // even, for a mode that alternates
    // Without such a peak the nodes may still be drifting from a common start, which is linear in time.
    const bool has_early_peak = std::max(curves.at(0, column), peaks[0]) > curves.at(last / 2, column);
    const double least_growth = has_early_peak ? 1.1 : moment_of(last) / moment_of(last - span);
    const bool is_relentless = rises_throughout_second_half(curves, column) &&
                               final > least_growth * curves.at(last - span, column) &&
                               rate_between(last - span, last) > 0.97 * rate_between(last - 2 * span, last - span);
    return is_sudden || (is_steady && final > earlier_peak) || is_relentless;
}

void remark_on_growth(bool is_by_time, Measurements& measured) {
    if (has_loss_grown(measured.rows[0].number("loss"), measured.last.number("loss"), 100)) {
        measured.notes.emplace_back(
            "The loss has grown more than a hundredfold: try a smaller step, or scale the features.");
        measured.cautions.emplace_back("had the loss grow a hundredfold");
    }
    if (is_flying_apart(measured.rows, is_by_time)) {
        measured.notes.emplace_back(
            "The nodes' models are diverging from each other, which the loss at their mean may not show: try a smaller "
            "step.");
        measured.cautions.emplace_back(kFlyingApart);
    }
}

}  // namespace hearsay
