#include <cmath>

#include <fmt/format.h>

#include "models/caching/bounds/rates.hpp"
#include "tests/support.hpp"

namespace hearsay {
namespace {

Trial example_2_2() {
    return {
        R"({"network": {"channel": {"type": "fading_broadcast", "ccdf": [[0.9, 0.3, 0.3], [0.7, 0.4, 0.4], [0.5, 0.5, 0.5]]}},
                "problem": {"type": "caching", "files": 3, "file_size": "600B", "placement": {"type": "central", "cache": "1/3"}}, "algorithm": "coded_delivery"})"};
}

/// With ties and zeros, but every user hears something.
Matrix random_ccdf(Random& random, std::size_t users, std::size_t levels, bool is_degraded) {
    Matrix ccdf(users, Numbers(levels));
    for (std::size_t user = 0; user < users; ++user) {
        for (double& chance : ccdf[user]) chance = random.chance(0.5) ? random.below(5) / 4.0 : random.uniform();
        std::ranges::sort(ccdf[user], std::greater());
        ccdf[user][0] = std::max(ccdf[user][0], 0.1);
        for (std::size_t level = 0; level < levels && is_degraded && user > 0; ++level)
            ccdf[user][level] = std::max(ccdf[user][level], ccdf[user - 1][level]);
    }
    random.shuffle(std::span(ccdf));
    return ccdf;
}

std::string random_placement(Random& random, std::size_t users, bool is_symmetric) {
    if (is_symmetric)
        return fmt::format(R"({{"type": "{}", "cache": {}}})", random.chance(0.6) ? "central" : "decentralized",
                           random.below(12) / 12.0);
    std::vector<Matrix> caches(users);
    for (Matrix& cache : caches) {
        const double start = 0.05 + 0.6 * random.uniform();
        cache.push_back({start, start + 0.35 * random.uniform()});
    }
    return fmt::format(R"({{"type": "intervals", "caches": {}}})", caches);
}

TEST_CASE("on random channels the rates are ordered, the theorems are tight, and every file is exact") {
    Random random = Streams(1, "channels")();
    for (int draw = 0; draw < 90; ++draw) {
        const std::size_t users = 2 + random.below(3);
        const bool is_degraded = draw % 3 == 0;
        const bool is_symmetric = draw % 3 != 1;
        const Trial trial = example_2_2().with(
            {fmt::format("network.channel.ccdf={}", random_ccdf(random, users, 1 + random.below(4), is_degraded)),
             "problem.files=4", "problem.placement=" + random_placement(random, users, is_symmetric),
             fmt::format("algorithm.symbol_size={}B", 1 + random.below(7))});
        INFO(trial.sets[0], trial.sets[2]);
        const auto rate = [&](const char* allocation) {
            const Result result = simulate(trial.with({fmt::format("algorithm.allocation={}", allocation)}));
            CHECK(result["decoded"] == static_cast<double>(users));
            return result.analysis.number("achievable_rate");
        };
        const double bound = theory(trial).number("upper_bound");
        const double plain = rate("lp");
        const double regrouped = rate("regroup");
        constexpr double kSlack = 1 + 1e-7;
        CHECK(rate("worst_user") <= plain * kSlack);
        CHECK(std::max(plain, rate("unicast")) <= regrouped * kSlack);
        const double joint = rate("joint");
        CHECK(regrouped <= joint * kSlack);
        CHECK(joint <= bound * kSlack);
        if (is_degraded) CHECK(rate("degraded") == near(bound, 1e-7));
        if (users == 2 && is_symmetric) CHECK(rate("two_user") == near(bound, 1e-7));
        if (is_degraded || (users == 2 && is_symmetric)) CHECK(plain == near(bound, 1e-7));
    }
}

TEST_CASE("the pruned search finds the least bound over all orders") {
    Random random = Streams(1, "orders")();
    for (int draw = 0; draw < 100; ++draw) {
        const Matrix ccdf = random_ccdf(random, 3 + random.below(3), 2 + random.below(5), false);
        InputStore store;
        Inputs inputs(store);
        const Placement placement = settings_of("placement", random_placement(random, ccdf.size(), true))
                                        .make(kPlacement, PlacementContext{ccdf.size(), 1, inputs});
        const auto [order, is_complete] = search_orders(ccdf, placement);
        CHECK(is_complete);
        CHECK(order_bound(ccdf, placement, order) == near(upper_bound(ccdf, placement).rate, 1e-7));
    }
}

TEST_CASE("the channels agree with their formulas") {
    const auto unicast = [](const char* channel) {
        return theory(example_2_2().with({fmt::format("network.channel={}", channel), "problem.placement.cache=0"}))
            .number("unicast_rate");
    };
    CHECK(unicast(R"({"type": "erasure_broadcast", "erasure": [0.5, 0.75]})") == near(1.0 / 6));
    CHECK(unicast(R"({"type": "fading_broadcast", "pmf": [[0.1, 0.6, 0.3]]})") == near(1.2));
    CHECK(unicast(R"({"type": "rayleigh_broadcast", "snr_db": [10], "levels": 2})") ==
          near(std::exp(-0.1) + std::exp(-0.3)));

    const Result result = simulate(example_2_2().with({"network.channel.coherence=5", "network.channel.duration=2ms"}));
    CHECK(result["seconds"] == near(0.002 * result["channel_uses"]));
    CHECK(std::ranges::max(result.numbers("finish_uses")) == result["channel_uses"]);
    std::map<std::pair<NodeId, std::uint32_t>, std::uint32_t> heard;
    for (const EventRecord& event : result.events) {
        if (carries_message(event.kind) && event.round > 0)
            CHECK(heard.try_emplace({event.node, (event.round - 1) / 5}, event.detail).first->second == event.detail);
    }
}

TEST_CASE("users' own files of unequal length arrive whole, under repeated demands too") {
    Trial trial = example_2_2().with({R"(problem.files=["memory:a", "memory:b", "memory:c"])", "problem.file_size=null",
                                      "record.files=true", "algorithm.symbol_size=4B"});
    trial.files = {{"memory:a", std::string(1001, 'a') + std::string(3, '\0')}, {"memory:b", "b"}, {"memory:c", ""}};
    CHECK(simulate(trial).measured.files == std::vector<std::optional<std::string>>{trial.files["memory:a"], "b", ""});
    const Result repeated = simulate(trial.with({"problem.demands=[0, 1, 0]"}));
    CHECK(repeated.measured.files[2] == trial.files["memory:a"]);
    CHECK(repeated.analysis.number("bound_applies") == 0);
}

Trial erasures(const Numbers& chances, const Lines& sets) {
    return example_2_2()
        .with({fmt::format(R"(network.channel={{"type": "erasure_broadcast", "erasure": {}}})", chances),
               fmt::format("problem.files={}", chances.size())})
        .with(sets);
}

TEST_CASE("joint coding keeps its rate when a user lacks only a sliver of a stream") {
    const Result result =
        simulate(erasures({0.99, 0}, {R"(problem.placement={"type": "intervals", "caches": [[[0, 0.98]], []]})",
                                      "algorithm.allocation=joint", "problem.file_size=200kB"}));
    // The weak user takes 2 uses for a symbol of its file. The strong one gets 0.98 meanwhile, and then the rest.
    CHECK(result.analysis.number("achievable_rate") == near(1 / 2.02, 1e-7));
    CHECK(result["efficiency"] > 0.96);
    CHECK(result["decoded"] == 2);
}

TEST_CASE("the rate of worst_user is that of its shares, where the weakest user needs nothing") {
    const Result result =
        simulate(erasures({0.8, 0.2}, {R"(problem.placement={"type": "decentralized", "cache": [1, 0]})",
                                       "algorithm.allocation=worst_user"}));
    CHECK(result.analysis.number("achievable_rate") == near(0.8));
    CHECK(result["efficiency"] == near(1, 0.08));
}

TEST_CASE("users with one demand share their stream") {
    for (const char* allocation : {"lp", "regroup", "degraded", "unicast"}) {
        for (const double cache : {0.0, 1.0 / 12}) {
            const Result result = simulate(
                erasures(Numbers(12, 0.2), {fmt::format("problem.demands={}", Numbers(12, 3)), "problem.file_size=12kB",
                                            fmt::format("problem.placement.cache={}", cache),
                                            fmt::format("algorithm.allocation={}", allocation)}));
            CHECK(result.analysis.number("achievable_rate") == near(0.8 / (1 - cache), 1e-7));
            CHECK(result["efficiency"] == near(0.985, 0.025));
            CHECK(result["decoded"] == 12);
            CHECK_FALSE(has(notes_of(result.analysis), "Theorem"));
        }
    }
}

TEST_CASE("with short files no allocation loses to unicast") {
    Random random = Streams(1, "short files")();
    for (int draw = 0; draw < 12; ++draw) {
        const std::size_t users = 3 + random.below(3);
        const Trial trial = example_2_2().with(
            {fmt::format("network.channel.ccdf={}", random_ccdf(random, users, 1 + random.below(3), false)),
             "problem.files=5", "problem.placement=" + random_placement(random, users, draw % 3 > 0),
             fmt::format("problem.file_size={}B", 30 << (2 * random.below(3)))});
        const auto mean_uses = [&](const char* allocation) {
            double uses = 0;
            for (int seed = 0; seed < 8; ++seed)
                uses += simulate(trial.with({fmt::format("seed={}", seed),
                                             fmt::format("algorithm.allocation={}", allocation)}))["channel_uses"] /
                        8;
            return uses;
        };
        INFO(fmt::format("{}", trial.sets));
        const double unicast = mean_uses("unicast");
        for (const char* allocation : {"lp", "regroup", "joint"}) CHECK(mean_uses(allocation) <= 1.08 * unicast);
    }
}

TEST_CASE("packets of one byte are merged, and keep most of their gain") {
    const Result result = simulate(erasures(Numbers(10, 0), {"problem.placement.cache=0.5", "problem.file_size=252B"}));
    CHECK(result["channel_uses"] <= 210 + 12);
}

TEST_CASE("weak users with caches do not raise the bound above that of the strong ones alone") {
    Numbers chances(20, 0.2);
    std::vector<Matrix> caches(20);
    for (std::size_t weak = 0; weak < 4; ++weak) {
        chances[5 * weak] = 0.8;
        caches[5 * weak] = {{0, 0.9}};
    }
    const NamedValues analysis =
        theory(erasures(chances, {fmt::format(R"(problem.placement={{"type": "intervals", "caches": {}}})", caches)}));
    CHECK(analysis.number("upper_bound") <= 0.8 / 16);
    CHECK(analysis.number("upper_bound") >= analysis.number("achievable_rate"));
}

TEST_CASE("explicit shares are used as given") {
    const Trial trial = example_2_2().with(
        {"network.channel.ccdf=[[1], [0.5]]", "problem.placement.cache=0",
         R"(algorithm.allocation=[{"users": [0], "shares": [0.25]}, {"users": [1], "shares": [0.5]}])",
         "problem.file_size=20kB"});
    const Result result = simulate(trial);
    CHECK(result.analysis.number("achievable_rate") == 0.25);
    CHECK(result.numbers("finish_uses")[0] == near(80'000, 0.002));
    CHECK(has(refusal(trial.with({"algorithm.allocation.0.shares=[0.6]"})), "add up to more than 1"));
}

TEST_CASE("the edges of caching") {
    const Result full = simulate(example_2_2().with({"problem.placement.cache=1"}));
    CHECK(full["decoded"] == 3);
    CHECK(full.of_kind(events::kChannelUse).empty());

    for (const char* allocation : {"lp", "regroup", "unicast", "worst_user"}) {
        const Result deaf = simulate(example_2_2().with(
            {"network.channel.ccdf.1=[0, 0, 0]", fmt::format("algorithm.allocation={}", allocation)}));
        CHECK(deaf.outcome.status == Status::stalled);
        CHECK(has(deaf.outcome.reason, "user 1 waits"));
        CHECK(deaf["decoded"] == 2);
    }
    const Result cut = simulate(example_2_2().with({"stop.channel_uses=100"}));
    CHECK((cut.outcome.status == Status::ok && cut["channel_uses"] == 100 && cut["failed"] == 1));

    CHECK(has(refusal(example_2_2().with({"network.channel.ccdf.1=[0.2, 0.4, 0.1]"})), "network.channel.ccdf[1]"));
    CHECK(has(refusal(example_2_2().with({"problem.demands=[0, 1, 3]"})), "there is no file 3"));
    CHECK(has(refusal(example_2_2().with({"algorithm.allocation=degraded"})), "not degraded"));

    const Trial huge = example_2_2().with(
        {fmt::format("network.channel.ccdf={}", Matrix(40, {0.5})), "problem.files=40", "problem.placement.cache=0.5"});
    CHECK(has(refusal(huge), "2.76e+12 parts"));
    CHECK(theory(huge).number("upper_bound") == near(0.5 * 21 / 20));
}

}  // namespace

}  // namespace hearsay
