#include "models/network/links/duration.hpp"

namespace hearsay {

Type duration_type() { return type::either({type::time(), type::component("distribution")}, "a duration"); }

Duration read_duration(const Settings& settings) {
    return settings.is_text() ? Duration{settings.time()} : Duration{{}, settings.make(kDistribution)};
}

void add_distributions(Registry& registry) {
    registry.add(kDistribution, "uniform", "Uniform between two times",
                 {{"low", type::time(), "The least"}, {"high", type::time(), "The greatest"}},
                 [](const Settings& settings) -> Distribution {
                     const Time low = settings["low"].time();
                     const double width = (settings["high"].time() - low).seconds();
                     if (width < 0) settings["high"].fail("must be at least low");
                     return [=](Random& random) { return low + Time::from_seconds(width * random.uniform()); };
                 });
    registry.add(kDistribution, "exponential", "An offset plus an exponential time",
                 {{"mean", type::positive_time(), "Of the exponential part"},
                  {"offset", type::time(), "Added to it", R"("0s")"}},
                 [](const Settings& settings) -> Distribution {
                     return [mean = settings["mean"].time().seconds(), offset = settings["offset"].time()](
                                Random& random) { return offset + Time::from_seconds(mean * random.exponential()); };
                 });
    registry.add(kDistribution, "lognormal", "median · exp(sigma · N(0, 1))",
                 {{"median", type::positive_time(), "The median"}, {"sigma", type::between(0, 10), "Of the logarithm"}},
                 [](const Settings& settings) -> Distribution {
                     return [median = settings["median"].time().seconds(),
                             sigma = settings["sigma"].number()](Random& random) {
                         return Time::from_seconds(median * portable::exp(sigma * random.normal()));
                     };
                 });
}

}  // namespace hearsay
