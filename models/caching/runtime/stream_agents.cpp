#include "models/caching/runtime/agents.hpp"
#include "models/coding/rateless_decoder.hpp"

namespace hearsay {
namespace {

/// Concatenates a block's messages, reading from the library or from a cache.
template <class Store>
Bytes source_of(const Block& block, const Broadcast& sent, const Store& store) {
    const std::size_t size = static_cast<std::size_t>(block.length) * store.symbol_bytes();
    Bytes source;
    source.reserve(size);
    prefer_large_pages(source.data(), size);
    source.resize(size);
    std::span<std::uint8_t> rest(source);
    for (const std::uint32_t message : block.messages) {
        const std::size_t bytes = store.length(sent.messages[message]) * store.symbol_bytes();
        for (const Term& term : sent.messages[message]) store.add(term, rest.first(bytes));
        rest = rest.subspan(bytes);
    }
    return source;
}

class StreamTransmitter final : public Transmitter {
public:
    StreamTransmitter(const SharedKnowledge& shared, const Library& library, std::uint32_t max_uses)
        : Transmitter(shared, library, max_uses), turns_(shared.channel.levels()) {
        for (const Stream& stream : shared.plan.streams) {
            Source& source =
                sources_.emplace_back(Source{stream.labelled_members(), std::vector<CodedRun>(turns_.size())});
            for (const Block& block : stream.blocks)
                source.blocks.push_back(source_of(block, shared.plan.delivery.sent, library));
        }
        for (std::size_t level = 0; level < turns_.size(); ++level) schedule(level);
    }

    [[nodiscard]] bool is_near_end() const override { return uses_ + 1 >= max_uses_; }

    void visit(StateVisit& state) override {
        Transmitter::visit(state);
        state.keep("turns", turns_);
    }

private:
    /// A stream's next turn on a level. Turns come at (count + 1/2)/share, so each share is met at all times.
    struct Turn {
        double due = 0;
        std::size_t stream = 0;  ///< one past the last stands for idle time
        double share = 0;
        std::uint64_t count = 0;
        bool operator<(const Turn& other) const { return std::tie(due, stream) > std::tie(other.due, other.stream); }

        void visit(StateVisit& state) { state.keep("due", due, "stream", stream, "share", share, "count", count); }
    };
    /// The next symbols of a stream on one level, encoded in advance.
    struct CodedRun {
        std::uint64_t first = 0;
        std::uint64_t end = 0;
        Bytes symbols;
    };
    struct Source {
        UserSet members;
        std::vector<CodedRun> runs;  ///< by level
        std::vector<Bytes> blocks{};
    };

    void schedule(std::size_t level) {
        double idle = 1;
        for (std::size_t stream = 0; stream < sources_.size(); ++stream) {
            const double share = shared_.plan.streams[stream].levels[level];
            if (share > 0) turns_[level].push_back({0.5 / share, stream, share});
            idle -= share;
        }
        if (idle > 1e-9) turns_[level].push_back({0.5 / idle, sources_.size(), idle});
        std::make_heap(turns_[level].begin(), turns_[level].end());
    }

    void encode(const Turn& turn, std::uint32_t level, std::uint8_t* symbol) {
        const std::vector<RatelessCode>& codes = shared_.plan.streams[turn.stream].codes;
        Source& source = sources_[turn.stream];
        const std::size_t width = library_.symbol_bytes();
        CodedRun& run = source.runs[level];
        if (turn.count >= run.end) {
            run.symbols.assign(codes[0].run_length() * width, 0);
            run.first = turn.count;
            run.end = turn.count + codes[0].run_length();
            for (std::size_t block = 0; block < codes.size(); ++block)
                codes[block].add_run(source.blocks[block], RatelessCode::id(level, turn.count), run.symbols.data());
        }
        xor_bytes(symbol, &run.symbols[(turn.count - run.first) * width], width);
    }

    void use_channel() override {
        Simulator& kernel = shared_.kernel;
        const std::size_t width = library_.symbol_bytes();
        Message& use = kernel.messages().acquire(++uses_, 0);
        const std::span<std::uint8_t> symbols = use.payload.append<std::uint8_t>(Element::byte, turns_.size() * width);
        std::ranges::fill(symbols, 0);
        labels_.assign(kLabelFields * turns_.size(), -1);
        for (std::uint32_t level = 0; level < turns_.size(); ++level) {
            std::pop_heap(turns_[level].begin(), turns_[level].end());
            Turn& turn = turns_[level].back();
            if (turn.stream < sources_.size()) {
                encode(turn, level, &symbols[level * width]);
                std::ranges::copy(label(turn.stream, turn.count, sources_[turn.stream].members),
                                  &labels_[kLabelFields * level]);
                use.bits += Bits{8 * width};
            }
            turn.due = (static_cast<double>(++turn.count) + 0.5) / turn.share;
            std::push_heap(turns_[level].begin(), turns_[level].end());
        }
        use.payload.append(Element::control, std::span<const double>(labels_));
        broadcast(use);
        if (is_near_end()) kernel.pause();

        const Time end = kernel.now() + shared_.channel.duration;
        const bool goes_on = uses_ < max_uses_;
        kernel.signal(end, goes_on ? events::kChannelUse : events::kHalt, id(), goes_on ? uses_ + 1 : uses_);
    }

    std::vector<Source> sources_;           ///< by stream
    std::vector<std::vector<Turn>> turns_;  ///< a heap for each level
    Numbers labels_;
};

class StreamUser final : public User {
public:
    StreamUser(const SharedKnowledge& shared, std::uint32_t id, const Cache& cache, std::function<void()> settled)
        : User(shared, id, cache, std::move(settled)), symbol_(cache.symbol_bytes()) {
        for (const Stream& stream : shared.plan.streams) {
            const std::unique_ptr<Reception>& reception = receptions_.emplace_back(reception_of(stream));
            if (!reception) continue;
            ++open_;
            needed_ += static_cast<double>(reception->decoder.unknowns());
            unreachable_ += stream.reception(shared.channel.ccdf[id]) > 0 ? 0 : 1;
        }
    }

    void visit(StateVisit& state) override {
        User::visit(state);
        for (std::unique_ptr<Reception>& reception : receptions_) {
            bool is_open = reception != nullptr;
            state.keep("is_open", is_open);
            if (!is_open) reception.reset();
            if (reception) state.keep("decoder", reception->decoder);
        }
    }

    [[nodiscard]] NamedValues state() const override {
        Numbers received;
        Numbers symbols;
        for (const auto& reception : receptions_) {
            if (!reception) continue;
            received.push_back(static_cast<double>(reception->decoder.received()));
            symbols.push_back(static_cast<double>(reception->decoder.unknowns()));
        }
        NamedValues state = User::state();
        state.set("received", received);
        state.set("symbols", symbols);
        return state;
    }

private:
    struct Reception {
        RatelessDecoder decoder;
        std::vector<const Block*> unknown;
        std::vector<std::pair<const RatelessCode*, Bytes>> known{};
    };

    /// Null if the user needs nothing from this stream.
    [[nodiscard]] std::unique_ptr<Reception> reception_of(const Stream& stream) const {
        const auto solves = [this](const Block& block) { return std::ranges::binary_search(block.solvers, id_); };
        if (std::ranges::none_of(stream.blocks, solves)) return nullptr;
        std::vector<RatelessCode> codes;
        std::vector<const Block*> unknown;
        std::vector<std::pair<const RatelessCode*, Bytes>> known;
        for (std::size_t at = 0; at < stream.blocks.size(); ++at) {
            const Block& block = stream.blocks[at];
            if (solves(block)) {
                codes.push_back(stream.codes[at]);
                unknown.push_back(&block);
            } else {
                known.emplace_back(&stream.codes[at], source_of(block, shared_.plan.delivery.sent, cache_));
            }
        }
        return std::make_unique<Reception>(
            Reception{RatelessDecoder(codes, shared_.solver_scratch), unknown, std::move(known)});
    }

    void receive(const Event& delivery) override {
        const Part* symbols = delivery.message->payload.begin();
        const std::span<const double> labels = symbols->next()->values<double>();
        for (std::uint32_t level = 0; level < delivery.detail(); ++level) {
            const double* label = &labels[Transmitter::kLabelFields * level];
            if (label[0] < 0) continue;
            std::unique_ptr<Reception>& reception = receptions_[static_cast<std::size_t>(label[0])];
            const std::uint64_t symbol_id = RatelessCode::id(level, static_cast<std::uint64_t>(label[1]));
            if (!reception || !take(*reception, symbol_id, &symbols->values<std::uint8_t>()[level * symbol_.size()]))
                continue;
            keep_messages(*reception);
            reception.reset();
            --open_;
        }
    }

    /// Returns whether the stream is now decoded.
    bool take(Reception& reception, std::uint64_t symbol_id, const std::uint8_t* symbol) {
        useful_ += reception.decoder.received() < reception.decoder.unknowns() ? 1 : 0;
        if (reception.known.empty()) return reception.decoder.add(symbol_id, symbol);
        std::copy_n(symbol, symbol_.size(), symbol_.begin());
        for (const auto& [code, source] : reception.known) code->add_symbol(source, symbol_id, symbol_.data());
        return reception.decoder.add(symbol_id, symbol_.data());
    }

    void keep_messages(const Reception& reception) {
        for (std::size_t at = 0; at < reception.unknown.size(); ++at) {
            const std::uint8_t* next = reception.decoder.sources()[at].data();
            for (const std::uint32_t message : reception.unknown[at]->messages) {
                const std::size_t bytes = shared_.lengths[message] * symbol_.size();
                if (is_needed_[message]) received_[message].assign(next, next + bytes);
                next += bytes;
            }
        }
    }

    std::vector<std::unique_ptr<Reception>> receptions_;  ///< by stream; null if it is not needed, or decoded
    std::vector<bool> is_needed_ = needed_messages();     ///< a merged stream also holds the messages of others
    Bytes symbol_;
};

}  // namespace

AgentMaker stream_agents() { return AgentMaker::of<StreamUser, StreamTransmitter>(); }

}  // namespace hearsay
