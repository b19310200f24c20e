#include "models/network/runtime/exchange.hpp"

#include <set>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "models/network/transport/partial_messages.hpp"
#include "sim/config/limits.hpp"

namespace hearsay {
namespace {

inline std::size_t place_among(std::span<const std::uint32_t> senders, std::uint32_t sender) {
    if (senders.size() > 16)
        return static_cast<std::size_t>(std::ranges::lower_bound(senders, sender) - senders.begin());
    std::size_t place = 0;
    for (const std::uint32_t other : senders) place += other < sender ? 1 : 0;  // with no branch to mispredict
    return place;
}

}  // namespace

void Exchanges::configure(const Settings& algorithm, Defaults defaults, std::size_t message_bytes) {
    max_rounds_ahead_ = static_cast<std::uint32_t>(
        std::clamp<std::size_t>(limits::kBytesAhead / message_bytes, 10'000, limits::kRoundsAhead));
    on_missing_ = defaults.on_missing;
    if (const Settings rule = algorithm["on_missing"]) {
        if (rule.text() == "keep_own") on_missing_ = OnMissing::keep_own;
        if (rule.text() == "last_received") on_missing_ = OnMissing::last_received;
        if (rule.text() == "retransmit") on_missing_ = OnMissing::retransmit;
    }
    if (on_missing_ == OnMissing::retransmit) transport_.resend_phases(~0U);
    // By default a link that goes down holds nobody up: all later rounds would start late, on links that are gone.
    if (on_missing_ == OnMissing::retransmit && algorithm["on_missing"]) transport_.wait_for_links();
    may_have_gaps_ = transport_.allows_partial() && on_missing_ != OnMissing::retransmit;
    if (algorithm["period"]) period_ = algorithm["period"].time();
    if (transport_.link_events() != nullptr && !algorithm["period"])
        algorithm["period"].fail(R"(missing: the links change in time, so give the time between rounds, such as "1s")");
    if (algorithm["deadline"]) {
        deadline_ = algorithm["deadline"].time();
        timers_.resize(graph_.nodes());
    }
    if (algorithm["wait_for"]) wait_for_ = static_cast<std::uint32_t>(algorithm["wait_for"].count());
    has_own_condition_ = defaults.has_own_condition;
    keeps_late_ = algorithm["on_late"] && algorithm["on_late"].text() == "next";
    if (keeps_late_ && !may_close_early())
        algorithm["on_late"].fail("without a deadline or wait_for no message is late: add one, or remove this key");
    catches_up_ = algorithm["catch_up"] ? algorithm["catch_up"].flag() : defaults.catches_up && may_close_early();
    if (catches_up_ && !may_close_early())
        algorithm["catch_up"].fail(
            "without a deadline no node falls behind: add a deadline or wait_for, or remove this key");
}

void Exchanges::note_late(std::uint32_t node, Message* message) {
    ++transport_.ledger().waits.late;
    transport_.note_disuse(message, node, keeps_late_ ? Disuse::late_but_kept : Disuse::late);
    if (!keeps_late_) return;
    Message*& kept = late_[{node, message->sender, message->draw_phase()}];
    if (kept == nullptr || kept->round < message->round)
        kernel_.messages().release(std::exchange(kept, MessagePool::hold(message)));
}

void Exchanges::skip(std::uint32_t node, Message* message) {
    transport_.note_disuse(message, node, Disuse::skipped);
    kernel_.messages().release(message);
}

std::vector<ReceivedMessage> Exchanges::take_late(std::uint32_t node, std::optional<std::uint32_t> number) {
    std::vector<ReceivedMessage> latest;
    for (auto entry = late_.lower_bound({node, 0, 0}); entry != late_.end() && entry->first[0] == node;) {
        Message* message = entry->second;
        if (number && *number != message->draw_phase()) {
            ++entry;
            continue;
        }
        entry = late_.erase(entry);
        if (latest.empty() || latest.back().sender != message->sender) {
            latest.push_back({message, 0, message->sender});
            continue;
        }
        if (latest.back().message->round <= message->round) std::swap(latest.back().message, message);
        kernel_.messages().release(message);
    }
    return latest;
}

void Exchanges::substitute_late(std::uint32_t node, std::uint32_t number, std::span<ReceivedMessage> terms) {
    std::vector<ReceivedMessage> late = take_late(node, number);
    for (ReceivedMessage& each : late) {
        const auto term = std::ranges::lower_bound(terms, each.sender, {}, &ReceivedMessage::sender);
        if (term != terms.end() && term->sender == each.sender && term->message == nullptr)
            std::swap(term->message, each.message);
    }
    release(late);
}

void Exchanges::use_last_received(std::uint32_t node, std::uint32_t exchange, std::span<ReceivedMessage> terms) {
    LinkTable<Message*>& by_link = last_received_[exchange];
    if (by_link.empty()) by_link.allocate(graph_);
    for (ReceivedMessage& term : terms) {
        Message*& last = by_link.at(graph_.link(term.sender, node).value(), {term.sender, node});
        if (may_have_gaps_ && term.message != nullptr && last != nullptr) fill_gaps(*term.message, last->payload);
        if (term.message != nullptr) kernel_.messages().release(std::exchange(last, term.message));
        if (last != nullptr) term.message = MessagePool::hold(last);
    }
}

// On an undirected graph without a deadline, a neighbour is at most one exchange ahead.
void Exchange::reserve(Exchanges& all, std::uint32_t senders) {
    if (senders > 0) inbox_.reserve(2 * senders - 1, all.kernel_.arena());
}

void Exchange::open(Exchanges& all, std::uint32_t node, std::uint32_t round, std::uint32_t number,
                    std::uint32_t senders, std::uint32_t enough) {
    const bool has_leapt = round > round_ + 1;
    round_ = round;
    number_ = static_cast<std::uint16_t>(number);
    is_open_ = true;
    missing_ = senders;
    needed_ = enough > 0 ? static_cast<std::int32_t>(enough) : std::numeric_limits<std::int32_t>::max();
    // Entries for rounds or exchanges that the node has left out are of no use.
    inbox_.keep_only([&](const InboxEntry& entry) {
        const bool is_of_use = !has_leapt && (entry.is_of_round(round) || entry.is_of_round(round + 1));
        if (!is_of_use) all.skip(node, entry.message());
        if (is_of_use && is_current(entry)) count_in(entry);
        return is_of_use;
    });
    if (!all.backlog_.empty()) fetch_backlog(all, node);
}

void Exchange::fetch_backlog(Exchanges& all, std::uint32_t node) {
    const auto first = all.backlog_.lower_bound({node, 0});
    const auto end = all.backlog_.upper_bound({node, round_ + 1});
    for (auto entry = first; entry != end; ++entry) {
        const std::uint32_t round = entry->first.second;
        for (const InboxEntry& entry : entry->second) {
            if (round < round_) {
                all.skip(node, entry.message());
                continue;
            }
            inbox_.add(entry, all.kernel_.arena());
            if (is_current(entry)) count_in(entry);
        }
    }
    all.backlog_.erase(first, end);
}

bool Exchange::take_notice(Exchanges& all, const Event& event) {
    if (event.kind() == events::kTimer) return is_overdue_ = true;
    const bool is_silence = event.kind() == events::kSilence;
    if (!is_silence && !all.transport_.is_final(event)) return false;
    const std::uint32_t number = is_silence ? event.detail() & ~kThisExchangeOnly : event.message->draw_phase();
    const bool is_absence = is_silence && (event.detail() & kThisExchangeOnly) == 0;
    return add(all, index(event.node), event.round(), number,
               InboxEntry(index(event.peer), event.round(), number, is_absence));
}

void Exchange::put_aside(Exchanges& all, std::uint32_t node, std::uint32_t round, InboxEntry entry) const {
    all.backlog_[{node, round}].push_back(entry);
    if (all.catches_up_) {
        // The node will skip to the latest of these rounds, so the others' messages need not be kept.
        const auto first = all.backlog_.lower_bound({node, 0});
        const auto latest = std::prev(all.backlog_.lower_bound({node + 1, 0}));
        for (auto entry = first; entry != latest; ++entry) {
            for (const InboxEntry& skipped : entry->second) all.skip(node, skipped.message());
        }
        all.backlog_.erase(first, latest);
        return;
    }
    if (round - round_ <= all.max_rounds_ahead_) return;
    const std::string reason =
        fmt::format("node {} is more than {} rounds ahead of node {}, whose inbox is full: set algorithm.catch_up",
                    entry.sender(), all.max_rounds_ahead_, node);
    all.kernel_.end({Status::stalled, reason, NodeId{node}});
}

void Exchange::close(Exchanges& all, std::span<const std::uint32_t> senders, const double* weights, bool goes_on,
                     std::vector<ReceivedMessage>& terms) {
    is_open_ = false;
    if (is_overdue_) all.transport_.ledger().waits.overdue += missing_;
    terms.clear();
    for (std::size_t at = 0; at < senders.size(); ++at) {
        ReceivedMessage& term = terms.emplace_back();
        term.weight = weights != nullptr ? weights[at] : 0;
        term.sender = senders[at];
    }
    inbox_.keep_only([&](InboxEntry& entry) {
        if (!is_current(entry)) return true;
        terms[place_among(senders, entry.sender())].message = entry.message();
        if (!goes_on || !entry.is_absence()) return false;
        entry = InboxEntry(entry.sender(), round_, number_ + 1U, true);
        return true;
    });
}

std::vector<ReceivedMessage> Exchange::arrived(std::span<const std::uint32_t> senders, const double* weights) const {
    std::vector<ReceivedMessage> messages;
    for (const InboxEntry& entry : inbox_.entries()) {
        if (!is_current(entry) || entry.message() == nullptr) continue;
        const double weight = weights != nullptr ? weights[place_among(senders, entry.sender())] : 0;
        messages.push_back({entry.message(), weight, entry.sender()});
    }
    std::ranges::sort(messages, {}, &ReceivedMessage::sender);
    return messages;
}

std::uint32_t Exchange::latest_round(const Exchanges& all, std::uint32_t node) const {
    const auto end = all.backlog_.lower_bound({node + 1, 0});
    const bool has_backlog = end != all.backlog_.begin() && std::prev(end)->first.first == node;
    return has_backlog ? std::prev(end)->first.second : round_;
}

std::string Exchange::describe_wait(std::span<const std::uint32_t> senders) const {
    std::set<std::uint32_t> awaited(senders.begin(), senders.end());
    for (const InboxEntry& entry : inbox_.entries()) {
        if (is_current(entry)) awaited.erase(entry.sender());
    }
    const std::vector<std::uint32_t> nodes(awaited.begin(), awaited.end());
    return fmt::format("waits for {} in round {}{}", name_nodes(nodes), round_,
                       number_ > 0 ? fmt::format(", exchange {}", number_) : "");
}

void Exchange::visit(Exchanges& all, StateVisit& state) {
    inbox_.visit(state, all.kernel_.arena());
    state.keep("round", round_, "missing", missing_, "needed", needed_, "number", number_, "is_open", is_open_,
               "is_overdue", is_overdue_);
}

std::string name_nodes(std::span<const std::uint32_t> nodes) {
    const std::size_t named = std::min<std::size_t>(nodes.size(), 4);
    return fmt::format("node{} {}{}", nodes.size() == 1 ? "" : "s", fmt::join(nodes.first(named), ", "),
                       named < nodes.size() ? fmt::format(" and {} more", nodes.size() - named) : "");
}

void require_enough_senders(const Settings& algorithm, std::size_t max_senders) {
    const Settings key = algorithm["wait_for"];
    if (key && key.count() > max_senders)
        key.fail(fmt::format("no exchange has more than {0} senders, so it could never be met: lower it to {0} or less",
                             max_senders));
}

Parameters round_parameters() {
    return {{"on_missing", type::choice({"keep_own", "last_received", "retransmit"}),
             "What happens when a message is lost. The default is retransmit in methods that conserve a sum or keep "
             "copies of their neighbours' state, and otherwise keep_own",
             kOptional},
            {"deadline", type::positive_time(), "The time from a round's start after which messages count as missing",
             kOptional},
            {"period", type::positive_time(),
             "Starts round t at (t − 1) · period, or when the previous round has ended if that is later. Where links "
             "change over time, the round uses those that are up at (t − 1) · period",
             kOptional},
            {"wait_for", type::integer(1, limits::kNodes),
             "Closes each exchange as soon as this many messages have arrived", kOptional},
            {"on_late", type::choice({"drop", "next"}),
             "What happens to a message that arrives after its exchange has closed. With next it is used in the next "
             "exchange, unless its sender's newer one has arrived. The default is drop",
             kOptional}};
}

Parameters peer_round_parameters() {
    const char* description =
        "Under a deadline or wait_for, a node that has fallen behind skips to its neighbours' round. "
        "It is on by default, except with privacy noise on the state";
    return round_parameters() + Parameters{{"catch_up", type::boolean(), description, kOptional}};
}

}  // namespace hearsay
