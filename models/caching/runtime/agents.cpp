#include "models/caching/runtime/agents.hpp"

#include <fmt/format.h>

namespace hearsay {
namespace {

/// Demands, and their announcement, are free: they take no time and count no bits. They use round number 0.
void post_demands(Transport& transport, std::uint32_t from, std::uint32_t first, std::uint32_t end,
                  std::span<const std::uint32_t> demands) {
    MessagePool& pool = transport.kernel().messages();
    Message& message = pool.acquire(0, 0);
    std::ranges::copy(demands, message.payload.append<double>(Element::control, demands.size()).begin());
    seal(message);
    for (std::uint32_t to = first; to < end; ++to) transport.send_free(from, to, message);
    pool.release(&message);
}

}  // namespace

void Transmitter::handle(const Event& event) {
    Simulator& kernel = shared_.kernel;
    if (event.kind() == events::kChannelUse) return use_channel();
    if (event.kind() == events::kHalt) return kernel.end({});
    if (event.kind() != events::kDelivery) return handle_feedback(event);
    if (++demands_received_ < shared_.demands.size()) return;
    post_demands(shared_.transport, index(id()), 0, index(id()), shared_.demands);
    kernel.signal(kernel.now(), events::kChannelUse, id(), 1);
}

void Transmitter::broadcast(Message& message) {
    seal(message);
    shared_.transport.send(index(id()), {users_}, message);
    shared_.kernel.messages().release(&message);
}

NamedValues Transmitter::state() const {
    NamedValues state;
    state.set("channel_uses", static_cast<double>(uses_));
    state.set("demands", Numbers(shared_.demands.begin(), shared_.demands.end()));
    state.set("messages", static_cast<double>(shared_.plan.delivery.sent.messages.size()));
    state.set("streams", static_cast<double>(shared_.plan.streams.size()));
    return state;
}

void User::start() {
    const auto transmitter = static_cast<std::uint32_t>(shared_.channel.users());
    post_demands(shared_.transport, id_, transmitter, transmitter + 1, std::span(&shared_.demands[id_], 1));
}

void User::handle(const Event& event) {
    if (is_settled_ || event.kind() != events::kDelivery) return;
    if (event.round() > 0) receive(event);
    settle_if_complete();
}

std::vector<bool> User::needed_messages() const {
    const Delivery& delivery = shared_.plan.delivery;
    std::vector<bool> is_needed(delivery.sent.messages.size());
    for (const std::uint32_t message : delivery.decodings[id_].needed_messages(delivery.sent))
        is_needed[message] = true;
    return is_needed;
}

Bytes User::decode() {
    const Delivery& delivery = shared_.plan.delivery;
    return rebuild(shared_.demands[id_], delivery.decodings[id_], delivery.sent, cache_, std::exchange(received_, {}));
}

void User::settle_if_complete() {
    if (open_ > unreachable_) return;
    is_settled_ = true;
    if (open_ == 0) {
        file_ = decode();
        const std::int64_t uses = shared_.kernel.now().ns / shared_.channel.duration.ns;
        finished_at_ = static_cast<double>(uses);
    }
    settled_();
}

std::optional<std::string> User::waiting() const {
    if (file_) return std::nullopt;
    const std::string reason = fmt::format("no level that carries {} of its messages", unreachable_);
    const bool hears_nothing = shared_.channel.ccdf[id_][0] == 0;
    return fmt::format("user {} waits for the transmitter, but receives {}", id_, hears_nothing ? "nothing" : reason);
}

NamedValues User::state() const {
    NamedValues state;
    state.set("demand", static_cast<double>(shared_.demands[id_]));
    state.set("decoded", file_ ? 1.0 : 0.0);
    state.set("awaited", static_cast<double>(open_));
    return state;
}

}  // namespace hearsay
