#include "models/learning/runtime/server_rounds.hpp"
#include "models/network/transport/partial_messages.hpp"

namespace hearsay {

namespace {

/// Each coordinate's mean is then over the answers that have it, as a mean is over the answers that came.
void cover_gaps(std::span<const ReceivedMessage> answers) {
    std::vector<Message*> messages;
    Numbers weights;
    for (const ReceivedMessage& answer : answers) {
        messages.push_back(answer.message);
        weights.push_back(answer.weight);
    }
    fill_gaps_with_mean(messages, weights);
}

}  // namespace

std::unique_ptr<Selection> make_selection(const RunEnvironment& environment, std::size_t clients) {
    const Settings key = environment.algorithm["selection"];
    if (!key) return make_uniform_selection();
    return key.make(kSelection, clients, std::min(environment.setup.nodes_at_work(), clients));
}

template <class Real>
ServerRounds<Real>::ServerRounds(NodeServices<Real>& services, const ServerTree& tree, Server<Real>& server,
                                 std::uint32_t node)
    : services_(services),
      tree_(tree),
      server_(server),
      node_(node),
      children_(services.network.topology.children(node)),
      count_(tree.is_lowest(node) ? std::min(services.setup.nodes_at_work(), children_.size()) : children_.size()),
      streams_(selection_streams(services.network.context.seed())),
      selection_(tree.is_lowest(node) ? make_selection(services, children_.size()) : make_uniform_selection()),
      requester_(services.network, node) {
    for (const std::uint32_t child : children_) shares_.push_back(tree.share_of(child));
}

template <class Real>
Choice ServerRounds<Real>::make_choice() const {
    const std::uint32_t edge_round = tree_.has_middle_nodes ? first_exchange_ : 0;
    const DrawKey key{.sender = services_.network.topology.root() - node_, .round = round_, .attempt = edge_round};
    Choice choice{
        .t = choices_, .count = count_, .shares = shares_, .streams = streams_, .key = key, .answered = answered_};
    if (services_.availability().has_churn())
        choice.is_away = [this](std::uint32_t client) { return services_.availability().is_away(children_[client]); };
    return choice;
}

template <class Real>
std::vector<std::uint32_t> ServerRounds<Real>::nodes_of(Clients clients) const {
    if (!tree_.has_middle_nodes) return clients;
    for (std::uint32_t& client : clients) client = children_[client];
    return clients;
}

template <class Real>
std::uint32_t ServerRounds<Real>::place_of(std::uint32_t child) const {
    if (!tree_.has_middle_nodes) return child;
    return static_cast<std::uint32_t>(std::ranges::lower_bound(children_, child) - children_.begin());
}

// Each client is invited independently, as the proof of DP-FedAvg needs.
template <class Real>
Clients ServerRounds<Real>::sample_independently() const {
    Clients invited;
    const double rate = static_cast<double>(count_) / static_cast<double>(children_.size());
    streams_({.round = round_, .attempt = services_.probe.trial}).each_with_chance(children_.size(), rate, invited);
    enforce_attendance(services_.probe.attendance, services_.probe.node, invited);
    std::erase_if(invited, [&](std::uint32_t client) { return services_.availability().is_away(client); });
    return invited;
}

template <class Real>
bool ServerRounds<Real>::begin(std::uint32_t round, std::uint32_t exchange) {
    round_ = round;
    ++choices_;
    first_exchange_ = tree_.polls ? 1 : exchange;
    if (tree_.polls) return poll();
    return begin_questions(services_.setup.privacy.hides_clients ? sample_independently()
                                                                 : selection_->choose(make_choice()));
}

template <class Real>
bool ServerRounds<Real>::poll() {
    is_polling_ = true;
    requester_.begin_round(round_, nodes_of(selection_->candidates(make_choice())), {});
    ServerRound<Real> step(services_, node_, round_, draws, requester_.asked(), nullptr);
    step.write_to(requester_.begin_question());
    step.send(server_.x);
    requester_.send_question();
    return requester_.is_complete() && end_poll();
}

template <class Real>
bool ServerRounds<Real>::end_poll() {
    is_polling_ = false;
    requester_.close_exchange();
    requester_.end_round();
    Choice choice = make_choice();
    const ServerRound<Real> step = view(requester_.answers, draws, nullptr);
    for (const ReceivedMessage& answer : requester_.answers)
        choice.losses.emplace_back(answer.sender, step.scalar(answer));
    requester_.release_answers();
    // A poll may take no time, so with nobody to ask afterwards the clock could stand still.
    return begin_questions(choice.losses.empty() ? make_uniform_selection()->choose(choice)
                                                 : selection_->choose(choice));
}

template <class Real>
bool ServerRounds<Real>::begin_questions(Clients chosen) {
    exchange_count_ = services_.setup.scheduling.exchanges;
    // With secret clients a round lasts until its deadline, or who takes part would shift the later rounds in time.
    const Requester::Terms terms{.first_exchange = first_exchange_,
                                 .wait_for = tree_.is_lowest(node_) ? services_.network.exchanges.wait_for() : 0,
                                 .deadlines = tree_.deadlines(node_),
                                 .lasts_until_deadline = services_.setup.privacy.hides_clients};
    requester_.begin_round(round_, nodes_of(std::move(chosen)), terms);
    ask();
    return requester_.is_complete() && close_exchange();
}

template <class Real>
ServerRound<Real> ServerRounds<Real>::view(std::span<ReceivedMessage> answers, DrawCounts& counts,
                                           std::uint32_t* exchange_count) {
    for (ReceivedMessage& answer : answers) answer.weight = tree_.share_of(answer.sender);
    if (services_.network.exchanges.may_have_gaps()) cover_gaps(answers);
    ServerRound<Real> step(services_, node_, round_, counts, requester_.asked(), exchange_count);
    step.exchange = requester_.exchange() - first_exchange_;
    step.heard = answers;
    return step;
}

template <class Real>
void ServerRounds<Real>::ask() {
    Outbox& outbox = requester_.begin_question();
    ServerRound<Real> step = view(requester_.answers, draws, &exchange_count_);
    step.write_to(outbox);
    server_.ask(step);
    ends_run |= step.ends_run();
    services_.reports.commit(node_);
    if (requester_.drop_unaddressed() && services_.privacy) services_.privacy->note_adaptive_count();
    if (services_.buffers.are_sent() && step.exchange == 0) services_.buffers.attach(node_, outbox, true);
    requester_.send_question();
}

template <class Real>
bool ServerRounds<Real>::has_enough() {
    std::vector<ReceivedMessage> arrived = requester_.arrived();
    DrawCounts counts = draws;
    ServerRound<Real> step = view(arrived, counts, nullptr);
    return server_.is_enough(step);
}

template <class Real>
bool ServerRounds<Real>::take(const Event& event) {
    const bool is_complete = requester_.take(event);
    if (is_polling_) return is_complete && end_poll();
    const bool asks_condition = services_.network.exchanges.has_own_condition() && requester_.is_current(event);
    return (is_complete || (asks_condition && has_enough())) && close_exchange();
}

template <class Real>
bool ServerRounds<Real>::close_exchange() {
    const bool can_ask_again = requester_.close_exchange();
    const bool is_last = requester_.exchange() - first_exchange_ + 1 >= exchange_count_;
    if (is_last || !can_ask_again) {
        update(is_last);
        return true;
    }
    requester_.begin_next_exchange();
    ask();
    return false;
}

template <class Real>
void ServerRounds<Real>::update(bool has_asked_all) {
    requester_.end_round();
    const std::uint32_t last_question = first_exchange_ + exchange_count_ - 1;
    requester_.settle_answers(has_asked_all, tree_.has_middle_nodes ? std::nullopt : std::optional(last_question));
    has_heard = !requester_.answers.empty();
    answered_.clear();
    for (const ReceivedMessage& answer : requester_.answers) {
        if (answer.message->round == round_) answered_.push_back(place_of(answer.sender));
    }

    ServerRound<Real> step = view(requester_.answers, draws, nullptr);
    step.read_back(requester_.outbox);
    if (services_.buffers.are_sent()) services_.buffers.mix(node_, 0, step.heard);
    server_.update(step);
    if (!is_finite(server_.x)) throw NotFinite();
    ends_run |= step.ends_run();
    services_.reports.commit(node_);
    requester_.release_answers();
}

template <class Real>
void ServerRounds<Real>::visit(StateVisit& state) {
    state.keep("requester", requester_, "selection", *selection_, "draws", draws, "round", round_, "choices", choices_);
    state.keep("first_exchange", first_exchange_, "exchange_count", exchange_count_, "is_polling", is_polling_,
               "answered", answered_);
    state.keep("ends_run", ends_run, "x", server_.x, "algorithm", server_);
}

template class ServerRounds<float>;
template class ServerRounds<double>;

}  // namespace hearsay
