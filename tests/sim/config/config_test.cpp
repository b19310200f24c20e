#include "sim/config/limits.hpp"
#include "sim/config/units.hpp"
#include "sim/io/atomic_file.hpp"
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

TEST_CASE("the memory limit is the least on the way down to the process's control group") {
    const auto limit_under = [](const std::map<std::string, std::string>& files) {
        const TemporaryFolder root;
        for (const auto& [name, text] : files) {
            make_folder((root.path() / name).parent_path());
            write_file(root.path() / name, text);
        }
        return limits::control_group_memory(root.path());
    };
    CHECK(limit_under({{"proc/self/cgroup", "0::/slurm/job_7/step_0/task_1\n"},
                       {"sys/fs/cgroup/slurm/memory.max", "9000\n"},
                       {"sys/fs/cgroup/slurm/job_7/memory.max", "4000\n"},
                       {"sys/fs/cgroup/slurm/job_8/memory.max", "1000\n"},
                       {"sys/fs/cgroup/slurm/job_7/step_0/task_1/memory.max", "max\n"}}) == 4000);
    CHECK(limit_under({{"proc/self/cgroup", "5:cpu,cpuacct:/other\n4:memory:/slurm/job_7\n"},
                       {"sys/fs/cgroup/memory/memory.limit_in_bytes", "9223372036854771712\n"},
                       {"sys/fs/cgroup/memory/slurm/job_7/memory.limit_in_bytes", "2000\n"}}) == 2000);
    // A container sees its own group at the top, under the host's name.
    CHECK(limit_under({{"proc/self/cgroup", "0::/docker/abc\n"}, {"sys/fs/cgroup/memory.max", "3000\n"}}) == 3000);
    CHECK(limit_under({}) == INFINITY);
}

}  // namespace

}  // namespace hearsay
