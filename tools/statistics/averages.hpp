#pragma once

#include <cmath>
#include <map>
#include <string>

#include <algorithm>
#include "tools/results/run_result.hpp"

namespace hearsay {

/// The one-sided lower confidence limit of a probability, at significance level `risk` (Clopper and Pearson, 1934).
double clopper_pearson_lower(std::size_t successes, std::size_t trials, double risk);

/// The mean of one number over repeats (Welford, 1962).
struct Average {
    void add(double value);
    /// The standard error of the mean. It needs two values.
    [[nodiscard]] double standard_error() const;
    /// Half the width of Student's 95% interval. It needs two values.
    [[nodiscard]] double margin() const;
    /// The 95% confidence interval of `value`. It is Student's, cut off at 0 for a positive quantity, and at 1 for a
    /// fraction. It is exact for the probability of an event, and has zero width for one run or a privacy guarantee.
    [[nodiscard]] std::pair<double, double> interval(std::string_view name) const;
    /// The mean, or the maximum if the metric `name` is a privacy guarantee.
    [[nodiscard]] double value(std::string_view name) const;

    double mean = 0;
    double squares = 0;
    double minimum = INFINITY;
    double maximum = -INFINITY;
    std::size_t count = 0;
};

/// Averages by name.
class Averages {
public:
    void add(const std::string& name, double value) { by_name_[name].add(value); }
    /// An empty average if the name is unknown.
    [[nodiscard]] Average operator[](const std::string& name) const;

private:
    std::map<std::string, Average> by_name_;
};

/// Numbers by name and then by repeat, which is what pairing needs.
class ValuesByRepeat {
public:
    void set(const std::string& name, std::size_t repeat, double value) {
        Numbers& values = by_name_[name];
        values.resize(std::max(values.size(), repeat + 1), NAN);
        values[repeat] = value;
    }
    /// NaN if there is none.
    [[nodiscard]] double at(const std::string& name, std::size_t repeat) const {
        const auto found = by_name_.find(name);
        return found != by_name_.end() && repeat < found->second.size() ? found->second[repeat] : NAN;
    }

private:
    std::map<std::string, Numbers> by_name_;
};

/// Mean curves, for drawing. They keep only rows that every run has, so each of their points is a mean of all runs.
class Curves {
public:
    void add(const RunResult& run);
    /// After the last run: adds m_theta and m_one, if the runs have recorded gradient_norm.
    void add_gradient_means();

    /// By row; empty if the runs lack the metric.
    [[nodiscard]] std::span<const Average> operator[](const std::string& metric) const;
    [[nodiscard]] std::size_t runs() const { return runs_; }
    /// Whether some run continues beyond the last row.
    [[nodiscard]] bool are_cut_short() const { return are_cut_short_; }

private:
    /// Pairs of a row here and the run's row for the same round or time.
    [[nodiscard]] std::vector<std::pair<std::size_t, std::size_t>> common_rows(const CurveTable& rows) const;

    std::map<std::string, std::vector<Average>> by_metric_;
    std::vector<std::pair<double, double>> moments_;  ///< the first run's rounds and seconds
    std::size_t runs_ = 0;
    bool are_cut_short_ = false;
};

}  // namespace hearsay
