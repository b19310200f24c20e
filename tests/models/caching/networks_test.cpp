#include <cmath>

#include <fmt/format.h>

#include <set>
#include "models/caching/bounds/rates.hpp"
#include "models/caching/delivery/streams.hpp"
#include "tests/support.hpp"

namespace hearsay {
namespace {

Trial served() {
    return {
        R"({"network": {"topology": {"type": "server", "clients": 3}, "link": {"latency": "10ms", "bandwidth": "8kbit/s"}},
                "problem": {"type": "caching", "files": 3, "file_size": "3kB", "placement": {"type": "central", "cache": "1/3"}},
                "algorithm": {"type": "xor_delivery", "scheme": "groups"}})"};
}

Trial devices() {
    return served().with({R"(network.topology={"type": "complete", "nodes": 3})", "algorithm=device_delivery"});
}

TEST_CASE("each XOR goes to the users that need it, and is resent until it arrives") {
    const Result clean = simulate(served().with({R"(network.node.power={"send": 2})"}));
    CHECK(clean["bits"] == 6 * 8000);
    CHECK(clean["joules"] == near(2 * 2));
    CHECK(clean.numbers("finish_seconds")[1] == near(2.01));

    const Result lossy = simulate(served().with({"network.link.erasure=0.6"}));
    CHECK(lossy["erased"] > 0);
    CHECK(lossy["bits"] == (6 + lossy["erased"]) * 8000);
    CHECK(lossy["decoded"] == 3);
    CHECK(lossy["load"] == 1);
}

TEST_CASE("a radio sends each XOR once") {
    const Result result = simulate(served().with(
        {"network.link={}",
         R"(network.medium={"type": "broadcast", "slot": "1ms", "level_bits": 8000, "ccdf": [1], "access": "orthogonal"})"}));
    CHECK(result["channel_uses"] == 3);
    CHECK(result["seconds"] == near(0.003));
    CHECK(result["decoded"] == 3);
}

TEST_CASE("a user who returns is served, and one who leaves for good did not decode") {
    for (Trial trial : {served(), devices()}) {
        trial.files["memory:break"] = "node,leaves,returns\n1,0,30\n";
        trial.files["memory:gone"] = "node,leaves\n1,0.2\n";
        const Result late = simulate(trial.with({R"(network.node.churn={"type": "file", "path": "memory:break"})"}));
        CHECK(late["decoded"] == 3);
        CHECK(late["seconds"] > 30);

        const Result gone = simulate(trial.with({R"(network.node.churn={"type": "file", "path": "memory:gone"})"}));
        CHECK(gone.outcome.status == Status::ok);
        CHECK(gone.measured.shortfall == "did not decode");
        CHECK(std::isnan(gone.numbers("finish_seconds")[1]));
        CHECK(std::isnan(gone["load"]));
        CHECK(has(gone.measured.notes.at(0), "User 1 has left permanently"));
    }
    CHECK(simulate(served().with({"network.link.erasure=1"})).measured.shortfall == "did not decode");
}

TEST_CASE("devices have the load (K − t)/t, and decode files of any length") {
    for (int users = 2; users <= 6; ++users) {
        for (int copies = 1; copies <= users; ++copies) {
            const Trial trial = devices().with({fmt::format("network.topology.nodes={}", users), "problem.files=6",
                                                fmt::format("problem.placement.cache={}/{}", copies, users)});
            const Result result = simulate(trial.with({"problem.file_size=3600B"}));
            CHECK(result["load"] == near(static_cast<double>(users - copies) / copies));
            CHECK(result.analysis.number("load") == near(result["load"]));
            CHECK(simulate(trial.with({"problem.file_size=37B", "problem.demands=uniform"}))["decoded"] == users);
        }
    }
    const Lines large{"network.topology.nodes=100", "problem.files=100", "problem.placement.cache=0.2"};
    CHECK(theory(devices().with(large)).number("load") == near(4));
    // Between two whole values of t, the load is on the line.
    CHECK(simulate(devices().with({"problem.placement.cache=1/2"}))["load"] == near((2 + 0.5) / 2));
}

TEST_CASE("what cannot deliver exact files is refused with the cause") {
    CHECK(has(refusal(devices().with({"problem.placement.cache=0.25"})), "no user caches 25% of each file"));
    CHECK(has(refusal(devices().with({"network.topology.type=path"})), "has no link to it"));
    CHECK(has(refusal(served().with({"algorithm=device_delivery"})), "the users send to one another"));
    CHECK(has(refusal(served().with({R"(network.topology={"type": "ring", "nodes": 3})"})), "needs one server"));
    CHECK(has(refusal(served().with({"algorithm=coded_delivery"})), "give network.channel"));
    CHECK(has(refusal(served().with({R"(network.link.noise={"type": "gaussian", "variance": 1})"})), "exact bytes"));
    CHECK(has(refusal(served().with({"stop.channel_uses=5"})), "use time or events"));
}

TEST_CASE("streams are merged only within the same teams of users") {
    std::vector<Stream> streams;
    for (const Users& users : {Users{0, 1}, Users{0, 2}, Users{1, 3}, Users{2, 3}})
        streams.push_back({{{users, {static_cast<std::uint32_t>(streams.size())}, 5}}});
    const Matrix ccdf(4, {0.5});
    CHECK(merge_short_streams(streams, {5, 1}, ccdf).size() == 1);
    std::multiset<std::size_t> members;
    for (const Stream& stream : merge_short_streams(streams, {5, 2}, ccdf)) members.insert(stream.needs().size());
    CHECK(members == std::multiset<std::size_t>{2, 2, 4});
}

/// The load of `leaders` for the worst demands (Yu, Maddah-Ali and Avestimehr, 2018).
double load_of_leaders(int users, int files, int copies) {
    const auto choose = [](int n, int k) {
        double ways = n >= k ? 1 : 0;
        for (int taken = 1; taken <= k && ways > 0; ++taken) ways = ways * (n - k + taken) / taken;
        return ways;
    };
    return (choose(users, copies + 1) - choose(users - std::min(users, files), copies + 1)) / choose(users, copies);
}

TEST_CASE("the converse lies between the cut-set bound and what is achieved, and within a factor of 2 of that") {
    for (int users = 1; users <= 24; ++users) {
        for (int files = 1; files <= 24; ++files) {
            for (int copies = 0; copies <= users; ++copies) {
                INFO(users, " users, ", files, " files, t = ", copies);
                const double cache = static_cast<double>(copies) / users;
                const int distinct = std::min(users, files);
                const double decentralized =
                    copies == 0 ? distinct : (1 - cache) / cache * (1 - std::pow(1 - cache, distinct));
                const double bound = converse_load(users, files, cache);
                REQUIRE(bound <= load_of_leaders(users, files, copies) + 1e-9);
                REQUIRE(bound >= cut_set_load(Numbers(users, cache), files) - 1e-9);
                REQUIRE(2 * bound >= decentralized - 1e-9);
            }
        }
    }
}

}  // namespace
}  // namespace hearsay
