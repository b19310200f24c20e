#include "models/network/links/duration.hpp"

namespace hearsay {
namespace {

Distribution uniform_time(const Settings& settings) {
    const Time low = settings["low"].time();
    const double width = (settings["high"].time() - low).seconds();
    if (width < 0) settings["high"].fail("must be at least low");
    return [=](Random& random) { return low + Time::from_seconds(width * random.uniform()); };
}

Distribution exponential_time(const Settings& settings) {
    const double mean = settings["mean"].time().seconds();
    const Time offset = settings["offset"].time();
    return [=](Random& random) { return offset + Time::from_seconds(mean * random.exponential()); };
}

Distribution lognormal_time(const Settings& settings) {
    const double median = settings["median"].time().seconds();
    const double sigma = settings["sigma"].number();
    return [=](Random& random) { return Time::from_seconds(median * portable::exp(sigma * random.normal())); };
}

}  // namespace

Type duration_type() { return type::either({type::time(), type::component("distribution")}, "a duration"); }

Duration read_duration(const Settings& settings) {
    return settings.is_text() ? Duration{settings.time()} : Duration{{}, settings.make(kDistribution)};
}

void add_distributions(Registry& registry) {
    registry.add(kDistribution, "uniform", "Uniform between two times",
                 {{"low", type::time(), "Minimum duration"}, {"high", type::time(), "Maximum duration"}}, uniform_time);
    registry.add(kDistribution, "exponential", "An offset plus an exponential time",
                 {{"mean", type::positive_time(), "Mean of the exponential part"},
                  {"offset", type::time(), "Constant added to each draw", R"("0s")"}},
                 exponential_time);
    registry.add(kDistribution, "lognormal", "Log-normal: median · exp(sigma · N(0, 1))",
                 {{"median", type::positive_time(), "Median duration"},
                  {"sigma", type::between(0, 10), "Standard deviation of the logarithm"}},
                 lognormal_time);
}

}  // namespace hearsay
