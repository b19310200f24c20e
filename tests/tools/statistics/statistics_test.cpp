#include <doctest/doctest.h>

#include "tests/support.hpp"
#include "tools/statistics/interval_text.hpp"
#include "tools/statistics/paired_test.hpp"

namespace hearsay {
namespace {

TEST_CASE("Student's sleep data give the published paired test") {
    const PairedTest test = test_differences(Numbers{1.2, 2.4, 1.3, 1.3, 0, 1, 1.8, 0.8, 4.6, 1.4});
    CHECK(test.mean == doctest::Approx(1.58));
    CHECK(test.low == doctest::Approx(0.7001142));
    CHECK(test.high == doctest::Approx(2.4598858));
    CHECK(100 * test.p == doctest::Approx(0.283289));
}

TEST_CASE("differences that do not vary, or are too few, have a defined test") {
    CHECK(test_differences(Numbers{0, 0, 0}).p == 1);
    CHECK(test_differences(Numbers{2, 2}).p == 0);
    CHECK(std::isnan(test_differences(Numbers{2}).p));
    CHECK(std::isnan(test_differences(Numbers{1e308, -1e308}).p));
}

TEST_CASE("Holm's adjustment is monotone, and skips missing tests") {
    const Numbers adjusted = holm_adjusted(Numbers{0.04, NAN, 0.01, 0.03, 0.9});
    CHECK(adjusted[2] == doctest::Approx(0.04));
    CHECK(adjusted[3] == doctest::Approx(0.09));
    CHECK(adjusted[0] == doctest::Approx(0.09));
    CHECK(adjusted[4] == doctest::Approx(0.9));
    CHECK(std::isnan(adjusted[1]));
}

TEST_CASE("among equal methods, one study in twenty at most has a finding") {
    constexpr int kStudies = 2000;
    Random random = Streams(1, "null")();
    int with_finding = 0;
    for (int study = 0; study < kStudies; ++study) {
        Numbers p_values;
        for (int test = 0; test < 5; ++test)
            p_values.push_back(test_differences(Numbers{random.normal(), random.normal(), random.normal()}).p);
        with_finding += std::ranges::min(holm_adjusted(p_values)) < 0.05 ? 1 : 0;
    }
    CHECK(with_finding > 0.035 * kStudies);
    CHECK(with_finding < 0.065 * kStudies);
}

TEST_CASE("a mean is rounded to the place of its margin's second digit") {
    const auto text = [](double value, double margin, const char* unit = "") {
        return interval_text(value, value - margin, value + margin, unit);
    };
    CHECK(text(0.030049, 0.01125) == "0.030 ± 0.011");
    CHECK(text(2104.4, 34.2) == "2104 ± 34");
    CHECK(text(8432, 1190) == "8400 ± 1200");
    CHECK(text(1.23456, 0.0996) == "1.23 ± 0.10");
    CHECK(text(-0.0001, 0.12) == "0 ± 0.12");
    CHECK(text(1.2345e-7, 4.56e-8) == "1.23e-07 ± 4.6e-08");
    CHECK(text(-2.347e-4, 8.7e-6) == "-0.0002347 ± 0.0000087");
    CHECK(text(1747000, 190000, "bit") == "1.75 ± 0.19 Mbit");
    CHECK(text(1.23456, 0) == "1.235");
    CHECK(interval_text(174.7, 0, 364.2) == "170 [0, 360]");
}

TEST_CASE("a run that an earlier release stored as ok enters no mean if it blew up") {
    RunResult run{"run", {}, {"ok", "", 0, "", ""}};
    CHECK(run.has_finished());
    run.cautions = {"blew up"};
    CHECK(!run.has_finished());
    CHECK(run.failure() == "blew up");
}

TEST_CASE("an interval is cut off at 0 only for a built-in metric without negative values") {
    Average average;
    for (const double value : {1.0, 9.0}) average.add(value);
    CHECK(average.interval("loss").first == 0);
    CHECK(average.interval("my_metric").first < 0);
    average.add(-1);
    CHECK(average.interval("loss").first < -1);
}

}  // namespace
}  // namespace hearsay
