#include "models/caching/runtime/agents.hpp"

namespace hearsay {
namespace {

/// Each message takes one channel use per symbol. Its round is its number, counted from 1.
class LinkTransmitter final : public Transmitter {
public:
    LinkTransmitter(const SharedKnowledge& shared, const Library& library, std::uint32_t max_uses)
        : Transmitter(shared, library, max_uses),
          messages_(shared.plan.delivery.sent.messages),
          receivers_(shared.plan.delivery.users_in_need()) {
        skip_empty_messages();
    }

    [[nodiscard]] bool is_near_end() const override {
        return next_ < messages_.size() && uses_ + shared_.lengths[next_] > max_uses_;
    }

    void visit(StateVisit& state) override {
        Transmitter::visit(state);
        state.keep("next", next_);
    }

private:
    void skip_empty_messages() {
        while (next_ < messages_.size() && shared_.lengths[next_] == 0) ++next_;
    }

    [[nodiscard]] Time time_of(std::uint32_t uses) const { return Time{shared_.channel.duration.ns * uses}; }

    void use_channel() override {
        Simulator& kernel = shared_.kernel;
        if (next_ == messages_.size()) return;
        if (is_near_end()) return kernel.signal(time_of(max_uses_), events::kHalt, id(), next_ + 1);
        const std::size_t symbols = shared_.lengths[next_];
        Message& message = kernel.messages().acquire(next_ + 1, 0);
        write_xor(messages_[next_], library_, message);
        message.payload.append<double>(Element::control, label(next_, 0, set_of(receivers_[next_])));
        uses_ += static_cast<std::uint32_t>(symbols);
        broadcast(message);

        ++next_;
        skip_empty_messages();
        if (next_ < messages_.size()) kernel.signal(time_of(uses_), events::kChannelUse, id(), next_ + 1);
        if (is_near_end()) kernel.pause();
    }

    const std::vector<Xor>& messages_;
    std::vector<Users> receivers_;  ///< by message
    std::uint32_t next_ = 0;
};

}  // namespace

LinkUser::LinkUser(const SharedKnowledge& shared, std::uint32_t id, const Cache& cache, std::function<void()> settled)
    : User(shared, id, cache, std::move(settled)) {
    for (std::size_t message = 0; message < is_needed_.size(); ++message) {
        if (!is_needed_[message] || shared.lengths[message] == 0) continue;
        ++open_;
        needed_ += static_cast<double>(shared.lengths[message]);
    }
}

void LinkUser::receive(const Event& delivery) {
    const std::uint32_t message = delivery.round() - 1;
    if (!is_needed_[message]) return;
    const std::span<const std::uint8_t> bytes = delivery.message->payload.begin()->values<std::uint8_t>();
    received_.emplace_hint(received_.end(), message, Bytes(bytes.begin(), bytes.end()));
    useful_ += static_cast<double>(bytes.size()) / static_cast<double>(cache_.symbol_bytes());
    --open_;
}

AgentMaker link_agents() { return AgentMaker::of<LinkUser, LinkTransmitter>(); }

}  // namespace hearsay
