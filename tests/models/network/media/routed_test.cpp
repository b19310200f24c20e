#include "models/network/media/fair_shares.hpp"
#include "sim/numeric/random.hpp"
#include "tests/support.hpp"

namespace hearsay {
namespace {

using Paths = std::map<std::uint32_t, std::vector<std::uint32_t>>;

/// The textbook's progressive filling, from nothing.
std::map<std::uint32_t, double> fill_progressively(Paths rising, Numbers room) {
    std::map<std::uint32_t, double> rates;
    while (!rising.empty()) {
        Numbers users(room.size());
        for (const auto& [flow, path] : rising) {
            for (const std::uint32_t resource : path) ++users[resource];
        }
        double share = INFINITY;
        std::uint32_t tightest = 0;
        for (std::uint32_t resource = 0; resource < room.size(); ++resource) {
            if (users[resource] == 0 || room[resource] / users[resource] >= share) continue;
            share = room[resource] / users[resource];
            tightest = resource;
        }
        for (const auto& [flow, path] : Paths(rising)) {
            if (std::ranges::count(path, tightest) == 0) continue;
            rates[flow] = share;
            for (const std::uint32_t resource : path) room[resource] -= share;
            rising.erase(flow);
        }
    }
    return rates;
}

std::vector<std::uint32_t> draw_path(Random& random, std::uint32_t resources) {
    std::set<std::uint32_t> path;
    for (std::uint32_t hops = 1 + random.below(4); hops > 0; --hops) path.insert(random.below(resources));
    return {path.begin(), path.end()};
}

TEST_CASE("rates that are kept up change by change are those of progressive filling") {
    for (std::uint64_t seed = 0; seed < 150; ++seed) {
        Random random = Streams(seed, "flows")();
        // Whole numbers make ties, and a trace may fall to 0.
        const auto draw_capacity = [&] { return seed % 2 == 0 ? random.below(4) * 1.0 : 0.1 + random.uniform(); };
        Numbers capacities(2 + random.below(12));
        std::ranges::generate(capacities, draw_capacity);
        const auto resources = static_cast<std::uint32_t>(capacities.size());
        FairShares shares(capacities);
        Paths paths;
        double worst = 0;
        for (int change = 0; change < 200; ++change) {
            const std::uint32_t flow = random.below(25);
            if (random.chance(0.1)) {
                const std::uint32_t resource = random.below(resources);
                shares.set_capacity(resource, capacities[resource] = draw_capacity());
            } else if (paths.erase(flow) > 0) {
                shares.remove(flow);
            } else {
                shares.add(flow, paths[flow] = draw_path(random, resources));
            }
            if (random.chance(0.4)) continue;
            shares.settle();
            for (const auto& [number, rate] : fill_progressively(paths, capacities))
                worst = std::max(worst, std::abs(shares.rate(number) - rate));
        }
        INFO("seed ", seed);
        CHECK(worst < 1e-9);
    }
}

TEST_CASE("a flow's start and end cost no more among 10,000 flows that it does not slow than among 10") {
    const auto work_among = [](std::uint32_t flows) {
        Numbers capacities(flows + 1, 1.0);
        capacities[flows] = 1e9;  // all cross it, and it never fills
        FairShares shares(capacities);
        for (std::uint32_t flow = 0; flow < flows; ++flow) shares.add(flow, std::array{flow, flows});
        shares.settle();
        const std::uint64_t before = shares.work();
        shares.add(flows, std::array{0U, flows});
        CHECK(shares.settle().size() == 2);
        CHECK(shares.rate(0) == 0.5);
        shares.remove(flows);
        shares.settle();
        return shares.work() - before;
    };
    CHECK(work_among(10'000) == work_among(10));
}

/// Nodes 0 and 1 swap 8,000 bits once, across a square of routers: 0 – 1 – 3 and 0 – 2 – 3.
Trial across_a_square() {
    return {R"({
        "network": {"topology": {"type": "complete", "nodes": 2}, "node": {"compute": "0s"}, "medium": {
            "type": "routed", "hosts": [0, 3], "link": {"latency": "1ms", "bandwidth": "1Mbit/s"},
            "underlay": {"type": "edges", "nodes": 4, "edges": [[0, 2], [2, 3], [0, 1], [1, 3]]}}},
        "problem": {"type": "average", "dimension": 250}, "algorithm": "consensus", "stop": {"rounds": 1}})"};
}

std::string busiest_of(const Result& result) {
    return fmt::format("{}", std::get<Lines>(*result.analysis.find("busiest_links")));
}

TEST_CASE("a route has the least latency, then the fewest hops, then the lowest routers") {
    const Result tied = simulate(across_a_square());
    CHECK(tied["seconds"] == near(0.008 + 0.002));
    CHECK(tied["bits"] == 16'000);
    CHECK(has(busiest_of(tied), "link 0 → 1"));
    CHECK_FALSE(has(busiest_of(tied), "2"));
    CHECK(std::get<Numbers>(*tied.analysis.find("busiest_use"))[0] == near(0.8));

    const std::string slow_link = R"(network.medium.overrides=[{"links": [[0, 1]], "link": {"latency": "2ms"}}])";
    CHECK(has(busiest_of(simulate(across_a_square().with({slow_link}))), "link 0 → 2"));
    const Trial with_diagonal =
        across_a_square().with({"network.medium.underlay.edges=[[0, 1], [1, 3], [0, 3], [0, 2]]",
                                R"(network.medium.overrides=[{"links": [[0, 3]], "link": {"latency": "2ms"}}])"});
    CHECK(simulate(with_diagonal).analysis.number("mean_hops") == 1);
}

TEST_CASE("loss and faults on the underlay meet the messages that cross those links") {
    const Trial lossy = across_a_square().with(
        {"network.medium.link.erasure=0.3", "algorithm.on_missing=keep_own", "stop.rounds=2000"});
    CHECK(simulate(lossy)["erased"] == near(4000 * (1 - 0.7 * 0.7), 0.05));
    const auto dropped_by_outage_of = [](const std::string& link) {
        return simulate(across_a_square().with(
            {R"(network.medium.faults=[{"type": "outage", "links": [)" + link + "]}]"}))["dropped"];
    };
    CHECK(dropped_by_outage_of("[1, 3]") == 2);
    CHECK(dropped_by_outage_of("[2, 3]") == 0);
}

Trial with_throughput(const Trial& base, const std::string& key, const std::string& rows) {
    Trial trial = base.with({key + R"(={"type": "throughput", "path": "memory:rates", "unit": "Mbit/s"})"});
    trial.files["memory:rates"] = rows;
    return trial;
}

TEST_CASE("each rate of a throughput trace holds until the next row, however the file was saved") {
    const Trial direct = across_a_square().with({"network.medium=links", "network.link.latency=2ms"});
    // 2,000 bits pass in 2 ms, none for 3 ms, and the other 6,000 in 12 ms.
    for (const char* rows : {"0,1\n0.002,0\n0.005,0.5\n",
                             "\xEF\xBB\xBFOffice uplink\r\n\r\nSeconds;Rate\r\n0;1\r\n0,002;0\r\n0,005;0,5\r\n",
                             "rate\ttime\n1\t0\n0\t0.002\n0.5\t0.005", ",t,rate\n0,0,1\n1,0.002,0\n2,0.005,0.5\n",
                             "time_ms,x,throughput\n1700000000000,9,1\n1700000000002,8,0\n1700000000005,7,0.5\n",
                             "600 1 17\n600.002 0 18\n600.005 0.5 19\n"}) {
        INFO(std::string(rows));
        for (const Trial& trial : {with_throughput(across_a_square(), "network.medium.link.bandwidth", rows),
                                   with_throughput(across_a_square(), "network.node.uplink", rows),
                                   with_throughput(direct, "network.link.bandwidth", rows)})
            CHECK(simulate(trial)["seconds"] == near(0.017 + 0.002, 1e-6));
    }
    const Trial late = with_throughput(direct, "network.link.bandwidth", "100,0\n101,1\n");
    CHECK(simulate(late)["seconds"] == near(1.010, 1e-6));
    CHECK(simulate(late.with({"network.link.bandwidth.origin=0"}))["seconds"] == near(101.010, 1e-6));
    CHECK(simulate(late.with({"network.link.bandwidth.origin=200"}))["seconds"] == near(0.010, 1e-6));
    CHECK(has(refusal(with_throughput(direct, "network.link.bandwidth", "0,1\n2,1\n1,1\n")), "must increase"));
    CHECK(has(refusal(with_throughput(direct, "network.link.bandwidth", "t,a,b\n0,1,2\n")), R"(set "column")"));

    for (const Trial& dying : {with_throughput(across_a_square(), "network.medium.link.bandwidth", "0,1\n0.002,0\n"),
                               with_throughput(direct, "network.link.bandwidth", "0,1\n0.002,0\n")}) {
        const Outcome outcome = simulate(dying).outcome;
        CHECK(outcome.status == Status::stalled);
        CHECK(has(outcome.reason, "a rate of 0"));
    }
}

TEST_CASE("a message without a route stalls the run, and hosts must fit the underlay") {
    const Outcome outcome =
        simulate(across_a_square().with({"network.medium.underlay.edges=[[0, 1], [2, 3]]"})).outcome;
    CHECK(outcome.status == Status::stalled);
    CHECK(has(outcome.reason, "no path from router 0 to router 3"));
    CHECK(has(refusal(across_a_square().with({"network.medium.hosts=[0, 4]"})), "there is no router 4"));
    CHECK(has(refusal(across_a_square().with({"network.medium.hosts=[0]"})), "one for each of the 2 nodes"));
}

TEST_CASE("a random underlay is not its overlay over again") {
    const std::string graph = R"({"type": "random_regular", "nodes": 40, "degree": 4})";
    const Trial trial{R"({"network": {"medium": {"type": "routed"}}, "problem": {"type": "average", "dimension": 1},
                          "algorithm": "consensus", "stop": {"rounds": 1}})",
                      {"network.topology=" + graph, "network.medium.underlay=" + graph}};
    // Of the 39 other routers, 4 are one hop away and at most 12 are two.
    CHECK(theory(trial).number("mean_hops") > 2);
}

TEST_CASE("routers go by the labels of a file") {
    Trial trial = across_a_square().with({R"(network.medium.underlay={"type": "file", "path": "memory:net.gml"})"});
    trial.files["memory:net.gml"] =
        R"(graph [ node [ id 5 label "Oslo" ] node [ id 6 label "Hub" ] node [ id 7 label "Hub" ]
        edge [ source 5 target 6 ] edge [ source 6 target 7 ] ])";
    CHECK(has(busiest_of(simulate(trial.with({R"(network.medium.hosts=["Oslo", "7"])"}))), "link 1 (Hub) → 2 (Hub)"));
    CHECK(has(refusal(trial.with({R"(network.medium.hosts=["Oslo", "Hub"])"})), "several routers"));
}

TEST_CASE("joules are power times time, on links and on routes alike") {
    const Lines powered{R"(network.node.power={"compute": 7, "send": 5, "receive": 3, "idle": 1})",
                        "network.node.compute=4ms"};
    // Each node computes for 4 ms, sends for 8 and receives for 8, with no moment idle.
    const double joules = 2 * (7 * 0.004 + 5 * 0.008 + 3 * 0.008);
    CHECK(simulate(across_a_square().with(powered))["joules"] == near(joules));
    const Trial direct = across_a_square().with(powered).with(
        {"network.medium=links", "network.link.bandwidth=1Mbit/s", "network.link.latency=10ms"});
    CHECK(simulate(direct)["joules"] == near(joules + 2 * 0.002));
    CHECK(simulate(across_a_square()).measured.last.find("joules") == nullptr);
}

}  // namespace
}  // namespace hearsay
