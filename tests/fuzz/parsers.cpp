// libFuzzer's entry. The first byte picks a parser; an InputError is the right answer to bad bytes.

#include <sys/mman.h>
#include <unistd.h>

#include "models/caching/placement/placement.hpp"
#include "models/coding/compressor.hpp"
#include "models/data/data_files.hpp"
#include "models/network/formats/graph_files.hpp"
#include "models/network/links/capacity.hpp"
#include "models/network/links/latency_matrix.hpp"
#include "models/network/links/rate_trace.hpp"
#include "sim/config/json.hpp"
#include "sim/config/resolve.hpp"
#include "sim/config/settings.hpp"
#include "sim/config/units.hpp"
#include "sim/io/archives.hpp"
#include "sim/trace/reader.hpp"
#include "tools/results/page_scenario.hpp"
#include "tools/runner/run.hpp"
#include "tools/scenario/catalog.hpp"
#include "tools/scenario/scenario.hpp"

namespace hearsay {
namespace {

std::string file_with(std::string_view bytes) {
    static const int file = memfd_create("scratch", 0);
    ensure(ftruncate(file, 0) == 0 && pwrite(file, bytes.data(), bytes.size(), 0) == std::ssize(bytes),
           "the scratch file takes the bytes");
    return "/proc/self/fd/" + std::to_string(file);
}

/// For a reader that only a scenario reaches.
void set_up_run(const char* assignment, std::string_view bytes) {
    static Lab lab;
    lab.store.memory["memory:file"] = bytes;
    const Json scenario = Json::parse(R"({"network": {"topology": {"type": "ring", "nodes": 3}}, "stop": {"rounds": 1},
        "problem": {"type": "average", "dimension": 1}, "algorithm": "consensus"})");
    const Run run(Scenario(scenario, {"fuzz", ".", {}}, {{assignment}}, lab.registry).resolve({}), "fuzz", lab, {});
}

void read_trace(std::string_view bytes) {
    trace::Reader reader(file_with(bytes));
    reader.inputs();
    for (std::size_t number = 0; number < reader.blocks().size(); ++number) {
        Payload payload;
        reader.payload(reader.event(reader.blocks()[number].first_event), payload);
    }
}

void decode_bits(std::string_view bytes) {
    static const std::vector<CompressorPtr<float>> compressors = [] {
        const Registry registry = built_in_components();
        std::vector<CompressorPtr<float>> all;
        for (const Json& choice :
             Json::parse(R"(["none", "sign", "natural", {"type": "top_k", "k": 3}, {"type": "rand_k", "k": 3},
                 {"type": "qsgd", "levels": 3, "block": 5}, {"type": "qsgd", "levels": 5, "encoding": "fixed"}])")) {
            all.push_back(Settings(resolve(choice, type::component("compressor"), registry, {}), "", registry)
                              .make(kCompressor<float>, ModelShape::flat(11)));
        }
        return all;
    }();
    if (bytes.empty()) return;
    BitStream stream;
    for (const unsigned char byte : bytes.substr(1)) stream.write(byte, 8);
    compressors[static_cast<unsigned char>(bytes[0]) % compressors.size()]->decode(stream, 11);
}

void parse(char choice, std::string_view bytes) {
    Dataset<float> images;
    std::map<std::string, std::uint32_t> users;
    switch (choice) {
        case 'a':
            return read_trace(bytes);
        case 'b':
            return void(trace::decode_block(bytes));
        case 'c':
            return void(parse_idx(bytes, "file"));
        case 'd':
            return void(parse_npy(bytes, "file"));
        case 'e':
            return append_cifar(bytes, "file", images);
        case 'f':
            return void(parse_libsvm<float>(bytes, "file"));
        case 'g':
            return void(parse_csv<float>(bytes, "file"));
        case 'h':
            return void(
                parse_csv<double>(bytes, "file", {.label = "y", .categorical = {0L}, .missing = Missing::mean}));
        case 'i':
            return void(parse_gml(bytes, "file"));
        case 'j':
            return void(parse_graphml(bytes, "file"));
        case 'k':
            return void(parse_edge_list(bytes, "file"));
        case 'l':
            return void(parse_mahimahi(bytes, "file"));
        case 'm':
            return decode_bits(bytes);
        case 'n':
            return void(std::tuple(parse_number(bytes), parse_rate(bytes), parse_size(bytes),
                                   format_time(parse_time(bytes).value_or(Time()))));
        case 'o':
            return void(parse_square_table(bytes, "file"));
        case 'p':
            return void(is_packed(bytes) && unpack(bytes, "file").empty());
        case 'q':
            return void(parse_throughput(bytes, "file", {.unit = 1e6}));
        case 'r':
            return append_leaf(bytes, "file", users, images);
        case 's':
            return void(parse_array(bytes, "file", {}, 3));
        case 't':
            return void(PageScenario::read(file_with(bytes)).runnable());
        case 'u':
            return set_up_run(R"(network.node_table={"path": "memory:file"})", bytes);
        case 'v':
            return set_up_run(R"(network.node.churn={"type": "file", "path": "memory:file"})", bytes);
        default:
            return;
    }
}

}  // namespace
}  // namespace hearsay

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name
extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
    try {
        if (size > 0) hearsay::parse(data[0], {data + 1, size - 1});
    } catch (const hearsay::InputError&) {
        return 0;
    }
    return 0;
}
