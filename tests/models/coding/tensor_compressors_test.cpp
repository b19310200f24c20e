#include <Eigen/SVD>

#include "models/coding/compressor.hpp"
#include "tests/support.hpp"

namespace hearsay {
namespace {

using Weights = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

/// A compressor for a filter bank of 6 × 2 × 5 and 6 biases, with one sender's state.
struct Sender {
    explicit Sender(const std::string& text) {
        ModelShape shape;
        shape.add("weight", {6, 2, 5});
        shape.add("bias", {6});
        compressor = settings_of("compressor", text).make(kCompressor<double>, shape);
    }

    Vector<double> send(const Vector<double>& x) {
        Payload payload;
        CodecScratch<double> scratch;
        scratch.state = &state;
        Random random = Streams(1, "sender")({messages++});
        bits = compressor->compress(x, random, payload, scratch).bits.count;
        Vector<double> received = Vector<double>::Zero(x.size());
        add_vector<double>(span_of(received), 1, payload.begin());
        return received;
    }

    CompressorPtr<double> compressor;
    ComponentState<double> state;
    std::uint32_t messages = 0;
    std::uint64_t bits = 0;
};

Vector<double> random_model(std::uint32_t seed) {
    Vector<double> x = Vector<double>::Zero(66);
    Streams(seed, "model")().add_normal(span_of(x), 1);
    return x;
}

TEST_CASE("power_sgd keeps Q, so that on a repeated matrix it reaches the truncated SVD") {
    for (std::uint32_t seed = 0; seed < 5; ++seed) {
        const Vector<double> x = random_model(seed);
        const Eigen::JacobiSVD<Weights> svd(Eigen::Map<const Weights>(x.data(), 6, 10));
        const double least_error = svd.singularValues().tail(4).squaredNorm();
        Sender sender(R"({"type": "power_sgd", "rank": 2})");
        CHECK(sender.send(Vector<double>::Zero(66)).isZero(0));
        CHECK((sender.send(x) - x).squaredNorm() > 1.001 * least_error);
        for (int message = 0; message < 500; ++message) sender.send(x);
        const Vector<double> received = sender.send(x);
        CHECK((received - x).squaredNorm() == near(least_error, 1e-8));
        CHECK((received.tail(6) == x.tail(6)));
        CHECK(sender.bits == 64 * (2 * (6 + 10) + 6));
    }
}

TEST_CASE("layerwise keeps a fraction of each tensor, however small its values are") {
    Vector<double> x = random_model(0);
    x.tail(6) *= 1e-9;
    Sender sender(R"({"type": "layerwise", "compressor": {"type": "top_k", "fraction": 0.1}})");
    const Vector<double> received = sender.send(x);
    CHECK((received.head(60).array() != 0).count() == 6);
    CHECK(received.tail(6).cwiseAbs().sum() == x.tail(6).cwiseAbs().maxCoeff());
    CHECK(sender.bits == 6 * (6 + 64) + (3 + 64));
    CHECK((Sender(R"({"type": "layerwise", "compressor": {"type": "top_k", "k": 60}})").send(x) == x));
}

TEST_CASE("layerwise is scaled to a contraction tensor by tensor, unless its compressor says otherwise") {
    const Sender unbiased(R"({"type": "layerwise", "compressor": {"type": "rand_k", "k": 1, "unbiased": true}})");
    CHECK(unbiased.compressor->is_unbiased());
    CHECK_FALSE(unbiased.compressor->is_contractive());
    CHECK(unbiased.compressor->scaled_to_contract()->is_contractive());
    const Sender declared(
        R"({"type": "layerwise", "compressor": {"type": "qsgd", "levels": 1, "contractive": false}})");
    CHECK(declared.compressor->scaled_to_contract() == nullptr);
}

TEST_CASE("a built-in net's tensors are its layers' weights and biases") {
    Trial trial = four_clients().with({"stop.rounds=1", R"(algorithm.compressor={"type": "power_sgd", "rank": 1})"});
    CHECK(has(refusal(trial), "this model has none"));
    trial.files = small_images();
    const Result result =
        simulate(trial.with({R"(problem={"type": "neural_net", "layers": [{"type": "dense", "units": 5}, "relu"],
        "data": {"type": "idx", "images": "memory:images", "labels": "memory:labels"}})"}));
    const double model = 5 * 145 + 3 * 6;
    const double answer = (5 + 144) + 5 + (3 + 5) + 3;
    CHECK(result["bits"] == 4 * 64 * (model + answer));
}

}  // namespace
}  // namespace hearsay
