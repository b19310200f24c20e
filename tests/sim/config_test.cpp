#include "sim/config/units.hpp"
#include "tests/support.hpp"

namespace hearsay {
namespace {

TEST_CASE("units") {
    CHECK(parse_time("1.5ms") == Time{1'500'000});
    CHECK(parse_time("2 min") == Time{120'000'000'000});
    CHECK(parse_time("9000000.000000001s") == Time{9'000'000'000'000'001});
    CHECK_FALSE(parse_time("5"));
    CHECK(parse_rate("2MB/s") == 16e6);
    CHECK(parse_size("2KiB") == 2048);
    CHECK(parse_number("1/8") == 0.125);
    CHECK_FALSE(parse_number("1/0"));
    CHECK(format_time({1'500'000}) == "1.5ms");
}

TEST_CASE("a mistake names the file, the key and the fix") {
    const std::vector<Lines> mistakes{{"algorithm.step_szie=1", "algorithm.step_szie", "\"step\""},
                                      {"network.topology.type=rign", "network.topology.type", "\"ring\""},
                                      {"varaints={}", "varaints", "\"variants\""},
                                      {"network.link.bandwidth=0bit/s", "network.link.bandwidth", "leave it out"},
                                      {"network.link.latency=-1ms", "network.link.latency", "not negative"},
                                      {"network.link.latency=5", "network.link.latency", "unit"},
                                      {"network.node.compute=1e30s", "network.node.compute", "285 years"},
                                      {"network.link.erasure=1.5", "network.link.erasure", "0 to 1"},
                                      {"network.topology.nodes=5", "problem.centers", "5"},
                                      {"network.topology.nodes=1e12", "network.topology.nodes", "20000000"},
                                      {"stop={}", "stop", "rounds"},
                                      {"algorithm=ef21", "algorithm.step", "missing"},
                                      {"algorithm.type=fedavg", "network.topology", "server"}};
    for (const Lines& mistake : mistakes) {
        const std::string message = refusal(ring_of_four().with({mistake[0]}));
        INFO(message);
        CHECK(has(message, "test.json: " + mistake[1]));
        CHECK(has(message, mistake[2]));
    }
}

TEST_CASE("repeated keys, deep nesting and later versions are refused") {
    CHECK(has(refusal({R"({"stop": {"rounds": 1, "rounds": 2}})"}), "stop.rounds: the key is given twice"));
    CHECK(has(refusal({std::string(100'000, '[')}), "nested more than"));
    CHECK(has(refusal({R"({"version": 2})"}), "upgrade"));
}

TEST_CASE("comments, a byte-order mark and the order of keys change nothing") {
    const Trial shuffled{
        "\xef\xbb\xbf// a note\r\n"
        R"({"record": {"states": true}, "stop": {"rounds": "40/2"}, /* why */ "algorithm": {"step": "1/10", "type": "dsgd"},
        "problem": {"centers": [[1, 0], [2, 4], [3, -1], [6, 1]], "type": "quadratic"}, "network": {"topology": {"nodes": 4, "type": "ring"}}, "precision": "float64"})"};
    CHECK(simulate(shuffled).fingerprint == simulate(ring_of_four()).fingerprint);
}

}  // namespace

}  // namespace hearsay
