#include "models/caching/runtime/agents.hpp"

namespace hearsay {
namespace {

/// A channel use ends with the users' acknowledgements, which are free and instant. The transmitter's timer lets them
/// all arrive before the next use. A level's label has the number of its transmission.
class FeedbackTransmitter final : public Transmitter {
public:
    FeedbackTransmitter(const SharedKnowledge& shared, const Library& library, std::uint32_t max_uses)
        : Transmitter(shared, library, max_uses), scheme_(*shared.scheme) {}

    [[nodiscard]] bool is_near_end() const override { return uses_ + 1 >= max_uses_; }

    void visit(StateVisit& state) override {
        Transmitter::visit(state);
        state.keep("scheme", scheme_, "transmissions", transmissions_, "heard", heard_);
    }

private:
    void handle_feedback(const Event& event) override {
        if (event.kind() == events::kTimer) {
            const bool goes_on = uses_ < max_uses_;
            return shared_.kernel.signal(event.time, goes_on ? events::kChannelUse : events::kHalt, id(),
                                         goes_on ? uses_ + 1 : uses_);
        }
        for (std::size_t level = 0; level < std::min<std::size_t>(event.detail(), heard_.size()); ++level)
            heard_[level] |= only(index(event.peer));
    }

    void use_channel() override {
        for (std::size_t level = 0; level < heard_.size(); ++level)
            scheme_.on_feedback(transmissions_ - heard_.size() + level, heard_[level]);
        heard_.clear();

        const std::size_t width = library_.symbol_bytes();
        const std::size_t levels = shared_.channel.levels();
        symbols_.assign(levels * width, 0);
        labels_.assign(kLabelFields * levels, -1);
        for (std::size_t level = 0; level < levels; ++level) {
            const std::optional<UserSet> users = scheme_.send(std::span(symbols_).subspan(level * width, width));
            if (!users) break;
            std::ranges::copy(label(transmissions_++, 0, *users), &labels_[kLabelFields * level]);
            heard_.push_back(0);
        }
        if (heard_.empty()) return scheme_.on_end();

        Simulator& kernel = shared_.kernel;
        Message& use = kernel.messages().acquire(++uses_, 0);
        use.payload.append(Element::byte, std::span<const std::uint8_t>(symbols_));
        use.payload.append(Element::control, std::span<const double>(labels_));
        use.bits = Bits{8 * width * heard_.size()};
        broadcast(use);
        if (is_near_end()) kernel.pause();
        kernel.signal(kernel.now() + shared_.channel.duration, events::kTimer, id(), uses_);
    }

    InteractiveScheme& scheme_;
    std::uint64_t transmissions_ = 0;
    std::vector<UserSet> heard_;  ///< by level of the last use, as far as they carried anything
    Bytes symbols_;
    Numbers labels_;
};

class FeedbackUser final : public User {
public:
    FeedbackUser(const SharedKnowledge& shared, std::uint32_t id, const Cache& cache, std::function<void()> settled)
        : User(shared, id, cache, std::move(settled)), decoder_(shared.scheme->make_decoder(id, cache)) {
        open_ = decoder_->missing();
        needed_ = static_cast<double>(open_);
        if (shared.channel.ccdf[id][0] == 0) unreachable_ = open_;
    }

    // A user who has decoded still acknowledges, so that the feedback is that of the channel.
    void handle(const Event& event) override {
        if (event.kind() == events::kDelivery && event.round() > 0)
            shared_.kernel.signal(event.time, events::kAck, event.peer, event.round(), event.detail(), event.node);
        if (event.kind() == events::kErasure && open_ > 0) decoder_->miss(first_transmission(*event.message));
        User::handle(event);
    }

    /// A scheme may give up on a user.
    [[nodiscard]] std::optional<std::string> waiting() const override {
        return unreachable_ > 0 ? User::waiting() : std::nullopt;
    }

    void visit(StateVisit& state) override {
        User::visit(state);
        state.keep("decoder", *decoder_);
    }

private:
    static std::uint64_t first_transmission(const Message& use) {
        return static_cast<std::uint64_t>(use.payload.begin()->next()->values<double>()[0]);
    }

    void receive(const Event& delivery) override {
        const Part* symbols = delivery.message->payload.begin();
        const std::span<const double> labels = symbols->next()->values<double>();
        const std::size_t width = cache_.symbol_bytes();
        for (std::uint32_t level = 0; level < delivery.detail(); ++level) {
            const double transmission = labels[Transmitter::kLabelFields * level];
            if (transmission < 0) break;
            decoder_->hear(static_cast<std::uint64_t>(transmission),
                           symbols->values<std::uint8_t>().subspan(level * width, width));
        }
        open_ = decoder_->missing();
        useful_ = needed_ - static_cast<double>(open_);
    }

    Bytes decode() override { return assemble_file(shared_.demands[id_], cache_, decoder_->take_symbols()); }

    std::unique_ptr<SymbolDecoder> decoder_;
};

}  // namespace

AgentMaker feedback_agents() { return AgentMaker::of<FeedbackUser, FeedbackTransmitter>(); }

}  // namespace hearsay
