#include <cmath>

#include <fmt/format.h>

#include "models/caching/placement/demands.hpp"
#include "tests/support.hpp"

namespace hearsay {
namespace {

Trial shared_link(std::size_t users, std::size_t files, const Lines& sets = {}) {
    return Trial{R"({"problem": {"type": "caching", "file_size": "600B", "placement": {"type": "central", "cache": 0}},
                     "algorithm": {"type": "xor_delivery", "scheme": "leaders"}})"}
        .with({fmt::format(R"(network={{"channel": {{"type": "shared_link", "users": {}}}}})", users),
               fmt::format("problem.files={}", files)})
        .with(sets);
}

double choose(std::size_t n, std::size_t k) {
    return k > n ? 0 : k == 0 ? 1 : choose(n - 1, k - 1) * static_cast<double>(n) / static_cast<double>(k);
}

/// Yan, Cheng, Tang and Chen's array for 6 users and 4 packets.
constexpr const char* kSmallArray =
    R"([["*", 1, "*", 2, "*", 0], [0, "*", "*", 3, 1, "*"], ["*", 3, 0, "*", 2, "*"], [2, "*", 1, "*", "*", 3]])";

Trial by_array(const Lines& sets = {}) {
    return shared_link(6, 3,
                       {fmt::format(R"(problem.placement={{"type": "array", "rows": {}}})", kSmallArray),
                        "algorithm.scheme=array", "problem.demands=worst_case"})
        .with(sets);
}

TEST_CASE("real bytes give the published loads, for any demands") {
    Random random = Streams(1, "loads")();
    for (int draw = 0; draw < 40; ++draw) {
        const std::size_t users = 2 + random.below(5);
        const std::size_t t = random.below(users + 1);
        Demands demands;
        while (demands.size() < users) demands.push_back(random.below(3));
        const std::size_t distinct = std::set(demands.begin(), demands.end()).size();
        const Trial trial = shared_link(
            users, 3,
            {fmt::format("problem.placement.cache={}/{}", t, users), fmt::format("problem.demands={}", demands)});
        INFO(fmt::format("{}", trial.sets));
        double uncoded = 0;
        for (std::uint32_t file = 0; file < 3; ++file) {
            const auto wanting = static_cast<std::size_t>(std::ranges::count(demands, file));
            uncoded += 1 - (wanting <= t ? choose(users - wanting, t - wanting) / choose(users, t) : 0);
        }
        for (const auto& [scheme, load] :
             {std::pair("uncoded", uncoded),
              {"groups", choose(users, t + 1) / choose(users, t)},
              {"leaders", (choose(users, t + 1) - choose(users - distinct, t + 1)) / choose(users, t)}}) {
            const Result result = simulate(trial.with({fmt::format("algorithm.scheme={}", scheme)}));
            CHECK(result["load"] == near(load));
            CHECK(result.analysis.number("load") == near(load));
            CHECK(result["bits"] == near(8 * 600 * load));
            CHECK(result["decoded"] == static_cast<double>(users));
        }
    }
}

TEST_CASE("with caches of different sizes, real loads approach the formulas") {
    const Trial trial = shared_link(5, 2,
                                    {R"(problem.placement={"type": "decentralized", "cache": [0.5, 0, 0.2, 1, 0.3]})",
                                     "problem.demands=[0, 1, 0, 1, 0]", "problem.file_size=60kB"});
    CHECK(theory(trial.with({"algorithm.scheme=groups"})).number("load") ==
          near(1 + 0.8 + 0.8 * 0.7 + 0.8 * 0.7 * 0.5));
    for (const char* scheme : {"uncoded", "groups", "leaders"}) {
        const Result result = simulate(trial.with({fmt::format("algorithm.scheme={}", scheme)}));
        CHECK(result["load"] == near(result.analysis.number("load"), 0.01));
        CHECK(result["decoded"] == 5);
    }
}

TEST_CASE("the mean load is that of all demand vectors, weighed") {
    const Trial zipf =
        shared_link(4, 3, {"problem.placement.cache=0.3", R"(problem.demands={"type": "zipf", "exponent": 1})"});
    const Numbers chances{6.0 / 11, 3.0 / 11, 2.0 / 11};
    for (const char* placement :
         {R"({"type": "central", "cache": 0.3})", R"({"type": "decentralized", "cache": [0.1, 0.2, 0.6, 0.3]})"}) {
        for (const char* scheme : {"uncoded", "leaders"}) {
            const Trial trial =
                zipf.with({fmt::format("algorithm.scheme={}", scheme), fmt::format("problem.placement={}", placement)});
            double mean = 0;
            for (std::uint32_t code = 0; code < 81; ++code) {
                const Demands demands{code % 3, code / 3 % 3, code / 9 % 3, code / 27};
                double weighted = theory(trial.with({fmt::format("problem.demands={}", demands)})).number("load");
                for (const std::uint32_t file : demands) weighted *= chances[file];
                mean += weighted;
            }
            CHECK(theory(trial).number("mean_load") == near(mean));
        }
    }
}

TEST_CASE("with unequal caches the worst demands are searched for") {
    const Trial halves = shared_link(
        4, 2,
        {R"(problem.placement={"type": "intervals", "caches": [[[0, 0.5]], [[0.5, 1]], [[0, 0.5]], [[0.5, 1]]]})",
         "problem.demands=worst_case", "algorithm.scheme=uncoded"});
    CHECK(simulate(halves)["load"] == 2);
    const Trial unequal =
        halves.with({R"(problem.placement={"type": "decentralized", "cache": [0.1, 0.3, 0.6, 0.8]})"});
    CHECK(theory(unequal).number("load") == near(0.9 + 1 - 0.3 * 0.6 * 0.8));
}

TEST_CASE("formulas answer where the parts are too many") {
    const Trial large = shared_link(300, 1000, {"problem.placement.cache=0.1", "problem.demands=worst_case"});
    CHECK(theory(large).number("load") == near(270.0 / 31));
    CHECK(has(refusal(large), "too large to simulate"));
    const Trial lossy = large.with(
        {fmt::format(R"(network.channel={{"type": "erasure_broadcast", "erasure": {}}})", Numbers(300, 0.2))});
    CHECK(theory(lossy).number("upper_bound") == near(0.8 * 31 / 270, 1e-7));
    CHECK(theory(large.with({"problem.placement.type=decentralized", "problem.files=20"})).number("load") ==
          near(9 * (1 - std::pow(0.9, 20))));
    // Without caches the load is the number of distinct demands.
    const Trial bare = large.with({"problem.placement.cache=0", "problem.demands=uniform"});
    CHECK(theory(bare).number("mean_load") == near(1000 * (1 - std::pow(0.999, 300))));
    const Trial skewed =
        bare.with({R"(problem.demands={"type": "zipf", "exponent": 0.8})", "network.channel.users=80"});
    CHECK(theory(skewed).number("mean_load") ==
          near(theory(skewed.with({"algorithm.scheme=uncoded"})).number("mean_load")));
}

TEST_CASE("an array is checked for all demands, and a fault is named") {
    const Result result = simulate(by_array());
    CHECK(result["load"] == 1);
    CHECK(result.analysis.number("demands_checked") == 729);
    // User 0 now meets packet 3 of user 1's file in XOR 0, and does not hold it. Equal demands hide nothing of that.
    CHECK(has(refusal(by_array({"problem.placement.rows.3.1=0", "problem.demands=[0, 0, 0, 0, 0, 0]"})),
              "cannot decode packet"));
    CHECK(has(refusal(by_array({"problem.placement.rows.1.0=2"})), "user 0 cannot decode packet 1 of file 0"));
    CHECK(has(refusal(by_array({"network.channel.users=5"})), "the row of packet 0 has 6 cells"));
}

TEST_CASE("an array is read as people save it") {
    const auto load_from = [](const std::string& text) {
        Trial trial = shared_link(
            3, 3, {R"(problem.placement={"type": "array", "path": "memory:array"})", "algorithm.scheme=array"});
        trial.files["memory:array"] = text;
        const std::string refused = refusal(trial);
        return refused.empty() ? fmt::format("{:.4}", simulate(trial)["load"]) : refused;
    };
    for (const char* text :
         {"*,0,1\n0,*,2\n1,2,*\n", "* 1 2\r\n\r\n1 * 3\r\n2 3 *", "My array\na;b;c\n*;0;1\n0;*;2\n1;2;*\n",
          ",0,1,2\n0,*,0,1\n1,0,*,2\n2,1,2,*\n", "packet,u0,u1,u2\n0,*,0,1\n1,0,*,2\n2,1,2,*\n",
          "   0  1  2\n0  *  0  1\n1  0  *  2\n2  1  2  *\n", "packet,u0,u1,u2\np0,*,0,1\np1,0,*,2\np2,1,2,*\n"}) {
        INFO(text);
        CHECK(load_from(text) == "1");
    }
    CHECK(has(load_from("0,1,2\n*,0,1\n0,*,2\n1,2,*\n"), "may be a header"));
    CHECK(has(load_from("*,O,l\n0,*,2\n1,2,*\n"), "found \"O\""));
    CHECK(has(load_from("0,*,0,1\n1,0,*,2\n2,1,2,*\n"), "only numbers the rows"));
    CHECK(has(load_from("*,0,1\n0,x,2\n1,2,*\n"), "found \"x\""));
}

TEST_CASE("messages that no peeling opens are solved by elimination") {
    const Trial trial =
        shared_link(1, 2,
                    {R"(problem.placement={"type": "packets", "count": 2, "caches": [[[[0, 0], [0, 1], [1, 1]]]]})",
                     R"(algorithm.scheme={"type": "messages", "list": [[[0, 0], [1, 1]], [[0, 0], [0, 1]]]})"});
    CHECK(simulate(trial)["decoded"] == 1);
    CHECK(has(refusal(trial.with({"algorithm.scheme.list.1=[[0, 1]]"})), "user 0 cannot decode packet 0 of file 0"));
    CHECK(has(refusal(trial.with({"algorithm.scheme.list.1=[[0, 2]]"})), "a packet from 0 to 1"));
    CHECK(has(refusal(trial.with({"problem.demands=uniform"})), "applies to one demand vector only"));
}

TEST_CASE("any scheme goes over a fading channel, at the rate of its program") {
    const std::string channel =
        R"(network.channel={"type": "erasure_broadcast", "erasure": [0.5, 0.5, 0.5, 0.5, 0.5, 0.5]})";
    const Trial central = shared_link(6, 2, {"problem.placement.cache=1/6", "problem.demands=worst_case"});
    for (const Trial& trial : {by_array(), central, central.with({"algorithm.scheme=uncoded"})}) {
        const Result result = simulate(trial.with({channel, "problem.file_size=60kB"}));
        CHECK(result["decoded"] == 6);
        CHECK(result.analysis.number("achievable_rate") == near(0.5 / result["load"]));
        CHECK(result["efficiency"] == near(0.99, 0.02));
    }
}

TEST_CASE("a delivery that is cut short has no load") {
    const Result result = simulate(by_array({"stop.channel_uses=400"}));
    CHECK(result["channel_uses"] == 400);
    CHECK(result["failed"] == 1);
    CHECK(std::isnan(result["load"]));
}

}  // namespace
}  // namespace hearsay
