#pragma once

#include "models/learning/runtime/learning_world.hpp"
#include "tests/support.hpp"
#include "tools/audit/audit.hpp"
#include "tools/replay/critical_path.hpp"
#include "tools/replay/message_fates.hpp"

namespace hearsay {

/// A drawn scenario that has run, with one small checker for each invariant.
struct Finished {
    Finished(Lab& lab, Json scenario, Run& run, const std::filesystem::path& folder)
        : lab(lab),
          scenario(std::move(scenario)),
          result(run.simulate_into(folder, {{"id", "run"}}, [](double) {})),
          trace(folder / result.trace) {
        trace.scan({}, [&](const EventRecord& event) { events.push_back(event); });
    }

    [[nodiscard]] double final(const char* metric) const { return result.metrics.number(metric); }
    [[nodiscard]] bool is_caching() const { return result.metrics.find("decoded") != nullptr; }
    [[nodiscard]] double count(EventKind kind) const {
        return static_cast<double>(std::ranges::count(events, kind, &EventRecord::kind));
    }
    [[nodiscard]] Measurements run_instead(const Json& other) const {
        return Run(other, "drawn", lab, {}).simulate([](double) {});
    }

    /// Returns whether a second thread had work.
    [[nodiscard]] bool check_that_it_repeats_on_threads() const {
        Run again(scenario, "drawn", lab, {.threads = 2});
        const Measurements repeated = again.simulate([](double) {});
        CHECK(again.ending().to_json() == result.ending.to_json());
        CHECK(to_json(repeated.last) == to_json(result.metrics));
        const auto* world = dynamic_cast<const LearningWorld<float>*>(&again.world());
        return world != nullptr && world->services.tasks.end_later();
    }

    void check_that_it_goes_on_from(const std::string& state, const CurveTable& shorter = {}) const {
        Run resumed(scenario, "drawn", lab, {.threads = 2});
        resumed.restore(StateSource::of(state));
        const Measurements measured = resumed.simulate([](double) {});
        CHECK(resumed.ending().to_json() == result.ending.to_json());
        CHECK(to_json(measured.last) == to_json(result.metrics));
        if (std::ranges::count(measured.notes, kUnevenCurveNote) > 0) return;
        REQUIRE(measured.rows.size() == result.curves.size());
        for (std::size_t row = 0; row < measured.rows.size(); ++row) {
            NamedValues resumed_row = measured.rows[row];
            // Messages of varying length are charged for a cap, and an earlier point keeps the shorter run's figure.
            const bool quantizes =
                has(dump_json(scenario), "qsgd") || scenario["algorithm"]["type"] == "quantized_dsgd";
            const bool may_be_capped = result.analysis.find("multiplier") != nullptr && quantizes;
            const bool is_as_it_was =
                row < shorter.size() && resumed_row.number("epsilon") == shorter[row].number("epsilon");
            if (may_be_capped && is_as_it_was) resumed_row.set("epsilon", result.curves[row].number("epsilon"));
            CHECK(to_json(resumed_row) == to_json(result.curves[row]));
        }
    }

    void check_that_it_goes_on_from_any_event(std::uint64_t seed) const {
        if (events.size() < 2) return;
        Run first(scenario, "drawn", lab, {.threads = 1 + static_cast<unsigned>(seed % 2)});
        first.world().start();
        first.world().advance(Streams(seed, "cut")().below(events.size() - 1), Time::never());
        check_that_it_goes_on_from(first.saved_state());
    }

    /// Returns whether there was a shorter run to go on from.
    [[nodiscard]] bool check_that_it_follows_on_a_shorter_run() const {
        Json shorter = scenario;
        Json& stop = shorter["stop"];
        const char* length = stop.contains("channel_uses") ? "channel_uses"
                             : stop.contains("rounds")     ? "rounds"
                                                           : "events";
        stop[length] = (stop[length].get<int>() + 1) / 2;
        if (stop.contains("time")) stop["time"] = "4ms";
        if (stop.value("metric", "") == "epsilon") stop["above"] = stop["above"].get<double>() / 2;
        // Noise that is calibrated to a number of rounds is other noise in a longer run.
        if (scenario.contains(Json::json_pointer("/algorithm/privacy/epsilon"))) return false;
        Run first(shorter, "drawn", lab, {});
        std::string state;
        first.world().on_last_open_state = [&] { state = first.saved_state(); };
        const CurveTable rows = first.simulate([](double) {}).rows;
        if (state.empty()) return false;
        try {
            check_that_it_goes_on_from(state, rows);
        } catch (const InputError& error) {
            CHECK(has(error.what(), "had reached the cap on gradients"));
            // Only a node that forgets its state takes more than the rounds allow for.
            CHECK(has(dump_json(scenario["network"]), R"("returns":"reset")"));
            return false;
        }
        return true;
    }

    void check_that_it_replays() {
        Replayer replayer(trace, lab);
        replayer.run_to(~std::uint64_t{0});
        CHECK_NOTHROW(replayer.verify_ending());
    }

    /// The run is executed again with an observer, which must change no event.
    void check_that_delays_add_up() {
        const MessageFates fates(trace, lab, {});
        double late = 0;
        for (const EventRecord& event : events) {
            const MessageFate* fate = fates.find(event.number);
            if (fate == nullptr) continue;
            late += fate->disuse && fate->disuse != Disuse::skipped ? 1 : 0;
            const Time delay = event.time - trace.start_of(event);
            CHECK((fate->parts || delay == Time{} || event.kind == events::kDrop));
            if (fate->parts) CHECK(std::ranges::min(*fate->parts) >= Time{});
        }
        if (!std::isnan(final("late"))) CHECK(late == final("late"));
    }

    void check_that_the_critical_path_fits_the_run() {
        DropCauses drop_causes(trace, lab);
        const CriticalPath path = find_critical_path(trace, drop_causes, lab.registry, {});
        double shared = 0;
        for (const auto& [node, use] : path.uses.by_node)
            shared += (use.computing + use.sending + use.waiting + use.away).seconds();
        CHECK(std::abs(shared - path.length.seconds()) <= 1e-9 * static_cast<double>(events.size()));
        CHECK(path.length <= path.end_of_run);
        if (!events.empty()) CHECK(path.end_of_run.seconds() == final("seconds"));
    }

    void check_that_causes_come_first() const {
        CHECK(std::ranges::is_sorted(events, {}, &EventRecord::time));
        CHECK(std::ranges::all_of(events, [](const EventRecord& event) { return event.parent < event.number; }));
    }

    /// Whoever finishes has the right bytes, and on the shared link the load is what went over it.
    void check_that_the_delivery_is_exact() const {
        const auto& finished = std::get<Numbers>(*result.metrics.find("finish_seconds"));
        CHECK(final("decoded") ==
              static_cast<double>(std::ranges::count_if(finished, [](double uses) { return !std::isnan(uses); })));
        if (scenario["algorithm"]["type"] == "feedback_delivery" && result.is_ok()) {
            const double heard =
                count(events::kDelivery) - 2 * static_cast<double>(finished.size());  // less the demands
            CHECK(count(events::kAck) <= std::max(heard, 0.0));
            CHECK(count(events::kAck) >= heard - static_cast<double>(finished.size()));
        }
        if (std::isnan(final("load"))) return;
        if (!scenario["network"].contains("channel")) {
            CHECK(final("bits") >= 8 * 200 * final("load") - 1e-6);
            return;
        }
        if (scenario["network"]["channel"]["type"] != "shared_link") return;
        CHECK(final("bits") == near(8 * 200 * final("load")));
        if (scenario["problem"].value("demands", Json()) == Json{{"type", "worst_case"}})
            CHECK(final("load") >= result.analysis.number("cut_set_load") - 0.1);
    }

    void check_that_every_message_has_one_fate() const {
        CHECK(final("messages") == final("delivered") + final("erased") + final("dropped") + final("in_flight"));
        CHECK(final("erased") == count(events::kErasure));
        CHECK(final("dropped") == count(events::kDrop));
    }

    void check_that_channel_uses_are_events() const {
        if (result.metrics.find("channel_uses") == nullptr) return;
        double slots = 0;
        for (const EventRecord& event : events) slots += event.kind == events::kChannelUse ? event.detail : 0;
        CHECK(final("channel_uses") == slots);
    }

    /// Under SINR, no message ends in a slot in which its receiver transmits.
    void check_that_transmitters_hear_nothing() {
        if (scenario.value(Json::json_pointer("/network/medium/interference"), "") != "sinr") return;
        std::set<std::pair<NodeId, Time>> transmissions;
        for (const EventRecord& event : events) {
            if (event.kind == events::kChannelUse && event.detail > 0) transmissions.emplace(event.node, event.time);
        }
        for (const EventRecord& event : events) {
            const bool came_by_radio =
                event.kind == events::kDelivery && transmissions.contains({event.peer, event.time});
            const bool is_free = came_by_radio && trace.start_of(event) == event.time;
            if (came_by_radio && !is_free) CHECK_FALSE(transmissions.contains({event.node, event.time}));
        }
    }

    void check_that_no_link_carries_more_than_it_can() const {
        const Value* uses = result.analysis.find("busiest_use");
        if (uses != nullptr) CHECK(std::ranges::max(std::get<Numbers>(*uses)) <= 1 + 1e-5);
    }

    /// Measuring energy moves no event, and twice the watts are twice the joules.
    void check_that_joules_follow_power() const {
        if (!scenario.contains(Json::json_pointer("/network/node/power"))) return;
        Json doubled = scenario;
        const Json leaves = scenario["network"].flatten();
        for (const auto& [key, watts] : leaves.items()) {
            if (has(key, "/power/") && watts.is_number())
                doubled["network"][Json::json_pointer(key)] = 2 * watts.get<double>();
        }
        const NamedValues then = run_instead(doubled).last;
        CHECK(then.number("joules") == near(2 * final("joules")));
        CHECK(then.number("seconds") == final("seconds"));
        CHECK(std::ranges::is_sorted(column_of("joules")));
    }

    [[nodiscard]] Numbers column_of(const char* metric) const {
        Numbers column;
        for (std::size_t row = 0; row < result.curves.size(); ++row)
            column.push_back(result.curves[row].number(metric));
        return column;
    }

    void check_that_the_curve_ends_in_the_table() const {
        for (const auto& [name, figure] : result.curves.back())
            CHECK(to_json(figure) == to_json(*result.metrics.find(name)));
    }

    /// The same run, cut off after as many events, is the same moment by another road.
    void check_that_final_figures_are_of_one_moment() const {
        if (!scenario["stop"].contains("metric") || scenario["stop"]["metric"] == "epsilon" || events.empty()) return;
        Json cut = scenario;
        cut["stop"] = {{"rounds", scenario["stop"]["rounds"]}, {"events", events.size()}};
        const NamedValues then = run_instead(cut).last;
        for (const char* metric : {"rounds", "messages", "bits", "delivered", "in_flight", "late", "loss", "variance"})
            CHECK(to_json(*then.find(metric)) == to_json(*result.metrics.find(metric)));
    }

    void check_that_no_faulty_node_is_no_attack() const {
        if (!scenario["network"].contains("byzantine") || scenario["algorithm"].contains("privacy")) return;
        Json honest = scenario;
        honest["network"].erase("byzantine");
        Json emptied = scenario;
        emptied["network"]["byzantine"] = {{"nodes", Json::array()},
                                           {"attack", scenario["network"]["byzantine"]["attack"]}};
        CHECK(to_json(run_instead(emptied).last) == to_json(run_instead(honest).last));
        CHECK(result.analysis.find("faulty_nodes") != nullptr);
    }

    /// A built-in method sends in round t what it released in round t − 1. An undisturbed run gives each round's price.
    void check_that_epsilon_covers_the_trace() const {
        if (std::isnan(final("epsilon")) || result.analysis.find("multiplier") != nullptr) return;
        std::uint32_t latest_round = 1;
        for (const EventRecord& event : events)
            latest_round = std::max(latest_round, carries_message(event.kind) ? event.round : 0);
        Json undisturbed = scenario;
        undisturbed["stop"] = {{"rounds", scenario["stop"]["rounds"]}};
        undisturbed["algorithm"]["on_missing"] = "keep_own";
        for (const char* key : {"deadline", "wait_for", "on_late"}) undisturbed["algorithm"].erase(key);
        const CurveTable prices = run_instead(undisturbed).rows;
        if (latest_round <= prices.size()) CHECK(final("epsilon") >= prices[latest_round - 1].number("epsilon"));
        if (scenario["stop"].value("metric", "") == "epsilon")
            CHECK(final("epsilon") <= scenario["stop"]["above"].get<double>());
        CHECK(final("epsilon") <= result.analysis.number("epsilon"));
    }

    /// The figure is at least the price of the noisy vectors that a listener hears, and within every budget.
    void check_that_epsilon_covers_the_releases() const {
        if (result.analysis.find("multiplier") == nullptr) return;
        const Json& privacy = scenario["algorithm"]["privacy"];
        CHECK(final("epsilon") <= result.analysis.number("epsilon"));
        CHECK(final("epsilon") <= privacy.value("epsilon", 1e300));
        if (scenario["stop"].value("metric", "") == "epsilon")
            CHECK(final("epsilon") <= scenario["stop"]["above"].get<double>());
        for (std::size_t row = 0; row < result.curves.size(); ++row)
            CHECK(result.curves[row].number("epsilon") <= final("epsilon"));

        Run heard(scenario, "drawn", lab, {});
        auto& world = dynamic_cast<Auditable&>(heard.world());
        std::map<std::uint32_t, std::set<std::size_t>> batches;
        world.listen([&](Release& release) { batches[release.node].insert(release.batch); });
        heard.simulate([](double) {});
        const SampledNoise noise{privacy["mechanism"] == "gaussian", result.analysis.number("multiplier"),
                                 privacy["adjacency"] == "replace"};
        for (const auto& [node, numbers] : batches) {
            const Claim claim = world.claim(privacy.value("observer", "") == "models" ? 0 : node);
            if (!claim.pooling) CHECK(final("epsilon") >= sampled_epsilon(noise, {claim.rate, numbers.size()}));
        }
    }

    /// Neighbouring data moves no release past its bound, and nothing else that the observer sees.
    void check_that_it_passes_its_audit() const {
        if (std::isnan(final("epsilon")) || result.ending.status != "ok") return;
        const Audit found = audit(scenario, "drawn", lab, {.trials = 0}, [](double) {});
        for (const PairAudit& pair : found.pairs) {
            INFO(pair.name, " reaches ", pair.worst());
            CHECK((pair.passed() || (pair.rows.empty() && pair.transcript_held)));
        }
        CHECK_FALSE(found.noise.is_too_small());
    }

    Lab& lab;
    Json scenario;
    RunResult result;
    TraceFile trace;
    std::vector<EventRecord> events;
};

}  // namespace hearsay
