#include "models/learning/problems/preparation.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "sim/config/units.hpp"

namespace hearsay {
namespace {

bool asks_standardising(const Settings& source) { return source["standardize"] && source["standardize"].flag(); }

/// Maps the training set's columns to features.
template <class Real>
class FeatureMap {
public:
    FeatureMap(const Settings& source, const Dataset<Real>& train) : source_(source), train_(train) {
        for (std::size_t column = 0; column < train.features(); ++column) {
            firsts_.push_back(width_);
            width_ += train.categories.contains(column) ? train.categories.at(column).size() : 1;
        }
    }

    /// Dense rows with a feature for each category. A category that the training rows lack is all zeros.
    [[nodiscard]] Dataset<Real> widen(const Dataset<Real>& given) const {
        source_.require_memory(2.0 * sizeof(Real) * static_cast<double>(given.rows()) * static_cast<double>(width_),
                               "this data, with a number for every feature and category,");
        Dataset<Real> wide{train_.categories.empty() ? train_.shape : ImageShape{1, 1, width_}};
        wide.labels = given.labels;
        wide.owners = given.owners;
        wide.owner_names = given.owner_names;
        wide.label_names = given.label_names;
        wide.remarks = given.remarks;
        wide.layout.label = given.layout.label;
        wide.label_table = given.label_table;
        wide.values.resize(given.rows() * width_);
        std::map<std::size_t, std::vector<std::optional<std::size_t>>> places;
        for (const auto& [column, names] : given.categories)
            places[column] = match_names(names, train_.categories.at(column));

        for (const auto& [column, matches] : places) {
            const auto unknown = std::ranges::find(matches, std::optional<std::size_t>());
            if (unknown == matches.end()) continue;
            wide.remarks.push_back(fmt::format(
                "\"{:.40}\" does not occur as a category in the training rows, and is encoded as no category",
                given.categories.at(column)[unknown - matches.begin()]));
        }

        std::vector<Real> cells(train_.features());
        for (std::uint32_t row = 0; row < given.rows(); ++row) {
            load_row(given, row, train_.first_column, std::span(cells));
            for (std::size_t column = 0; column < cells.size(); ++column) {
                Real* first = &wide.values[row * width_ + firsts_[column]];
                if (!places.contains(column)) {
                    *first = cells[column];
                } else if (std::isnan(cells[column])) {
                    std::fill_n(first, train_.categories.at(column).size(), cells[column]);
                } else if (const auto place = places[column][static_cast<std::size_t>(cells[column])]) {
                    first[*place] = 1;
                }
            }
        }
        return wide;
    }

    /// Computes each feature's mean and standard deviation, with missing values set to the mean.
    void fit(const Dataset<Real>& wide, std::size_t rows) {
        const std::span values(wide.values.data(), rows * width_);
        means_.assign(width_, 0);
        deviations_.assign(width_, 0);
        Numbers counts(width_);
        for (std::size_t at = 0; at < values.size(); ++at) {
            if (std::isnan(values[at])) continue;
            const std::size_t feature = at % width_;
            const double offset = values[at] - means_[feature];
            means_[feature] += offset / ++counts[feature];
            deviations_[feature] += offset * (values[at] - means_[feature]);
        }
        if (std::ranges::count(counts, 0) > 0) source_.fail("a column has no value at all: list it under \"ignore\"");
        for (double& deviation : deviations_)
            deviation = deviation > 0 ? std::sqrt(deviation / static_cast<double>(rows)) : 1;
    }

    void apply(Dataset<Real>& wide) const {
        const bool standardises = asks_standardising(source_);
        for (std::size_t at = 0; at < wide.values.size(); ++at) {
            const std::size_t feature = at % width_;
            const double value = std::isnan(wide.values[at]) ? means_[feature] : wide.values[at];
            wide.values[at] =
                static_cast<Real>(standardises ? (value - means_[feature]) / deviations_[feature] : value);
        }
    }

private:
    Settings source_;
    const Dataset<Real>& train_;
    std::vector<std::size_t> firsts_;
    std::size_t width_ = 0;
    Numbers means_;
    Numbers deviations_;
};

template <class Real>
void require_same_columns(const Settings& key, const Dataset<Real>& train, const Dataset<Real>& test) {
    if (!test.is_sparse() && test.features() != train.features()) {
        key.fail(fmt::format("has {} features but the training data has {}: use the same features in both",
                             test.features(), train.features()));
    }
    if (test.layout.inputs != train.layout.inputs || test.layout.label.axes != train.layout.label.axes)
        key.fail("its inputs or labels differ in shape or type from the training data's: use the same format for both");
    if (!train.feature_names.empty() && !test.feature_names.empty() && test.feature_names != train.feature_names) {
        const auto [own, other] = std::ranges::mismatch(train.feature_names, test.feature_names);
        key.fail(fmt::format(
            R"(has the column "{:.40}" where the training data has "{:.40}": give both the same columns, in one order)",
            *other, *own));
    }
    const auto column_of = [](const auto& entry) { return entry.first; };
    if (!std::ranges::equal(train.categories, test.categories, {}, column_of, column_of))
        key.fail(
            "its categorical columns differ from the training data's: list the same columns under \"categorical\"");
}

/// Bytes are divided by 255, and other numbers are not.
template <class Real>
void require_same_scale(const Settings& key, const Dataset<Real>& train, const Dataset<Real>& test) {
    if (train.pixels.empty() == test.pixels.empty()) return;
    const std::vector<Real>& numbers = train.pixels.empty() ? train.values : test.values;
    const auto outlier = std::ranges::find_if(numbers, [](Real value) { return value < 0 || value > 1; });
    if (outlier == numbers.end()) return;
    key.fail(fmt::format(
        "the {} images are bytes, which are divided by 255, but the {} images have numbers on another scale, such as "
        "{:g}: save both as uint8, or both as floats",
        train.pixels.empty() ? "test" : "training", train.pixels.empty() ? "training" : "test", *outlier));
}

template <class Real>
Data<Real> with_test_data(const Settings& problem, RunContext& context) {
    Data<Real> data = problem["data"].make(kData<Real>, context);
    data.test_rows = data.test ? data.test->rows() : 0;
    if (const Settings key = problem["test_data"]; key && !problem["validation"]) {
        const Data<Real> test = key.make(kData<Real>, context);
        data.test = test.test ? test.test : test.train;
        data.test_rows = test.test ? test.test->rows() : test.rows;
        data.test_file = test.file;
        if (asks_standardising(key) && !asks_standardising(problem["data"]))
            key["standardize"].fail("test rows are scaled as the training rows are: set it under problem.data");
    }
    if (!data.test) return data;
    const Settings key = problem[problem["test_data"] ? "test_data" : "data"];
    require_same_columns(key, *data.train, *data.test);
    require_same_scale(key, *data.train, *data.test);
    return data;
}

}  // namespace

std::vector<std::optional<std::size_t>> match_names(const Lines& names, const Lines& known) {
    std::map<std::string, std::optional<std::size_t>> exact;
    std::map<std::string, std::optional<std::size_t>> in_any_case;
    for (std::size_t at = 0; at < known.size(); ++at) {
        exact[known[at]] = at;
        const auto [entry, is_new] = in_any_case.emplace(lower_case(known[at]), at);
        if (!is_new) entry->second.reset();
    }
    std::vector<std::optional<std::size_t>> places;
    for (const std::string& name : names) places.push_back(exact[name] ? exact[name] : in_any_case[lower_case(name)]);
    return places;
}

template <class Real>
Data<Real> load_data(const Settings& problem, RunContext& context) {
    const Settings source = problem["data"];
    Data<Real> data = with_test_data<Real>(problem, context);
    if (!data.train->categories.empty()) data.inferred.emplace_back("categories");
    const bool has_gaps = data.train->has_gaps || (data.test && data.test->has_gaps);
    if (has_gaps || asks_standardising(source)) data.inferred.emplace_back("means of the features");
    if (source["missing"]) data.inferred.emplace_back("missing cells");

    if (has_gaps || asks_standardising(source) || !data.train->categories.empty()) {
        const std::string name =
            fmt::format("prepared {} {} {} {}", sizeof(Real), source.dump(),
                        data.test ? problem["test_data"].dump() : "", problem["partition"]["column"].dump());
        data = *context.inputs.shared<Data<Real>>(name, [&] {
            FeatureMap<Real> map(source, *data.train);
            Data<Real> prepared = data;
            const auto train = std::make_shared<Dataset<Real>>(map.widen(*data.train));
            map.fit(*train, data.rows);
            map.apply(*train);
            prepared.train = train;
            if (!data.test) return prepared;
            const auto test = std::make_shared<Dataset<Real>>(map.widen(*data.test));
            map.apply(*test);
            prepared.test = test;
            return prepared;
        });
    }
    if (const Settings declared = source["features"];
        declared.is_number() && declared.count() != data.train->features())
        declared.fail(
            fmt::format("the data has {} features: correct this number, or the file", data.train->features()));
    return data;
}

template Data<float> load_data(const Settings&, RunContext&);
template Data<double> load_data(const Settings&, RunContext&);

}  // namespace hearsay
