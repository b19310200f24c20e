#include "models/network/runtime/outbox.hpp"
#include "models/network/runtime/exchange.hpp"
#include "models/network/transport/partial_messages.hpp"

namespace hearsay {

void Outbox::prepare(MessagePool& pool, std::uint32_t sender, std::uint32_t round, std::uint32_t exchange) {
    common_ = &pool.acquire(round, exchange & 255U);
    common_->serial = exchange >> 8U;
    common_->sender = sender;
}

MessageBuilder Outbox::begin_writing() {
    cost_ = {};
    if (drafts_) drafts_->clear();
    return {common_, &cost_};
}

MessageBuilder Outbox::draft_for(std::size_t place) {
    if (!drafts_) drafts_ = std::make_unique<std::deque<Draft>>();
    while (drafts_->size() <= place) drafts_->emplace_back();
    Draft& draft = (*drafts_)[place];
    if (!std::exchange(draft.is_written, true)) {
        draft.message.payload.append_all(common_->payload);
        draft.message.bits = common_->bits;
        draft.cost = cost_;
    }
    return {&draft.message, &draft.cost};
}

std::vector<MessageBuilder> Outbox::builders() {
    std::vector<MessageBuilder> all{{common_, &cost_}};
    for (std::size_t place = 0; drafts_ && place < drafts_->size(); ++place) {
        if (Draft& draft = (*drafts_)[place]; draft.is_written) all.push_back({&draft.message, &draft.cost});
    }
    return all;
}

std::vector<std::uint32_t> Outbox::drop_unaddressed(std::vector<std::uint32_t>& receivers) {
    if (!has_drafts() || !common_->payload.empty()) return {};
    std::vector<std::uint32_t> dropped;
    std::vector<std::uint32_t> addressed;
    auto drafts = std::make_unique<std::deque<Draft>>();
    for (std::size_t place = 0; place < receivers.size(); ++place) {
        const Draft* draft = draft_at(place);
        (draft != nullptr ? addressed : dropped).push_back(receivers[place]);
    }
    if (dropped.empty()) return {};
    for (Draft& draft : *drafts_) {
        if (!draft.is_written) continue;
        Draft& kept = drafts->emplace_back();
        kept.message.payload.append_all(draft.message.payload);
        kept.message.bits = draft.message.bits;
        kept.cost = draft.cost;
        kept.is_written = true;
    }
    drafts_ = std::move(drafts);
    receivers = std::move(addressed);
    return dropped;
}

void Outbox::seal() {
    hearsay::seal(*common_);
    for (std::size_t place = 0; drafts_ && place < drafts_->size(); ++place) hearsay::seal((*drafts_)[place].message);
}

const Outbox::Draft* Outbox::draft_at(std::size_t place) const {
    const bool is_there = drafts_ && place < drafts_->size() && (*drafts_)[place].is_written;
    return is_there ? &(*drafts_)[place] : nullptr;
}

void Outbox::transmit(Transport& transport, const Recipients& recipients, double weight, bool even_if_empty) {
    if (has_drafts() || common_->payload.empty()) {
        transmit_one_by_one(transport, recipients, weight, even_if_empty);
    } else if (!recipients.nodes.empty() && transport.send(common_->sender, recipients, *common_)) {
        transport.charge(*common_, cost_, weight);
    }
    sent_ = std::exchange(common_, nullptr);
}

void Outbox::transmit_one_by_one(Transport& transport, const Recipients& recipients, double weight,
                                 bool even_if_empty) {
    MessagePool& pool = transport.kernel().messages();
    const std::uint32_t sender = common_->sender;
    bool has_sent_common = false;
    for (std::size_t place = 0; place < recipients.nodes.size(); ++place) {
        const Draft* draft = draft_at(place);
        if (draft != nullptr && !draft->message.payload.empty()) {
            Message& own = pool.acquire(common_->round, common_->phase);
            own.serial = common_->serial;
            own.sender = sender;
            own.bits = draft->message.bits;
            own.digest = draft->message.digest;
            own.payload.append_all(draft->message.payload);
            if (transport.send(sender, recipients.only(place), own)) transport.charge(own, draft->cost, weight);
            pool.release(&own);
        } else if (even_if_empty || !common_->payload.empty()) {
            has_sent_common |= transport.send(sender, recipients.only(place), *common_);
        } else {
            transport.send_silence(sender, recipients.nodes[place], common_->round,
                                   common_->draw_phase() | kThisExchangeOnly, transport.kernel().now());
        }
    }
    if (has_sent_common) transport.charge(*common_, cost_, weight);
}

void Outbox::withdraw(Transport& transport, std::uint32_t sender, const Recipients& recipients, std::uint32_t round,
                      std::uint32_t exchange) {
    for (const std::uint32_t receiver : recipients.nodes)
        transport.send_silence(sender, receiver, round, exchange, transport.kernel().now());
    if (common_ != nullptr) sent_ = std::exchange(common_, nullptr);
}

const Message* Outbox::sent(std::optional<std::size_t> place) const {
    const Draft* draft = place ? draft_at(*place) : nullptr;
    return draft != nullptr ? &draft->message : sent_;
}

void Outbox::cover_gaps(std::span<ReceivedMessage> terms, std::span<const std::uint32_t> receivers,
                        MessagePool& pool) const {
    for (ReceivedMessage& term : terms) {
        if (term.message == nullptr) continue;
        const auto place = std::ranges::lower_bound(receivers, term.sender);
        const bool is_receiver = place != receivers.end() && *place == term.sender;
        const Message* own = is_receiver ? sent(place - receivers.begin()) : sent();
        if (own != nullptr) fill_gaps(*term.message, own->payload);
        if (has_gaps(*term.message)) pool.release(std::exchange(term.message, nullptr));
    }
}

void Outbox::visit(StateVisit& state) {
    std::size_t drafts = drafts_ ? drafts_->size() : 0;
    state.keep("common", common_, "sent", sent_, "cost", cost_, "drafts", drafts);
    if (drafts > 0 && !drafts_) drafts_ = std::make_unique<std::deque<Draft>>();
    for (std::size_t place = 0; place < drafts; ++place)
        state.keep("draft", state.loads() ? drafts_->emplace_back() : (*drafts_)[place]);
}

}  // namespace hearsay
