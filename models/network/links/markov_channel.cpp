#include <fmt/format.h>
#include <cmath>
#include <numeric>
#include "models/network/links/broadcast_channel.hpp"
#include "sim/config/registry.hpp"

namespace hearsay {
namespace {

Matrix read_transitions(const Settings& key, std::size_t states) {
    Matrix transitions = key.matrix();
    if (transitions.size() != states || transitions[0].size() != states)
        key.fail(fmt::format("is {} × {}, but there are {} states: give a row and a column for each",
                             transitions.size(), transitions[0].size(), states));
    const std::vector<Settings> rows = key.items();
    for (std::size_t from = 0; from < states; ++from) {
        const double sum = std::accumulate(transitions[from].begin(), transitions[from].end(), 0.0);
        if (std::abs(sum - 1) > 1e-6) rows[from].fail(fmt::format("the row sums to {:.7g}: make it sum to 1", sum));
        for (double& chance : transitions[from]) chance /= sum;
    }
    return transitions;
}

/// With rows that sum to 1 despite rounding.
Matrix squared(const Matrix& matrix) {
    Matrix product(matrix.size(), Numbers(matrix.size()));
    for (std::size_t from = 0; from < matrix.size(); ++from) {
        Numbers& row = product[from];
        for (std::size_t via = 0; via < matrix.size(); ++via) {
            for (std::size_t to = 0; to < matrix.size(); ++to) row[to] += matrix[from][via] * matrix[via][to];
        }
        const double sum = std::accumulate(row.begin(), row.end(), 0.0);
        for (double& chance : row) chance /= sum;
    }
    return product;
}

/// (P + I)/2 has the same stationary laws as P, and no period. Each row of its high powers is one of them.
Numbers stationary_law(Matrix chain, const Settings& key) {
    constexpr int kSquarings = 60;
    for (std::size_t state = 0; state < chain.size(); ++state) {
        chain[state][state] += 1;
        for (double& chance : chain[state]) chance /= 2;
    }
    for (int step = 0; step < kSquarings; ++step) chain = squared(chain);
    for (std::size_t state = 1; state < chain.size(); ++state) {
        if (!std::ranges::equal(chain[state], chain[0], [](double a, double b) { return std::abs(a - b) < 1e-9; }))
            key.fail(fmt::format(
                "the states 0 and {} lead to different stationary distributions: let the chain move between them",
                state));
    }
    return chain[0];
}

std::uint32_t draw_state(const Numbers& law, double uniform) {
    std::uint32_t last_possible = 0;
    for (std::uint32_t state = 0; state < law.size(); ++state) {
        if (law[state] > 0) last_possible = state;
        uniform -= law[state];
        if (uniform < 0) break;
    }
    return last_possible;
}

struct Chain {
    Matrix states;  ///< each a CCDF
    Matrix transitions;
    Numbers stationary;
};

class MarkovProcess final : public ChannelProcess {
public:
    MarkovProcess(Chain chain, std::size_t users) : chain_(std::move(chain)), states_(users) {}

    void draw(const Streams& streams, std::uint32_t use, std::span<std::uint32_t> levels) override {
        for (std::uint32_t user = 0; user < states_.size(); ++user) {
            Random random = streams({0, user, use - 1});
            const double fade = random.uniform();
            std::uint32_t& state = states_[user];
            state = draw_state(use == 1 ? chain_.stationary : chain_.transitions[state], random.uniform());
            levels[user] = levels_heard(chain_.states[state], fade);
        }
    }

    void visit(StateVisit& state) override { state.keep("states", states_); }

private:
    Chain chain_;
    std::vector<std::uint32_t> states_;  ///< by user
};

BroadcastChannel markov_channel(const Settings& settings) {
    Chain chain{read_ccdf_rows(settings["states"]), {}, {}};
    chain.transitions = read_transitions(settings["transitions"], chain.states.size());
    chain.stationary = stationary_law(chain.transitions, settings["transitions"]);

    Numbers mean(chain.states[0].size());
    for (std::size_t level = 0; level < mean.size(); ++level) {
        for (std::size_t state = 0; state < chain.states.size(); ++state)
            mean[level] += chain.stationary[state] * chain.states[state][level];
        mean[level] = std::min(mean[level], 1.0);
    }
    const std::size_t users = settings["users"].count();
    return {Matrix(users, mean), 1, settings["duration"].time(), false,
            [chain, users] { return std::make_unique<MarkovProcess>(chain, users); }};
}

}  // namespace

void add_markov_channel(Registry& registry) {
    constexpr double kMaxStates = 64;
    const auto rows = [](double max_length) {
        return type::list(type::list(type::probability(), 1, max_length), 1, kMaxStates);
    };
    registry.add(kChannel, "markov_broadcast",
                 "Each user's CCDF follows an independent Markov chain, started from its stationary distribution",
                 {{"users", type::integer(1, kMaxChannelUsers), "Number of users"},
                  {"states", rows(kMaxLevels), "Per state, the probability of receiving each level"},
                  {"transitions", rows(kMaxStates), "Per state, the probability of each state in the next channel use"},
                  duration_parameter()},
                 markov_channel);
}

}  // namespace hearsay
