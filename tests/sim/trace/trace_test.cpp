#include "sim/io/atomic_file.hpp"
#include "sim/io/inputs.hpp"
#include "sim/numeric/random.hpp"
#include "sim/trace/reader.hpp"
#include "sim/trace/writer.hpp"
#include "tests/support.hpp"

namespace hearsay {
namespace {

std::vector<EventRecord> write_random_trace(const std::string& path, std::uint64_t count) {
    Random random = Streams(1, "trace")();
    Fingerprint fingerprint;
    trace::Writer writer(path, "{}", {{"memory:a", "bytes"}}, fingerprint, false);
    std::vector<EventRecord> events;
    Time now;
    while (events.size() < count) {
        now = now + Time{random.below(3) == 0 ? random.below(1'000'000) : 0};
        const auto kind = static_cast<EventKind>(random.below(kEventKinds));
        const bool carries = carries_message(kind);
        events.push_back({events.size() + 1,
                          random.below(events.size() + 1),
                          now,
                          NodeId{random.below(1000)},
                          random.chance(0.3) ? NodeId::none : NodeId{random.below(1000)},
                          random.below(50),
                          carries ? random.below(3) : 0,
                          random.below(4),
                          kind,
                          {carries ? random.below(5000) : 0},
                          carries ? random() : 0});
        fingerprint.add(events.back());
        writer.observe(events.back(), nullptr);
    }
    writer.finish("{}");
    return events;
}

auto fields_of(const EventRecord& e) {
    return std::tuple(e.number, e.parent, e.time, e.node, e.peer, e.round, e.phase, e.detail, e.kind, e.bits, e.digest);
}

TEST_CASE("a trace gives back every field; cut off, it gives its whole blocks; damaged, it says so") {
    const TemporaryFolder folder;
    const std::string path = folder.path() / "events.trace";
    const std::vector<EventRecord> events = write_random_trace(path, 40'000);
    trace::Reader whole(path);
    REQUIRE(whole.events() == events.size());
    CHECK_FALSE(whole.loss());
    CHECK(whole.inputs().at("memory:a") == "bytes");
    CHECK(std::ranges::all_of(
        events, [&](const EventRecord& event) { return fields_of(whole.event(event.number)) == fields_of(event); }));

    std::string bytes = read_file(path, 1U << 24U);
    write_file(path, bytes.substr(0, bytes.size() / 2));
    trace::Reader cut(path);
    CHECK(cut.events() == trace::kBlockEvents);
    CHECK(has(cut.loss().value(), "16384"));

    bytes[bytes.size() / 2] ^= 1;
    write_file(path, bytes);
    CHECK_THROWS_AS(trace::Reader(path).event(20'000), InputError);
}

}  // namespace

}  // namespace hearsay
