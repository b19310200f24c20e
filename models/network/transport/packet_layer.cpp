#include "models/network/transport/packet_layer.hpp"

#include <fmt/format.h>
#include <algorithm>
#include "models/network/transport/partial_messages.hpp"
#include "models/network/transport/transport.hpp"
#include "sim/config/limits.hpp"

namespace hearsay {
namespace {

/// What fits in a flight's key. It bounds the retries of a partial message that must arrive whole.
constexpr std::uint32_t kMaxLosses = 4095;

/// The number in its message of a flight's packet. A first flight has all packets, and no list.
std::uint32_t packet_at(const PacketLayer::Retry& retry, std::size_t place) {
    return retry.packets.empty() ? static_cast<std::uint32_t>(place) : retry.packets[place];
}

}  // namespace

Bits PacketLayer::payload_of(const Flight& flight, std::uint32_t packet) const {
    const std::uint64_t size = profiles_.links[flight.link].packets.bits;
    return {std::min(size, flight.message->bits.count - packet * size)};
}

// The lost packets leave back to back, and none before one round trip has passed since it last left.
Time PacketLayer::time_of_retry(const Flight& flight, const Retry& before) const {
    const Time last_bit = std::min(flight.last_bit, flight.arrival);
    const Time first_bit = std::min(flight.first_bit, last_bit);
    const Bits header = profiles_.links[flight.link].header;
    Bits passed;  // of the packets so far that were not lost
    Bits longest_lead;
    for (std::size_t place = 0; place < is_lost_.size(); ++place) {
        const Bits bits = payload_of(flight, packet_at(before, place)) + header;
        if (is_lost_[place]) {
            longest_lead = std::max(longest_lead, passed + bits);
        } else {
            passed += bits;
        }
    }
    const double share =
        static_cast<double>(longest_lead.count) / static_cast<double>(std::max<std::uint64_t>(flight.bits.count, 1));
    const Time left = first_bit + Time::from_seconds(share * (last_bit - first_bit).seconds());
    return std::max(left + (transport_.time_of_notice(flight) - last_bit), kernel_.now());
}

void PacketLayer::schedule(const Flight& flight, Retry retry, Time time) {
    if (free_.empty()) {
        free_.push_back(static_cast<std::uint32_t>(retries_.size()));
        retries_.emplace_back();
    }
    const std::uint32_t number = free_.back();
    free_.pop_back();
    Bits payload;
    for (const std::uint32_t packet : retry.packets) payload += payload_of(flight, packet);
    retry.flight = {MessagePool::hold(flight.message),
                    flight.from,
                    flight.to,
                    flight.link,
                    flight.attempt,
                    profiles_.links[flight.link].wire_bits(payload),
                    time,
                    time};
    retry.flight.retry = number;
    retry.flight.losses = flight.losses + 1;
    retries_[number] = std::move(retry);
    due_[{time.ns, flight.from, flight.to, number}] = number;
    kernel_.post(time, events::kNack, NodeId{flight.from}, NodeId{flight.to}, *flight.message, flight.attempt);
}

// Whoever lands the flight holds its message too.
PacketLayer::Retry PacketLayer::end_retry(const Flight& flight) {
    if (flight.retry == 0) return {.packets = {}, .first_sent = flight.sent};
    free_.push_back(flight.retry);
    kernel_.messages().release(flight.message);
    return std::exchange(retries_[flight.retry], {});
}

std::optional<PacketLayer::Reception> PacketLayer::receive(const Flight& flight, bool is_cut) {
    const PacketFormat& format = profiles_.links[flight.link].packets;
    const std::uint64_t total = format.count(flight.message->bits);
    if (total > limits::kPackets) {
        throw InputError(
            fmt::format("network.link.packets.bits: a message has {} packets, and the limit is {}: raise it", total,
                        limits::kPackets));
    }
    const Retry before = end_retry(flight);
    if (FlightObserver* observer = transport_.observer(); observer != nullptr && flight.retry != 0)
        observer->delay_of(flight).earlier_packets = flight.sent - before.first_sent;
    is_lost_.assign(flight.retry == 0 ? total : before.packets.size(), false);
    const Passing worst = transport_.medium().lose_packets(flight, is_lost_);
    if (is_cut || worst == Passing::intact) return Reception{Passing::intact};

    Retry retry{.packets = {}, .first_sent = before.first_sent};
    for (std::size_t place = 0; place < is_lost_.size(); ++place) {
        if (is_lost_[place]) retry.packets.push_back(packet_at(before, place));
    }
    const bool must_be_whole = transport_.is_reliable(*flight.message);
    const bool insists = format.is_partial && must_be_whole && worst != Passing::erased_for_good;
    if (flight.losses < (insists ? kMaxLosses : format.retries)) {
        schedule(flight, std::move(retry), time_of_retry(flight, before));
        return std::nullopt;
    }
    if (!format.is_partial || must_be_whole || retry.packets.size() == total) return Reception{worst};
    return Reception{Passing::intact, &copy_without(*flight.message, retry.packets, format.bits, kernel_.messages())};
}

const PacketLayer::Retry* PacketLayer::take_due(const Event& nack) {
    std::array<std::int64_t, 4> key{nack.time.ns, index(nack.node), index(nack.peer), 0};
    const auto first = due_.lower_bound(key);
    key[3] = std::numeric_limits<std::int64_t>::max();
    for (auto entry = first, end = due_.upper_bound(key); entry != end; ++entry) {
        const Retry& retry = retries_[entry->second];
        if (retry.flight.message != nack.message) continue;
        due_.erase(entry);
        return &retry;
    }
    return nullptr;
}

}  // namespace hearsay
