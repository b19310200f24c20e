#include <cmath>

#include <fmt/format.h>

#include "models/data/partition.hpp"
#include "models/learning/problems/problem.hpp"
#include "sim/numeric/random.hpp"
#include "tests/support.hpp"

namespace hearsay {
namespace {

constexpr const char* kImages = R"("data": {"type": "idx", "images": "memory:images", "labels": "memory:labels"})";

Trial on_files(const std::string& problem, std::map<std::string, std::string> files) {
    Trial trial = ring_of_four().with({"network.topology.nodes=2", "problem=" + problem});
    trial.files = std::move(files);
    return trial;
}

TEST_CASE("gradients match finite differences") {
    for (
        const char* model :
        {R"("type": "softmax")", R"("type": "least_squares", "unit_norm": true)",
         R"("type": "neural_net", "layers": "mlp")",
         R"("type": "neural_net", "layers": [{"type": "convolution", "filters": 3, "size": 3, "padding": 1}, "relu", "max_pool",
                                 {"type": "convolution", "filters": 4, "size": 3}, "max_pool", "relu", {"type": "dense", "units": 5}, "relu"])",
         R"("type": "neural_net", "layers": [{"type": "max_pool", "size": 3}, {"type": "convolution", "filters": 2, "size": 2}, "relu"])"}) {
        INFO(model);
        InputStore store;
        store.memory = small_images();
        const Settings settings = settings_of("problem", fmt::format(R"({{{}, {}, "l2": 0.01}})", model, kImages));
        RunContext context{settings_of("partition", R"({"type": "iid", "seed": 1})"), Inputs(store)};
        const ProblemPtr<double> problem = settings.make(kProblem<double>, std::size_t{1}, context);
        ProblemScratch<double> scratch;
        Random random = Streams(1, "directions")();
        Vector<double> x = problem->start(0);
        random.add_normal(span_of(x), 0.05);
        Vector<double> gradient(x.size());
        problem->gradient({}, x, gradient, scratch);
        for (int trial = 0; trial < 8; ++trial) {
            Vector<double> step = Vector<double>::Zero(x.size());
            random.add_normal(span_of(step), 1e-8);
            const double rise =
                problem->evaluate(x + step, {}, scratch).loss - problem->evaluate(x - step, {}, scratch).loss;
            CHECK(std::abs(rise / 2 - gradient.dot(step)) < 1e-5 * 1e-8 * gradient.norm());
        }
    }
}

TEST_CASE("the presets have their published sizes on ten classes of 28 × 28 pixels") {
    using namespace std::string_literals;
    const std::map<std::string, std::string> files{
        {"memory:images", "\0\0\x08\x03\0\0\0\x0a\0\0\0\x1c\0\0\0\x1c"s + std::string(7840, 'x')},
        {"memory:labels", "\0\0\x08\x01\0\0\0\x0a\0\1\2\3\4\5\6\7\10\11"s}};
    const auto dimension = [&](const char* layers) {
        const char* data = R"({"type": "idx", "images": "memory:images", "labels": "memory:labels"})";
        return theory(on_files(fmt::format(R"({{"type": "neural_net", "layers": "{}", "data": {}}})", layers, data),
                               files))
            .number("dimension");
    };
    CHECK(dimension("small_cnn") == 21'840);
    CHECK(dimension("lenet5") == 61'706);
}

TEST_CASE("partitions use each row once and leave no node empty") {
    Numbers labels(1000);
    for (std::size_t row = 0; row < labels.size(); ++row) labels[row] = static_cast<double>(row % 10);
    InputStore store;
    const RunContext context{settings_of("partition", R"({"type": "iid", "seed": 1})"), Inputs(store)};
    for (const char* text :
         {R"("iid")", R"("contiguous")", R"({"type": "dirichlet", "alpha": 0.01})",
          R"({"type": "random_sizes", "low": 0.01, "high": 0.9})", R"({"type": "label_shards", "per_node": 2})"}) {
        const Shards shards =
            settings_of("partition", text)
                .make(kPartition, PartitionInput{std::span<const double>(labels), {}}, std::size_t{100}, context);
        std::vector<int> uses(labels.size());
        for (const auto& shard : shards) {
            CHECK_FALSE(shard.empty());
            for (const std::uint32_t row : shard) ++uses[row];
        }
        CHECK(std::ranges::count(uses, 1) == 1000);
    }
}

TEST_CASE("LIBSVM: labels 1 and 2, indices from 0, empty rows, and a narrower test file") {
    const Trial trial = on_files(
        R"({"type": "logistic", "data": {"type": "libsvm", "path": "memory:train"}, "test_data": {"type": "libsvm", "path": "memory:test"}})",
        {{"memory:train", "1 0:1 3:0.5\n2 1:1\n2\n1 0:2\n"}, {"memory:test", "1 0:1\r\n2 1:1\r\n"}});
    const Result result = simulate(trial.with({"stop.rounds=200"}));
    CHECK(result.analysis.number("dimension") == 5);
    CHECK(result.measured.rows[0].number("loss") == near(std::log(2)));
    CHECK(result["accuracy"] == 1);
    CHECK(result.numbers("model")[0] < 0);
}

TEST_CASE("a CSV as people save it gives the clean file's run") {
    const auto run = [](const std::string& text) {
        return on_files(
            R"({"type": "least_squares", "data": {"type": "csv", "path": "memory:rows", "label": "price"}})",
            {{"memory:rows", text}});
    };
    const FingerprintMark clean = simulate(run("area,price,age\n1.5,2.25,1\n0.5,1,2\n2,3.5,0\n")).fingerprint;
    for (const char* text :
         {"\xef\xbb\xbf"
          "area,price,age\r\n1.5,2.25,1\r\n0.5,1,2\r\n2,3.5,0",
          "area\tprice\tage\n1.5\t2.25\t1\n0.5\t1\t2\n2\t3.5\t0\n", "Area; PRICE ;Age\n1,5;2,25;1\n0,5;1;2\n2;3,5;0\n",
          "House prices\n\narea,price,age\n1.5,2.25,1\n,,\n\n\"0.5\",1,2\n2,3.5,0\n\n"}) {
        INFO(text);
        CHECK(simulate(run(text)).fingerprint == clean);
    }
    CHECK(has(refusal(run("area,price,age\n1.5,2.25,1\n0.5,,2\n")), "line 3"));
    CHECK(has(refusal(run("area,price,age\n1.5,2.25,1\n#DIV/0!,1,2\n2,3.5,0\n")), "line 3"));
    const Trial named = run("town,area,price,age\nAyr,1.5,2.25,1\nEly,0.5,1,2\nRye,2,3.5,0\n");
    CHECK(has(refusal(named), "ignore"));
    CHECK(simulate(named.with({R"(problem.data.ignore=["Town"])"})).fingerprint == clean);
    const Trial bare = run("Ayr,x,1.5,2.25,1\nEly,y,0.5,1,2\nRye,z,2,3.5,0\n");
    CHECK(simulate(bare.with({"problem.data.ignore=[0, 1]", "problem.data.label=3"})).fingerprint == clean);
    CHECK(has(refusal(run("0,1,2,3\n1,1,2,0\n")), "may be a header"));
    Trial tested = run("area,price,age\n1.5,2.25,1\n0.5,1,2\n2,3.5,0\n");
    tested.files["memory:test"] = "age,price,area\n1,2.25,1.5\n";
    CHECK(has(refusal(tested.with({R"(problem.test_data={"type": "csv", "path": "memory:test", "label": "price"})"})),
              "one order"));
    CHECK(has(refusal(run("area,cost,age\n1.5,2.25,1\n0.5,1,2\n")), "cost"));
}

TEST_CASE("the computed optimum of a regression solves its normal equations") {
    // y = 2a − b + 1 fits all but the ±1 on the two equal rows, so f* = (1 + 1)/(2 · 6).
    const Trial trial =
        on_files(R"({"type": "least_squares", "optimum": true, "data": {"type": "csv", "path": "memory:rows"}})",
                 {{"memory:rows", "0,0,0\n0,0,2\n1,0,3\n0,1,0\n1,1,2\n2,1,4\n"}});
    const NamedValues start = simulate(trial).measured.rows[0];
    CHECK(start.number("loss") - start.number("gap") == near(1.0 / 6));
    CHECK(start.number("error") == near(6, 1e-6));
}

TEST_CASE("cut-off and missing data are refused by name") {
    auto files = small_images();
    files["memory:images"].resize(5000);
    CHECK(has(refusal(on_files(fmt::format(R"({{"type": "softmax", {}}})", kImages), files)), "memory:images"));
    CHECK(has(refusal(on_files(R"({"type": "softmax", "data": {"type": "csv", "path": "nowhere.csv"}})", {})),
              "nowhere.csv"));
}

}  // namespace

}  // namespace hearsay
