#include <cmath>
#include <map>
#include <numeric>

#include <fmt/format.h>

#include "models/learning/algorithms/common/local_training.hpp"
#include "models/learning/api/async_peer.hpp"

namespace hearsay {
namespace {

// Every message carries the version of the server's model that it is based on, and is resent until it arrives.

template <class Real>
struct FedBuffClient final : AsyncPeer<Real> {
    FedBuffClient(const Settings& settings, Setup& setup)
        : step(settings["step"].schedule()), training(settings, setup) {}

    void on_start(Turn<Real>& /*turn*/) override {}

    void on_message(Turn<Real>& turn, std::uint32_t /*sender*/, std::uint32_t /*kind*/) override {
        const Vector<Real>& fetched = turn.received(0);
        version = turn.scalar(1);
        const auto s = static_cast<Real>(step(version));
        change = fetched;
        training.run(turn, change, s);
        change -= fetched;
        turn.compute();
    }

    void on_computed(Turn<Real>& turn) override {
        turn.send(std::exchange(change, {}));
        turn.send(version);
        turn.post(turn.neighbours()[0]);
        turn.count_update();
    }

    void visit(StateVisit& state) override { state.keep("version", version, "change", change); }

    Schedule step;
    LocalTraining<Real> training;
    double version = 0;
    Vector<Real> change;
};

/// A client trains from each version at most once. While it is offline, it does not count toward `concurrency`.
template <class Real>
struct FedBuffServer final : AsyncPeer<Real> {
    using AsyncPeer<Real>::x;

    /// A client that has been sent the model, and has not answered.
    struct Job {
        TimerId watch;
        std::uint32_t places = 0;  ///< 1 if it counts toward `concurrency`, and otherwise 0

        void visit(StateVisit& state) { state.keep("watch", watch, "places", places); }
    };

    FedBuffServer(const Settings& settings, Setup& setup)
        : server_step(settings["server_step"].schedule()),
          buffer(settings["buffer"].count()),
          concurrency(settings["concurrency"] ? settings["concurrency"].count() : setup.nodes),
          sum(setup.zeros<Real>()),
          ready(setup.nodes) {
        std::iota(ready.begin(), ready.end(), 0U);
        setup.network.reliable_kinds = 1;
        setup.scheduling.clients_per_round = std::min(concurrency, setup.nodes);
    }

    void on_start(Turn<Real>& turn) override {
        while (taken_places < concurrency && !ready.empty()) {
            std::swap(ready[turn.random().below(ready.size())], ready.back());
            const std::uint32_t client = ready.back();
            ready.pop_back();
            const TimerId watch = turn.watch_presence(client);
            if (turn.is_away(client)) continue;
            turn.send(x);
            turn.send(turn.t);
            turn.post(client);
            jobs[client] = {watch, 1};
            ++taken_places;
        }
    }

    void on_presence(Turn<Real>& turn, std::uint32_t client) override {
        if (const auto found = jobs.find(client); found != jobs.end()) {
            Job& job = found->second;
            taken_places -= job.places;
            job = {turn.watch_presence(client), turn.is_away(client) ? 0U : 1U};
            taken_places += job.places;
        } else {
            ready.push_back(client);
        }
        on_start(turn);
    }

    void on_message(Turn<Real>& turn, std::uint32_t sender, std::uint32_t /*kind*/) override {
        const Job job = jobs.extract(sender).mapped();
        turn.cancel(job.watch);
        taken_places -= job.places;
        const double staleness = static_cast<Real>(turn.t) - turn.scalar(1);
        turn.count_staleness(staleness);
        sum += static_cast<Real>(turn.relative_share(sender) / std::sqrt(1 + staleness)) * turn.received(0);
        (staleness == 0 ? spent : ready).push_back(sender);
        if (++held == buffer) {
            x += turn.at(server_step) / static_cast<Real>(buffer) * sum;
            sum.setZero();
            held = 0;
            ready.insert(ready.end(), spent.begin(), spent.end());
            spent.clear();
            if (!turn.count_update()) return;
        }
        on_start(turn);
    }

    [[nodiscard]] std::string waits_for() const override {
        return fmt::format(
            "{} more updates to fill its buffer of {}, "
            "but {} clients have trained from this version and wait for the next",
            buffer - held, buffer, spent.size());
    }

    void visit(StateVisit& state) override {
        state("buffer", sum);
        state.keep("taken_places", taken_places, "held", held, "jobs", jobs, "ready", ready, "spent", spent);
    }

    Schedule server_step;
    std::size_t buffer;
    std::size_t concurrency;
    std::size_t taken_places = 0;
    std::size_t held = 0;
    Vector<Real> sum;
    std::map<std::uint32_t, Job> jobs;  ///< by client
    std::vector<std::uint32_t> ready;
    std::vector<std::uint32_t> spent;
};

}  // namespace

void add_fedbuff(Registry& registry) {
    add_async_algorithm<FedBuffClient, FedBuffServer>(
        registry, "fedbuff",
        "Buffered asynchronous aggregation (Nguyen et al., 2022): a client makes K steps from the model that it last "
        "fetched, and sends the change Δᵢ; after every `buffer` changes, "
        "x ← x + server_step · the mean of n rᵢ Δᵢ/√(1 + staleness)",
        {step_parameter(),
         local_steps_parameter(),
         optimizer_parameter(),
         {"buffer", type::integer(1), "Number of client updates per server step"},
         {"concurrency", type::integer(1), "Number of online clients that train at once; all by default", kOptional},
         {"server_step", type::schedule(), "Server step size, applied to the mean of the buffered updates", "1"}});
}

}  // namespace hearsay
