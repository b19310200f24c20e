#include "models/network/runtime/selection.hpp"

#include <fmt/format.h>
#include <numeric>
#include <set>

namespace hearsay {
namespace {

/// A selection without state.
class FixedRule : public Selection {
public:
    void visit(StateVisit& /*state*/) override {}
};

Clients present_except(const Choice& choice, const std::set<std::uint32_t>& taken) {
    Clients others;
    for (std::uint32_t client = 0; client < choice.clients(); ++client) {
        if (choice.is_present(client) && !taken.contains(client)) others.push_back(client);
    }
    return others;
}

class Uniform final : public FixedRule {
public:
    Clients choose(const Choice& choice) override {
        if (choice.count == choice.clients()) return present_except(choice, {});
        Clients drawn = choice.random().distinct_below(choice.clients(), choice.count);
        if (!choice.is_away || std::erase_if(drawn, choice.is_away) == 0) return drawn;

        // Further draws fill the places quickly, unless nearly all clients are away.
        std::set<std::uint32_t> chosen(drawn.begin(), drawn.end());
        Random random = choice.random(1);
        for (std::size_t draw = 0; draw < choice.clients() && chosen.size() < choice.count; ++draw) {
            const auto client = static_cast<std::uint32_t>(random.below(choice.clients()));
            if (choice.is_present(client)) chosen.insert(client);
        }
        if (chosen.size() < choice.count) {
            const Clients others = present_except(choice, chosen);
            const std::size_t places = std::min(choice.count - chosen.size(), others.size());
            for (const std::uint32_t place : random.distinct_below(others.size(), places)) chosen.insert(others[place]);
        }
        return {chosen.begin(), chosen.end()};
    }
    [[nodiscard]] bool is_even() const override { return true; }
};

class RoundRobin final : public FixedRule {
public:
    Clients choose(const Choice& choice) override {
        const std::uint64_t first = std::uint64_t{choice.t - 1} * choice.count;
        Clients chosen;
        for (std::size_t step = 0; step < choice.clients() && chosen.size() < choice.count; ++step) {
            const auto client = static_cast<std::uint32_t>((first + step) % choice.clients());
            if (choice.is_present(client)) chosen.push_back(client);
        }
        std::ranges::sort(chosen);
        return chosen;
    }
    [[nodiscard]] bool is_even() const override { return true; }
};

/// Draws clients one after another without replacement, each in proportion to its share.
class ByShare : public FixedRule {
public:
    Clients choose(const Choice& choice) override { return draw(choice, choice.count); }

protected:
    Clients draw(const Choice& choice, std::size_t count) {
        if (sums_.empty()) tabulate(choice.shares);
        Random random = choice.random();
        std::set<std::uint32_t> chosen;
        for (std::size_t attempt = 0; attempt < choice.clients() && chosen.size() < count; ++attempt) {
            const std::uint32_t client = client_at(random.uniform());
            if (choice.is_present(client)) chosen.insert(client);
        }
        if (chosen.size() < count) fill_by_race(choice, count, random, chosen);
        return {chosen.begin(), chosen.end()};
    }

private:
    void tabulate(std::span<const double> shares) {
        std::partial_sum(shares.begin(), shares.end(), std::back_inserter(sums_));
        std::uint32_t client = 0;
        for (std::size_t cell = 0; cell < sums_.size(); ++cell) {
            client = first_above(client, static_cast<double>(cell) / static_cast<double>(sums_.size()));
            guide_.push_back(client);
        }
    }

    [[nodiscard]] std::uint32_t first_above(std::uint32_t client, double fraction) const {
        while (client + 1 < sums_.size() && sums_[client] <= fraction * sums_.back()) ++client;
        return client;
    }

    /// Inverts the cumulative shares in constant expected time, by a guide table (Chen and Asau, 1974).
    [[nodiscard]] std::uint32_t client_at(double fraction) const {
        return first_above(guide_[static_cast<std::size_t>(fraction * static_cast<double>(guide_.size()))], fraction);
    }

    /// For when most draws are rejected. Exponential clocks at the shares' rates ring in the same distribution.
    static void fill_by_race(const Choice& choice, std::size_t count, Random& random, std::set<std::uint32_t>& chosen) {
        std::vector<std::pair<double, std::uint32_t>> clocks;
        for (const std::uint32_t client : present_except(choice, chosen))
            clocks.emplace_back(random.exponential() / choice.shares[client], client);
        std::ranges::sort(clocks);
        clocks.resize(std::min(clocks.size(), count - chosen.size()));
        for (const auto& [time, client] : clocks) chosen.insert(client);
    }

    Numbers sums_;   ///< of the shares up to each client
    Clients guide_;  ///< where the search starts, for each of as many equal cells as there are clients
};

class PowerOfChoice final : public ByShare {
public:
    PowerOfChoice(const Settings& settings, std::size_t clients, std::size_t count)
        : candidates_(settings["candidates"].count()) {
        if (candidates_ < count || candidates_ > clients)
            settings["candidates"].fail(fmt::format(
                "expected at least clients_per_round ({}), and at most the number of clients ({})", count, clients));
    }

    [[nodiscard]] bool polls() const override { return true; }
    Clients candidates(const Choice& choice) override { return draw(choice, candidates_); }
    Clients choose(const Choice& choice) override {
        auto ranked = choice.losses;
        std::erase_if(ranked, [&](const auto& reported) { return !choice.is_present(reported.first); });
        std::ranges::stable_sort(ranked, std::greater(), &std::pair<std::uint32_t, double>::second);
        ranked.resize(std::min(ranked.size(), choice.count));
        Clients chosen;
        for (const auto& [client, loss] : ranked) chosen.push_back(client);
        std::ranges::sort(chosen);
        return chosen;
    }

private:
    std::size_t candidates_;
};

template <class Rule>
std::unique_ptr<Selection> make_rule(const Settings& /*settings*/, std::size_t /*clients*/, std::size_t /*count*/) {
    return std::make_unique<Rule>();
}

}  // namespace

std::unique_ptr<Selection> make_uniform_selection() { return std::make_unique<Uniform>(); }

Parameter selection_parameter() {
    return {"selection", type::component("selection"),
            "How the online clients are selected in each round; uniform by default", kOptional};
}

void add_selections(Registry& registry) {
    registry.add(kSelection, "uniform", "Draws clients_per_round clients uniformly, without replacement", {},
                 make_rule<Uniform>);
    registry.add(kSelection, "by_share",
                 "Draws clients_per_round clients without replacement, in proportion to their shares", {},
                 make_rule<ByShare>);
    registry.add(kSelection, "round_robin",
                 "Round t takes k clients from number (t − 1)k mod n onward, and skips those that are offline", {},
                 make_rule<RoundRobin>);
    registry.add(kSelection, "power_of_choice",
                 "Draws candidates by share, requests their losses, and selects those with the highest loss (Cho, Wang "
                 "and Joshi, 2022)",
                 {{"candidates", type::integer(1), "Number of clients whose loss is requested in each round"}},
                 [](const Settings& settings, std::size_t clients, std::size_t count) {
                     return std::make_unique<PowerOfChoice>(settings, clients, count);
                 });
}

}  // namespace hearsay
