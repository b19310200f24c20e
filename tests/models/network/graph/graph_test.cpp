#include <cmath>
#include <complex>
#include <numbers>

#include <fmt/format.h>

#include "tests/support.hpp"

namespace hearsay {
namespace {

Trial averaging(const std::string& topology) {
    return ring_of_four().with(
        {"network.topology=" + topology, R"(problem={"type": "average", "dimension": 1})", "algorithm=consensus"});
}

/// One round from the unit vectors gives W.
Matrix weights_of(const std::string& topology, std::size_t nodes, const Lines& sets = {}) {
    Matrix identity(nodes, Numbers(nodes));
    for (std::size_t node = 0; node < nodes; ++node) identity[node][node] = 1;
    return simulate(
               averaging(topology)
                   .with({fmt::format(R"(problem={{"type": "average", "values": {}}})", identity), "stop.rounds=1"})
                   .with(sets))
        .states();
}

TEST_CASE("tiny rings and tori are doubly stochastic") {
    for (const auto& [topology, nodes] : {std::pair(R"({"type": "ring", "nodes": 1})", 1),
                                          {R"({"type": "ring", "nodes": 2})", 2},
                                          {R"({"type": "ring", "nodes": 3})", 3},
                                          {R"({"type": "torus", "rows": 2, "columns": 2})", 4}}) {
        for (const char* rule : {"metropolis", "laplacian", "share_laplacian", "share_pairwise", "push"}) {
            const Matrix w = weights_of(topology, nodes, {fmt::format("network.weights={}", rule)});
            for (int i = 0; i < nodes; ++i) {
                CHECK(std::accumulate(w[i].begin(), w[i].end(), 0.0) == near(1));
                CHECK(std::accumulate(w.begin(), w.end(), 0.0,
                                      [&](double sum, const Numbers& row) { return sum + row[i]; }) == near(1));
            }
        }
    }
}

TEST_CASE("the thesis's weights (4.11) and 4.3.1") {
    const char* shares = "problem.shares=[0.1, 0.2, 0.3, 0.4]";
    const Numbers ring =
        weights_of(R"({"type": "ring", "nodes": 4})", 4, {shares, "network.weights=share_pairwise"})[0];
    const Numbers path =
        weights_of(R"({"type": "path", "nodes": 4})", 4, {shares, "network.weights=share_laplacian"})[1];
    for (std::size_t j = 0; j < 4; ++j) {
        CHECK(ring[j] == near(Numbers{4.0 / 15, 1.0 / 3, 0, 0.4}[j]));
        CHECK(path[j] == near(Numbers{0.475, 0.05, 0.475, 0}[j]));
    }
}

TEST_CASE("generators give connected graphs with the right number of edges") {
    for (const auto& [topology, edges] : {std::pair(R"({"type": "complete", "nodes": 7})", 21),
                                          {R"({"type": "star", "nodes": 7})", 6},
                                          {R"({"type": "torus", "rows": 3, "columns": 5})", 30},
                                          {R"({"type": "random_regular", "nodes": 50, "degree": 7})", 175},
                                          {R"({"type": "small_world", "nodes": 50, "degree": 4})", 100}}) {
        const NamedValues analysis = theory(averaging(topology));
        CHECK(analysis.number("edges") == edges);
        CHECK(analysis.number("components") == 1);
    }
    CHECK(theory(averaging(R"({"type": "erdos_renyi", "nodes": 400, "probability": 0.1})")).number("edges") ==
          near(7980, 0.04));
    CHECK(theory(averaging(R"({"type": "scale_free", "nodes": 500, "attach": 3})")).number("edges") ==
          near(1500, 0.01));
    // Two uniform points of the unit square are within r with probability πr² − 8r³/3 + r⁴/2.
    CHECK(theory(averaging(R"({"type": "geometric", "nodes": 1000, "radius": 0.1})")).number("edges") ==
          near(499'500 * 0.0287993, 0.04));
    CHECK(
        has(refusal(averaging(R"({"type": "erdos_renyi", "nodes": 100, "probability": 0.001})")), "network.topology"));
}

TEST_CASE("spectral gaps and connectivity match closed forms") {
    for (const int nodes : {10, 600}) {
        const double gap =
            theory(averaging(fmt::format(R"({{"type": "ring", "nodes": {}}})", nodes))).number("spectral_gap");
        CHECK(gap == near((2 - 2 * std::cos(2 * std::numbers::pi / nodes)) / 3, 1e-5));
    }
    CHECK(theory(averaging(R"({"type": "ring", "nodes": 6})").with({"network.activation=cyclic_gossip"}))
              .number("connectivity_window") == 5);
    CHECK(has(notes_of(theory(averaging(R"({"type": "edges", "nodes": 4, "edges": [[0, 1], [2, 3]]})"))),
              "disconnected"));
    const Trial unequal = ring_of_four().with({"problem.shares=[0.1, 0.2, 0.3, 0.4]"});
    CHECK(!has(notes_of(theory(unequal)), "not stationary"));
    CHECK(has(notes_of(theory(unequal.with({"network.weights=metropolis"}))), "not stationary"));
    const Result exact = simulate(averaging(R"({"type": "exponential", "nodes": 8})")
                                      .with({"network.activation=one_peer_exponential", "stop.rounds=3"}));
    CHECK(exact["variance"] < 1e-30);
}

TEST_CASE("the gap of a large directed graph is that of its circulant matrix") {
    for (const int nodes : {64, 700, 1024}) {
        // Each node takes the plain mean of itself and of those 1, 2, 4, ... places away.
        double second_largest = 0;
        for (int mode = 1; mode < nodes; ++mode) {
            std::complex<double> sum = 1;
            double terms = 1;
            for (int step = 1; step < nodes; step *= 2, ++terms)
                sum += std::polar(1.0, 2 * std::numbers::pi * mode * step / nodes);
            second_largest = std::max(second_largest, std::abs(sum) / terms);
        }
        const Trial trial = averaging(fmt::format(R"({{"type": "exponential", "nodes": {}}})", nodes));
        CHECK(theory(trial.with({"network.weights=uniform"})).number("spectral_gap") == near(1 - second_largest, 1e-8));
    }
}

TEST_CASE("an adjacency matrix is not taken for an edge list") {
    Trial trial = averaging(R"({"type": "file", "path": "memory:a.csv"})");
    trial.files = {{"memory:a.csv", "0,1,0,1\n1,0,1,0\n0,1,0,1\n1,0,1,0\n"}};
    CHECK(has(refusal(trial), "square matrix"));
    trial.files = {{"memory:a.csv", "0,1,5\n1,2,5\n2,0,5\n"}};
    CHECK(theory(trial).number("edges") == 3);
}

TEST_CASE("graph files keep their meaning through parallel edges, loops, gaps and components") {
    const std::map<std::string, std::string> files{
        {"memory:a.gml",
         R"(graph [ node [ id 7 label "A [x]" ] node [ id 8 ] node [ id 9 ] node [ id 1 ] edge [ source 7 target 8 distance 0 ]
                            edge [ source 8 target 7 ] edge [ source 8 target 8 ] edge [ source 8 target 9 ] ])"},
        {"memory:a.graphml",
         R"(<graphml><key id="d" for="node" attr.name="Latitude"/><graph edgedefault="undirected"><node id="a"><data key="d">3</data></node>
                                <node id="b"/><node id="c"/><node id="z"/><edge source="a" target="b"/><edge source="b" target="a"/><edge source="b" target="b"/>
                                <edge source="b" target="c"/></graph></graphml>)"},
        {"memory:a.txt", "# a comment\n0 1\n1 0\n1 1\n1 2\n3 3\n"},
        {"memory:named.txt", "a b 5\nb a 5\nb b 1\nb c 2\nd d 1\n"},
        {"memory:named.csv", "Links\nstart,end,ms\na,b,5\nb,a,5\nb,b,1\nb,c,2\nd,d,1\n"},
        {"memory:ends.csv", "ms,Target,Source\nn/a,b,a\n5,a,b\n1,b,b\n2,c,b\n1,d,d\n"},
        {"memory:a.csv", "\xef\xbb\xbfMy network\r\n\r\nSource; Target\r\n0;1\r\n1;0\r\n;\r\n1;1\r\n1;2\r\n3;3\r\n"}};
    for (const auto& [path, text] : files) {
        INFO(text);
        Trial trial = averaging(fmt::format(R"({{"type": "file", "path": "{}"}})", path));
        trial.files = files;
        const NamedValues whole = theory(trial);
        CHECK(whole.number("nodes") == 4);
        CHECK(whole.number("edges") == 2);
        CHECK(has(notes_of(whole), "disconnected"));
        CHECK(has(notes_of(whole), "loop"));
        CHECK(simulate(trial.with({"network.topology.largest_component=true", "stop.rounds=100"}))["variance"] < 1e-20);
    }
}

}  // namespace

}  // namespace hearsay
