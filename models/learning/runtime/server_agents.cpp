#include <fmt/format.h>

#include "models/learning/api/server.hpp"
#include "models/learning/runtime/learning_world.hpp"
#include "models/network/runtime/client_selection.hpp"

namespace hearsay {
namespace {

/// Asks the round's clients, waits for each one's word, and asks again or updates.
template <class Real>
class ServerAgent final : public NodeAgent<Real> {
public:
    using NodeAgent<Real>::node;
    using NodeAgent<Real>::updates;

    ServerAgent(NodeServices<Real>& services, const Prototype<Server<Real>>& prototype)
        : services_(services),
          exchanges_(*services.exchanges),
          selection_(services.context.seed(), services.setup.nodes, services.setup.clients_per_round) {
        node = static_cast<std::uint32_t>(services.setup.nodes);
        server_.copy(prototype, services.kernel.arena());
        server_->x = services.problem->start(0);
    }

    void start() override { services_.kernel.signal({}, events::kActivation, NodeId{node}, 1); }

    void handle(const Event& event) override {
        try {
            if (event.kind() == events::kActivation) return begin_round();
            if (event.kind() == events::kHalt) return services_.recorder->halt();
            if (event.kind() == events::kTimer && waits_for_sum()) return;
            if (exchange_.take(exchanges_, event)) close_exchange();
        } catch (const NotFinite&) {
            services_.diverge(node, round());
        }
    }

    [[nodiscard]] const Vector<Real>& model() const override { return server_->x; }
    [[nodiscard]] NamedValues state() const override {
        return describe_state(std::min(round(), services_.agenda.rounds), server_->x, *server_);
    }

    [[nodiscard]] std::optional<std::string> waiting() const override {
        if (updates == services_.agenda.rounds) return std::nullopt;
        return fmt::format("the server (node {}) {}", node, exchange_.describe_wait(asked_));
    }

    void visit(StateVisit& state) override {
        exchange_.visit(exchanges_, state);
        state.keep("updated_at", this->updated_at, "updates", updates, "exchange_count", exchange_count_, "outbox",
                   outbox_, "draws", draws_, "invited", invited_, "asked", asked_, "x", server_->x);
        server_->visit(state);
    }

private:
    [[nodiscard]] std::uint32_t round() const { return updates + 1; }

    /// Or else who takes part would move the later rounds in time, and so change who is late or away in them.
    [[nodiscard]] bool lasts_to_deadline() const { return services_.setup.hides_clients && exchanges_.has_deadline(); }

    /// A sum whose slots have begun by the deadline is heard to its end.
    bool waits_for_sum() {
        if (services_.summing == nullptr) return false;
        const Time left = services_.summing->start_by_deadline() - services_.kernel.now();
        if (left > Time{}) exchange_.extend_deadline(exchanges_, node, left);
        return left > Time{};
    }

    void invite_clients() {
        if (services_.setup.hides_clients) {
            invited_ = selection_.poisson(round(), services_.probe.trial);
            enforce_attendance(services_.probe.attendance, services_.probe.node, invited_);
            std::erase_if(invited_, [&](std::uint32_t client) { return services_.availability().is_away(client); });
        } else if (services_.availability().has_churn()) {
            invited_ = selection_.among_present(round(), services_.availability());
        } else if (!selection_.are_for_all() || invited_.empty()) {
            invited_ = selection_.uniform(round());
        }
    }

    /// No round passes while there is nobody to ask.
    void wait_for_clients(Time first_return) {
        const Time stop = services_.agenda.time;
        if (first_return != Time::never() || stop != Time::never()) {
            services_.kernel.signal(first_return, events::kActivation, NodeId{node}, round());
            return;
        }
        services_.kernel.end(
            {Status::stalled, fmt::format("every client has left for good before round {}", round()), NodeId{node}});
    }

    void begin_round() {
        const std::optional<Time> first_return = services_.availability().deserted_until();
        if (first_return && !services_.setup.hides_clients) return wait_for_clients(*first_return);
        invite_clients();
        asked_ = invited_;
        draws_ = {};
        exchange_count_ = services_.setup.exchanges;
        exchange_.open(exchanges_, node, round(), 0, static_cast<std::uint32_t>(asked_.size()));
        exchange_.start_deadline(exchanges_, node);
        if (lasts_to_deadline()) exchange_.wait_for_deadline();
        ask();
        if (exchange_.is_complete()) close_exchange();
    }

    ServerRound<Real> view(std::uint32_t* exchange_count) {
        ServerRound<Real> step(services_, node, round(), draws_, asked_, exchange_count);
        step.exchange = exchange_.number();
        step.heard = heard_;
        return step;
    }

    void ask() {
        outbox_.forget_sent(services_.kernel.messages());
        outbox_.prepare(services_.kernel.messages(), node, round(), exchange_.number());
        ServerRound<Real> step = view(&exchange_count_);
        step.write_to(outbox_);
        server_->ask(step);
        if (services_.buffers.are_sent() && exchange_.number() == 0) services_.buffers.attach(node, outbox_, true);
        outbox_.seal();
        links_.clear();
        for (const std::uint32_t client : asked_) links_.push_back(services_.topology.graph.first_link(node) + client);
        // The thesis counts no bits on the way down.
        Traffic& traffic = services_.ledger.of_round(round());
        const WideSum nominal_bits = traffic.nominal_bits;
        outbox_.transmit(services_, {asked_, 0, links_.data()}, 1, true);
        traffic.nominal_bits = nominal_bits;
        exchanges_.release(heard_);
    }

    void weigh_answers() {
        std::erase_if(heard_, [](const ReceivedMessage& answer) { return answer.message == nullptr; });
        for (ReceivedMessage& answer : heard_) answer.weight = services_.problem->claimed_shares()[answer.sender];
    }

    void close_exchange() {
        exchange_.close(exchanges_, asked_, nullptr, false, heard_);
        if (lasts_to_deadline()) --exchanges_.counts.overdue;  // the word that never comes
        weigh_answers();
        const bool is_last = exchange_.number() + 1 >= exchange_count_;
        if (is_last || heard_.empty() || exchange_.is_overdue()) return finish_round(is_last);
        asked_.clear();
        for (const ReceivedMessage& answer : heard_) asked_.push_back(answer.sender);
        exchange_.open(exchanges_, node, round(), exchange_.number() + 1, static_cast<std::uint32_t>(asked_.size()));
        ask();
    }

    void fill_in_from_earlier_rounds() {
        std::vector<ReceivedMessage> all;
        auto answer = heard_.begin();
        for (const std::uint32_t client : invited_) {
            const bool has_answered = answer != heard_.end() && answer->sender == client;
            all.push_back(has_answered ? *answer++ : ReceivedMessage{nullptr, 0, client});
        }
        heard_ = std::move(all);
        exchanges_.stand_in(node, 0, heard_);
        weigh_answers();
    }

    /// Only answers to the round's last question reach the update.
    void finish_round(bool has_asked_all) {
        exchange_.end_round(exchanges_, node);
        if (!has_asked_all) exchanges_.release(heard_);
        exchanges_.counts.answers_awaited += invited_.size();
        exchanges_.counts.answers_heard += heard_.size();
        if (exchanges_.on_missing() == OnMissing::last_received) fill_in_from_earlier_rounds();
        ServerRound<Real> step = view(nullptr);
        step.read_back(outbox_);
        if (services_.buffers.are_sent()) services_.buffers.mix(node, 0, heard_);
        server_->update(step);
        if (!is_finite(server_->x)) throw NotFinite();
        exchanges_.release(heard_);
        this->updated_at = services_.kernel.now();
        const bool is_last = ++updates == services_.agenda.rounds;
        services_.recorder->note_update(updates);
        services_.recorder->count(*this, updates);
        services_.kernel.signal(this->updated_at, is_last ? events::kHalt : events::kActivation, NodeId{node},
                                is_last ? updates : round());
    }

    NodeServices<Real>& services_;
    Exchanges& exchanges_;
    ArenaObject<Server<Real>> server_;
    ClientSelection selection_;
    Exchange exchange_;
    std::uint32_t exchange_count_ = 1;
    Outbox outbox_;
    DrawCounts draws_;
    std::vector<std::uint32_t> invited_;
    std::vector<std::uint32_t> asked_;  ///< of those, the ones that have answered every question so far
    std::vector<std::uint32_t> links_;
    std::vector<ReceivedMessage> heard_;
};

/// Answers the server. Of the questions that come while it is busy it keeps the latest, since the others are overdue.
template <class Real>
class ClientAgent final : public Agent {
public:
    ClientAgent(NodeServices<Real>& services, const Prototype<Client<Real>>& prototype, std::uint32_t node)
        : services_(services), prototype_(prototype), node_(node) {
        client_.copy(prototype, services.kernel.arena());
    }

    void handle(const Event& event) override {
        if (event.kind() == events::kCompute) return commit();
        if (event.kind() != events::kDelivery) {
            // As long as an answer would take, or rounds in an outage would pass with the clock standing still.
            if (services_.transport.is_final(event))
                services_.transport.send_silence(node_, server(), event.round(), event.message->draw_phase(),
                                                 end_of_computing(*event.message, true));
        } else if (event.round() < round_) {
            ++services_.exchanges->counts.late;
        } else if (question_ == nullptr) {
            answer(*MessagePool::hold(event.message));
        } else if (next_question_ == nullptr || next_question_->round < event.round()) {
            services_.kernel.messages().release(std::exchange(next_question_, MessagePool::hold(event.message)));
        }
    }

    [[nodiscard]] NamedValues state() const override {
        services_.tasks.join(node_);
        return describe_state<Real>(round_, {}, *client_);
    }

    void visit(StateVisit& state) override {
        state.keep("question", question_, "next_question", next_question_, "outbox", outbox_, "draws", draws_, "round",
                   round_, "has_diverged", has_diverged_);
        client_->visit(state);
    }

private:
    [[nodiscard]] std::uint32_t server() const { return static_cast<std::uint32_t>(services_.setup.nodes); }

    /// A round's first answer takes the compute time. One that is never made counts a single gradient.
    Time end_of_computing(const Message& question, bool is_imagined) {
        Availability& availability = services_.availability();
        if (question.draw_phase() != 0) return services_.kernel.now();
        const Time gradients = availability.gradient_time(node_, question.round, 0, is_imagined ? 1 : 0);
        const Time span = availability.compute_time(node_, question.round) + gradients;
        return is_imagined ? availability.end_of_work(node_, span) : services_.work_for(node_, span);
    }

    void begin_round(Message& question) {
        draws_ = {};
        if (services_.availability().has_forgotten(node_)) {
            client_.copy(prototype_, services_.kernel.arena());
            services_.buffers.reset(node_);
        }
        if (services_.buffers.are_sent())
            services_.buffers.mix(node_, 0, std::array{ReceivedMessage{&question, 1, server()}});
    }

    void answer(Message& question) {
        const std::uint32_t exchange = question.draw_phase();
        question_ = &question;
        round_ = question.round;
        outbox_.prepare(services_.kernel.messages(), node_, round_, exchange);
        if (exchange == 0) begin_round(question);
        services_.tasks.start(node_, [this, exchange, now = services_.kernel.now()](unsigned thread) {
            ClientRound<Real> step(services_, thread, now, node_, round_, draws_);
            step.exchange = exchange;
            step.question = {question_, 1, server()};
            step.write_to(outbox_);
            try {
                client_->answer(step);
                if (services_.buffers.are_sent()) services_.buffers.attach(node_, outbox_);
                outbox_.seal();
            } catch (const NotFinite&) {
                has_diverged_ = true;
            }
        });
        services_.kernel.signal(end_of_computing(question, false), events::kCompute, NodeId{node_}, round_, exchange);
    }

    void commit() {
        services_.tasks.join(node_);
        if (has_diverged_ && !services_.setup.hides_clients) return services_.diverge(node_, round_);
        const std::uint32_t exchange = question_->draw_phase();
        const bool is_away = services_.availability().is_away(node_);
        if (const Time work = services_.take_work(node_, round_, draws_); work > Time{} && !is_away)
            return services_.kernel.signal(services_.work_for(node_, work), events::kCompute, NodeId{node_}, round_,
                                           exchange);

        const Recipients to_server{services_.topology.graph.receivers(node_),
                                   services_.topology.graph.first_link(node_)};
        if (std::exchange(has_diverged_, false) || is_away) {
            outbox_.withdraw(services_, node_, to_server, round_, exchange);
        } else {
            services_.has_worked = true;
            outbox_.transmit(services_, to_server, services_.problem->claimed_shares()[node_]);
        }
        outbox_.forget_sent(services_.kernel.messages());
        services_.kernel.messages().release(std::exchange(question_, nullptr));
        if (next_question_ != nullptr) answer(*std::exchange(next_question_, nullptr));
    }

    NodeServices<Real>& services_;
    const Prototype<Client<Real>>& prototype_;
    ArenaObject<Client<Real>> client_;
    Message* question_ = nullptr;
    Message* next_question_ = nullptr;
    Outbox outbox_;
    DrawCounts draws_;
    std::uint32_t node_;
    std::uint32_t round_ = 0;
    bool has_diverged_ = false;
};

template <class Real>
class ServerWorld final : public LearningWorld<Real> {
public:
    using LearningWorld<Real>::services;

    ServerWorld(const Settings& settings, RunContext& context, const std::function<Federation<Real>(Setup&)>& build)
        : LearningWorld<Real>(settings, context), roles_(build(services.setup)) {
        services.setup.needs_server = true;
        this->settle(roles_.second.state);
    }
    ServerWorld(const ServerWorld&) = delete;
    ServerWorld& operator=(const ServerWorld&) = delete;
    ~ServerWorld() override { services.tasks.abandon(); }

private:
    void spawn_agents() override {
        for (std::uint32_t node = 0; node < services.setup.nodes; ++node)
            services.kernel.template spawn<ClientAgent<Real>>(services, roles_.second, node);
        services.recorder->enrol(services.kernel.template spawn<ServerAgent<Real>>(services, roles_.first));
    }

    Federation<Real> roles_;
};

}  // namespace

template <class Real>
std::unique_ptr<World> make_server_world(const Settings& settings, RunContext& context,
                                         const std::function<Federation<Real>(Setup&)>& build) {
    return std::make_unique<ServerWorld<Real>>(settings, context, build);
}

template std::unique_ptr<World> make_server_world(const Settings&, RunContext&,
                                                  const std::function<Federation<float>(Setup&)>&);
template std::unique_ptr<World> make_server_world(const Settings&, RunContext&,
                                                  const std::function<Federation<double>(Setup&)>&);

}  // namespace hearsay
