#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>

#include <fmt/format.h>

#include "models/learning/problems/preparation.hpp"

namespace hearsay {
namespace {

/// The classes in order, as text or as numbers.
struct Classes {
    Lines names{};
    Numbers values{};
    std::size_t count = 0;  ///< a declared count may be larger than these lists
    bool are_declared = false;
};

Classes listed_classes(const Settings& list) {
    Classes classes{.count = list.items().size(), .are_declared = true};
    for (const Settings& item : list.items()) {
        if (item.is_text()) {
            classes.names.push_back(item.text());
        } else {
            classes.values.push_back(item.number());
        }
    }
    const bool repeats = std::set(classes.names.begin(), classes.names.end()).size() != classes.count &&
                         std::set(classes.values.begin(), classes.values.end()).size() != classes.count;
    if (repeats) list.fail("expected distinct labels, all text or all numbers");
    return classes;
}

/// A count declares the labels 0, 1, ..., or −1 and 1. Any others keep their sorted order.
Classes counted_classes(const Settings& key, Classes seen) {
    Classes classes{.values = Numbers(key.count()), .count = key.count(), .are_declared = true};
    std::iota(classes.values.begin(), classes.values.end(), 0);
    if (classes.count == 2 && !seen.values.empty() && seen.values[0] == -1) classes.values[0] = -1;
    if (seen.names.empty() && std::ranges::includes(classes.values, seen.values)) return classes;
    if (seen.count > classes.count)
        key.fail(fmt::format("the data has {} different labels: raise this number, or correct them", seen.count));
    seen.count = classes.count;
    return seen;
}

template <class Real>
Classes find_classes(const Settings& source, const Data<Real>& data) {
    if (source["classes"].is_list()) return listed_classes(source["classes"]);
    Classes seen{.names = data.train->label_names, .count = data.train->label_names.size()};
    if (seen.names.empty()) {
        std::set<double> distinct(data.train->labels.begin(), data.train->labels.end());
        if (data.test) distinct.insert(data.test->labels.begin(), data.test->labels.end());
        seen.values.assign(distinct.begin(), distinct.end());
        seen.count = distinct.size();
    }
    return source["classes"] ? counted_classes(source["classes"], seen) : seen;
}

void require_fit(const Settings& source, const Classes& classes, Loss loss) {
    constexpr std::size_t kMaxClasses = 10'000;
    const bool are_whole = std::ranges::all_of(classes.values, [](double label) { return label == std::trunc(label); });
    const std::size_t max_classes = loss == Loss::logistic || !are_whole ? 2 : kMaxClasses;
    if (classes.count >= 2 && classes.count <= max_classes) return;
    source.fail(fmt::format(
        "has {} different labels{}, test data included: logistic needs 2, softmax and neural_net 2 to {} integer "
        "labels; least_squares accepts any{}",
        classes.count,
        classes.values.empty() ? "" : fmt::format(", from {} to {}", classes.values.front(), classes.values.back()),
        kMaxClasses, source.type() == "csv" ? ". If they are not in the last column, set label to their column" : ""));
}

template <class Real>
std::vector<Real> classify_rows(const Settings& source, const Dataset<Real>& data, const Classes& classes, Loss loss) {
    std::map<double, std::optional<std::size_t>> class_of;
    for (std::size_t at = 0; at < classes.values.size() && data.label_names.empty(); ++at)
        class_of[classes.values[at]] = at;
    for (const std::optional<std::size_t>& place : match_names(data.label_names, classes.names))
        class_of.emplace(static_cast<double>(class_of.size()), place);
    std::vector<Real> targets;
    for (const double label : data.labels) {
        const std::optional<std::size_t> place = class_of[label];
        if (!place) {
            source.fail(fmt::format(
                R"(the label "{:.40}" is none of the training data's classes: correct it, or list all under "classes")",
                data.label_names.empty() ? fmt::to_string(label) : data.label_names[static_cast<std::size_t>(label)]));
        }
        const auto rank = static_cast<Real>(*place);
        targets.push_back(loss == Loss::logistic ? 2 * rank - 1 : rank);
    }
    return targets;
}

}  // namespace

namespace {

/// PyTorch's losses leave out a position with this label.
constexpr double kIgnoredLabel = -100;
constexpr double kMaxLabel = 1e7;

/// For labels that a model gets as they are: the declared number of classes, or the largest label plus 1.
template <class Real>
std::size_t count_numbered_classes(const Settings& source, const Data<Real>& data, Loss loss) {
    double largest = 0;
    const auto examine = [&](double label) {
        const bool is_ignored = label == kIgnoredLabel && !data.train->label_table.empty();
        const bool is_class = label >= 0 && label == std::trunc(label);
        if (!is_class && !is_ignored && loss != Loss::own)
            source.fail(
                fmt::format("has the label {:g}, and classes are numbered from 0, with -100 for padding: renumber "
                            "them, or give the model its own `loss`, or declare it a regression",
                            label));
        largest = std::max(largest, label);
    };
    for (const Dataset<Real>* rows : {data.train.get(), data.test.get()}) {
        if (rows == nullptr) continue;
        std::ranges::for_each(rows->labels, examine);
        std::ranges::for_each(rows->label_table, examine);
    }
    const Settings declared = source["classes"];
    if (largest >= kMaxLabel)
        source.fail(
            fmt::format("has the label {:g}: number the classes from 0 to at most {:g}", largest, kMaxLabel - 1));
    if (!declared) return std::max<std::size_t>(static_cast<std::size_t>(largest) + 1, 2);
    if (!declared.is_number() || declared.number() <= largest)
        declared.fail(fmt::format("expected a number above the largest label, {:g}", largest));
    return declared.count();
}

}  // namespace

template <class Real>
Targets<Real> read_targets(const Settings& source, const Data<Real>& data, Loss loss) {
    Targets<Real> targets;
    const RowLayout& layout = data.train->layout;
    const bool has_table = !data.train->label_table.empty();
    if (has_table && loss == Loss::logistic)
        source.fail("has several labels in each row, and logistic takes one: give one label for each row");
    const bool has_classes = loss == Loss::cross_entropy || loss == Loss::own;
    if (has_classes && (has_table || !layout.inputs.empty())) {
        // A row of real labels has a probability for each class.
        const bool has_probabilities = has_table && layout.label.type != Field::Type::integer;
        targets.classes = has_probabilities ? layout.label.axes[0] : count_numbered_classes(source, data, loss);
        targets.are_declared = has_probabilities || source["classes"];
        targets.train.assign(data.train->labels.begin(), data.train->labels.end());
        if (data.test) targets.test.assign(data.test->labels.begin(), data.test->labels.end());
    } else if (loss == Loss::squared) {
        if (!data.train->label_names.empty() || (data.test && !data.test->label_names.empty()))
            source.fail("its labels are text, but least_squares needs numbers: choose another label column or problem");
        if (source["classes"]) source["classes"].fail("least_squares has no classes: remove it");
        targets.train.assign(data.train->labels.begin(), data.train->labels.end());
        if (data.test) targets.test.assign(data.test->labels.begin(), data.test->labels.end());
        targets.are_declared = true;
    } else {
        const Classes classes = find_classes(source, data);
        require_fit(source, classes, loss);
        targets.train = classify_rows(source, *data.train, classes, loss);
        if (data.test) targets.test = classify_rows(source, *data.test, classes, loss);
        targets.classes = classes.count;
        targets.are_declared = classes.are_declared || data.is_published;
    }
    targets.train.resize(data.rows);
    return targets;
}

template Targets<float> read_targets(const Settings&, const Data<float>&, Loss);
template Targets<double> read_targets(const Settings&, const Data<double>&, Loss);

}  // namespace hearsay
