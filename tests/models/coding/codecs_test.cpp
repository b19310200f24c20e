#include <cmath>

#include <fmt/format.h>

#include "models/coding/bit_allocation.hpp"
#include "models/coding/compressor.hpp"
#include "models/coding/rateless_decoder.hpp"
#include "tests/support.hpp"

namespace hearsay {
namespace {

constexpr std::array kCompressors{
    R"("none")",
    R"("sign")",
    R"("natural")",
    R"("half")",
    R"({"type": "half", "format": "bfloat16"})",
    R"({"type": "low_rank", "rank": 2})",
    R"({"type": "low_rank", "rank": 3, "columns": 5, "iterations": 2})",
    R"({"type": "top_k", "k": 3})",
    R"({"type": "top_k", "fraction": 0.1})",
    R"({"type": "layerwise", "compressor": {"type": "power_sgd", "rank": 1}})",
    R"({"type": "layerwise", "compressor": {"type": "rand_k", "k": 3, "unbiased": true}})",
    R"({"type": "layerwise", "compressor": {"type": "qsgd", "levels": 3}})",
    R"({"type": "rand_k", "k": 3})",
    R"({"type": "rand_k", "k": 3, "unbiased": true})",
    R"({"type": "qsgd", "levels": 3})",
    R"({"type": "qsgd", "levels": 2.5, "encoding": "fixed"})",
    R"({"type": "qsgd", "levels": 2, "block": 7, "contractive": true})",
    R"({"type": "qsgd", "levels": 300, "block": 7})"};

template <class Real>
std::pair<Vector<Real>, Compressed> squeeze(const Compressor<Real>& compressor, const Vector<Real>& x, Random random) {
    Payload payload;
    ComponentState<Real> state;
    CodecScratch<Real> scratch;
    scratch.state = &state;
    const Compressed cost = compressor.compress(x, random, payload, scratch);
    Vector<Real> received = Vector<Real>::Zero(x.size());
    add_vector<Real>(span_of(received), 1, payload.begin());
    return {received, cost};
}

template <class Real>
CompressorPtr<Real> compressor_of(const std::string& text, std::size_t dimension) {
    // A matrix, if there is room for one, and a vector.
    ModelShape shape;
    const bool has_matrix = text.find("layerwise") != std::string::npos || text.find("power_sgd") != std::string::npos;
    if (has_matrix) shape.add("matrix", {2, dimension / 2});
    shape.add("vector", {dimension - shape.dimension});
    return settings_of("compressor", text).make(kCompressor<Real>, shape);
}

TEST_CASE_TEMPLATE("what a run passes on and counts is what the real codec gives", Real, float, double) {
    const Streams streams(1, "codecs");
    for (const char* text : kCompressors) {
        for (std::uint32_t size = 3; size < 700; size += size / 2) {
            INFO(text, " in dimension ", size);
            const auto compressor = compressor_of<Real>(text, size);
            Vector<Real> x = Vector<Real>::Zero(size);
            CHECK(squeeze(*compressor, x, streams()).first.isZero(0));
            streams({size}).add_laplace(span_of(x), 10);
            const auto [received, cost] = squeeze(*compressor, x, streams({size, 1}));
            BitStream stream;
            Random random = streams({size, 1});
            compressor->encode(x, random, stream);
            CHECK(stream.size() == cost.bits.count);
            CHECK((compressor->decode(stream, size) == received));
            x[1] = NAN;
            CHECK_THROWS_AS(squeeze(*compressor, x, streams()), NotFinite);
        }
    }
}

TEST_CASE("half precision rounds as IEEE 754 says, and low rank recovers a matrix of that rank") {
    const Random random = Streams(1, "")();
    const Vector<double> x{{0.1, -2049, 1e6, 1e-9}};
    CHECK((squeeze(*compressor_of<double>(R"("half")", 4), x, random).first ==
           Vector<double>{{0.0999755859375, -2048, 65504, 0}}));
    CHECK(squeeze(*compressor_of<double>(R"({"type": "half", "format": "bfloat16"})", 4), x, random).first[0] ==
          0.10009765625);
    const Vector<double> rank_two = Vector<double>::LinSpaced(36, 1, 36);
    for (const int rank : {1, 2, 3}) {
        const auto [received, cost] = squeeze(
            *compressor_of<double>(fmt::format(R"({{"type": "low_rank", "rank": {}}})", rank), 36), rank_two, random);
        CHECK(cost.bits.count == rank * 12 * 64);
        CHECK(received.isApprox(rank_two, 1e-9) == (rank > 1));
        CHECK(cost.variance + received.squaredNorm() == near(rank_two.squaredNorm()));
    }
}

TEST_CASE("message lengths in dimension 123") {
    const auto bits = [](const char* text) {
        return squeeze<float>(*compressor_of<float>(text, 123), Vector<float>::LinSpaced(123, 1, 2), Streams(1, "")())
            .second.bits.count;
    };
    CHECK(bits(R"("none")") == 3936);
    CHECK(bits(R"({"type": "qsgd", "levels": 15, "encoding": "fixed"})") == 647);
    CHECK(bits(R"({"type": "top_k", "k": 12})") == 468);
}

TEST_CASE("the quantizer is unbiased, with the exact variance") {
    const Vector<double> x{{3, -4, 0, 12}};
    const Streams streams(1, "unbiased");
    for (const auto& [bits, variance] : {std::pair(0.0, 78.0), {1, 26}, {1.5, 12.195003207}, {2, 4.875}}) {
        const auto quantizer =
            compressor_of<double>(fmt::format(R"({{"type": "qsgd", "levels": {}}})", std::exp2(bits)), 4);
        CHECK(squeeze(*quantizer, x, streams()).second.variance == near(variance));
        Vector<double> bias = Vector<double>::Zero(4);
        double error = 0;
        for (std::uint32_t draw = 0; draw < 40'000; ++draw) {
            const Vector<double> offset = squeeze(*quantizer, x, streams({draw})).first - x;
            bias += offset / 4e4;
            error += offset.squaredNorm() / 4e4;
        }
        CHECK(bias.norm() < 0.02 * std::sqrt(variance));
        CHECK(error == near(variance, 0.03));
    }
}

TEST_CASE("the contractive quantizer is the unbiased one over 1 + min(d/s², √d/s)") {
    const Streams streams(1, "codecs");
    Vector<double> x = Vector<double>::Zero(100);
    streams({1}).add_normal(span_of(x), 1);
    for (const auto& [levels, divisor] : {std::pair(2, 6.0), std::pair(20, 1.25)}) {
        const auto quantize = [levels = levels, &x, &streams](bool contractive) {
            const std::string text =
                fmt::format(R"({{"type": "qsgd", "levels": {}, "contractive": {}}})", levels, contractive);
            return squeeze(*compressor_of<double>(text, 100), x, streams());
        };
        CHECK((quantize(false).first - divisor * quantize(true).first).norm() < 1e-12);
        CHECK(quantize(true).second.variance <= (1 - 1 / divisor) * x.squaredNorm());
    }
    const Trial choco = ring_of_four().with(
        {R"(problem={"type": "quadratic", "dimension": 100})",
         R"(algorithm={"type": "choco_sgd", "step": 0.1, "gamma": 0.3, "compressor": {"type": "qsgd", "levels": 2}})"});
    CHECK(has(notes_of(theory(choco)), "needs a contractive compressor"));
    CHECK_FALSE(has(notes_of(theory(choco.with({"algorithm.compressor.contractive=true"}))), "contractive"));
}

TEST_CASE("water-filling and equalizing") {
    CHECK(water_fill({1, 2, 4, 8}, 8) == Numbers{0.5, 1.5, 2.5, 3.5});
    CHECK(water_fill({1, 2, 4, 64}, 4) == Numbers{0, 0, 0, 4});
    CHECK(water_fill({0, 1, 4}, 4) == Numbers{0, 1, 3});
    CHECK(water_fill({0, 0}, 4) == Numbers{2, 2});
    CHECK(water_fill({1, 16}, 4, true) == Numbers{1, 3});
    CHECK(equalize(64, 1, 1, 2) == 2);
    CHECK(equalize(1, 4, 3, 6) == 2);
    CHECK(equalize(0, 0, 1.5, 6) == 1.5);
}

/// Sends blocks of random symbols over two levels, to a receiver that knows the last `known` blocks and hears 40%.
/// Returns how many more symbols it took than it lacked.
std::size_t rateless_overhead(const std::vector<BlockShape>& blocks, std::size_t known, std::size_t width,
                              Random& random) {
    const std::vector<RatelessCode> codes = RatelessCode::for_stream(blocks, width, random());
    std::vector<Bytes> sources;
    for (const BlockShape& block : blocks) {
        for (std::uint8_t& byte : sources.emplace_back(width * block.symbols)) byte = random();
    }
    sources.resize(blocks.size() - known);
    BandSolver::Scratch room;
    RatelessDecoder decoder({codes.begin(), codes.begin() + std::ssize(sources)}, room);
    for (std::uint64_t count = 0; !decoder.done(); ++count) {
        if (!random.chance(0.4)) continue;
        Bytes symbol(width);
        const std::uint64_t id = RatelessCode::id(count % 2, count / 2);
        for (std::size_t at = 0; at < sources.size(); ++at) codes[at].add_symbol(sources[at], id, symbol.data());
        decoder.add(id, symbol.data());
    }
    CHECK(decoder.sources() == sources);
    return decoder.received() - decoder.unknowns();
}

TEST_CASE("the rateless code decodes from a few more symbols than it has") {
    Random random = Streams(1, "rateless")();
    for (const std::size_t symbols : {1, 2, 33, 64, 65, 960, 961, 5000, 40'000}) {
        for (const std::size_t width : {1, 3, 70})
            CHECK(rateless_overhead({{symbols, symbols}}, 0, width, random) <= 20);
    }
    CHECK(rateless_overhead({{1'000'000, 1'000'000}}, 0, 1, random) <= 2000);
}

TEST_CASE("so does a receiver that lacks any blocks of a stream, however small") {
    Random random = Streams(2, "rateless")();
    for (int draw = 0; draw < 60; ++draw) {
        std::vector<BlockShape> blocks;
        std::size_t unknown = 0;
        for (std::size_t count = 1 + random.below(4); blocks.size() < count;) {
            // The other receivers lack only what came before, so the later blocks have narrow windows.
            const auto symbols = static_cast<std::size_t>(std::exp(10 * random.uniform()));
            blocks.push_back({symbols, unknown += symbols});
        }
        blocks.push_back({50'000, 50'000});
        CHECK(rateless_overhead(blocks, 1, 1 + draw % 2, random) <= 25);
    }
}

}  // namespace

}  // namespace hearsay
