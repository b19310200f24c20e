#include "models/learning/problems/batch_sampler.hpp"
#include "tests/support.hpp"

namespace hearsay {
namespace {

TEST_CASE("forecasts learn a repeating order of gradients, and change no batch") {
    Shards shards(5, std::vector<std::uint32_t>(1000));
    for (std::uint32_t node = 0; node < 5; ++node) std::iota(shards[node].begin(), shards[node].end(), 1000 * node);
    const BatchSampler sampler(shards, 7, 1);
    BatchScratch scratch;
    const auto is_foreseen = [&](const GradientQuery& query) {
        const bool has_forecast = scratch.has_forecast_for(query);
        const std::span<const std::uint32_t> rows = sampler.choose(query, scratch);
        sampler.forecast_after(query, scratch);
        BatchScratch fresh;
        CHECK(std::ranges::equal(rows, sampler.choose(query, fresh)));
        return has_forecast;
    };
    for (std::uint32_t round = 1; round < 6; ++round) {
        for (const std::uint32_t node : {3, 0, 4, 1, 2}) {
            for (std::uint32_t draw = 0; draw < 3; ++draw) CHECK((is_foreseen({node, round, draw}) || round < 3));
        }
    }
    Random random = Streams(1, "order")();
    for (int step = 0; step < 300; ++step) is_foreseen({random.below(5), 1 + random.below(3), random.below(2)});
}

}  // namespace

}  // namespace hearsay
