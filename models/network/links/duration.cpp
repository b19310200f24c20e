#include "models/network/links/duration.hpp"

namespace hearsay {

Type duration_type() { return type::either({type::time(), type::component("distribution")}, "a duration"); }

Duration read_duration(const Settings& settings) {
    return settings.is_text() ? Duration{settings.time()} : Duration{{}, settings.make(kDistribution)};
}

void add_distributions(Registry& registry) {
    registry.add(kDistribution, "uniform", "Uniform between two times",
                 {{"low", type::time(), "Minimum duration"}, {"high", type::time(), "Maximum duration"}},
                 [](const Settings& settings) -> Distribution {
                     const Time low = settings["low"].time();
                     const double width = (settings["high"].time() - low).seconds();
                     if (width < 0) settings["high"].fail("must be at least low");
                     return [=](Random& random) { return low + Time::from_seconds(width * random.uniform()); };
                 });
    registry.add(kDistribution, "exponential", "An offset plus an exponential time",
                 {{"mean", type::positive_time(), "Mean of the exponential part"},
                  {"offset", type::time(), "Constant added to each draw", R"("0s")"}},
                 [](const Settings& settings) -> Distribution {
                     return [mean = settings["mean"].time().seconds(), offset = settings["offset"].time()](
                                Random& random) { return offset + Time::from_seconds(mean * random.exponential()); };
                 });
    registry.add(kDistribution, "lognormal", "Log-normal: median · exp(sigma · N(0, 1))",
                 {{"median", type::positive_time(), "Median duration"},
                  {"sigma", type::between(0, 10), "Standard deviation of the logarithm"}},
                 [](const Settings& settings) -> Distribution {
                     return [median = settings["median"].time().seconds(),
                             sigma = settings["sigma"].number()](Random& random) {
                         return Time::from_seconds(median * portable::exp(sigma * random.normal()));
                     };
                 });
}

}  // namespace hearsay
