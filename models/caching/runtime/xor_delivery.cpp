#include <cmath>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "models/caching/bounds/theory.hpp"
#include "models/caching/delivery/scheme.hpp"
#include "models/caching/runtime/caching_theorems.hpp"
#include "models/caching/runtime/delivery_order.hpp"
#include "sim/config/units.hpp"

namespace hearsay {
namespace {

/// Checks a scheme on a scenario, analyses it and plans its delivery.
class XorPlanner {
public:
    XorPlanner(const Settings& algorithm, CachingConfig& config, RunContext& context)
        : key_(algorithm["scheme"]),
          config_(config),
          context_(context),
          scheme_context_{config.placement, config.library.files(), config.neediest_first},
          scheme_(key_.make(kScheme, scheme_context_)) {
        const Placement& placement = config.placement;
        if (placement.listed && !scheme_.needs_sets) {
            packets_ = placement.listed;
        } else if (obstacle_ = too_many_parts(placement); !obstacle_) {
            packets_ = std::make_shared<const Packets>(placement.cut_by_sets());
        }
        if (context.simulates || !scheme_.load) config.require_listable(obstacle_);
        if (scheme_.scope == Scheme::Scope::those_given && config.law.is_random())
            config.problem["demands"].fail(
                "a list of messages applies to one demand vector only: list those demands, or write the scheme in "
                "Python");
        if (context.simulates) config.cut_library(packets_, is_streamed());
        if (needs_demand_search()) run_demand_search();
        if (packets_) deliver();
    }

    [[nodiscard]] bool is_streamed() const { return !config_.channel.is_shared_link; }

    [[nodiscard]] NamedValues analyze() const {
        NamedValues analysis;
        analysis.set("users", static_cast<double>(config_.channel.users()));
        if (packets_) analysis.set("packets", static_cast<double>(packets_->count()));
        const double load = scheme_.load ? scheme_.load(config_.demands) : nominal_load(delivery_.sent, *packets_);
        analysis.set("load", load);
        if (config_.law.is_random() || config_.law.is_worst_case)
            analysis.set("mean_load", config_.law.is_random() ? mean_load() : load);
        if (config_.law.is_random() && std::isnan(analysis.number("mean_load"))) {
            analysis.note(search_ && search_->declined > 0
                              ? "There is no mean load, since the scheme gives no messages for some of these demands."
                              : "The mean load has no formula here, and there are too many demand vectors to "
                                "enumerate: average the load over repeats.");
        }
        if (must_search_for_worst() && !(search_ && search_->is_complete))
            analysis.note("These demands are the worst of those that were tried. Others may have a higher load.");
        config_.describe_load_bounds(load, analysis);
        describe_checks(analysis);
        if (obstacle_)
            analysis.note(
                fmt::format("This case cannot be simulated, so its loads come from formulas only: {}.", *obstacle_));
        if (is_streamed()) describe_rate(analysis);
        return analysis;
    }

    /// May be called only once.
    DeliveryPlan take_plan() {
        std::vector<DeliveryPlan> plans(1);
        plans[0].delivery = std::move(delivery_);
        if (!is_streamed()) return std::move(plans[0]);
        const auto length_of = [this](const Xor& message) {
            return static_cast<double>(config_.library.length(message));
        };
        plans[0].streams = streams_by_need(plans[0].delivery, length_of);
        return fit_to_real_lengths(std::move(plans), config_.channel.ccdf, Pace::of_members, context_.pins);
    }

private:
    /// With unequal caches, the load depends on who shares a file.
    [[nodiscard]] bool must_search_for_worst() const {
        if (!config_.law.is_worst_case || scheme_.scope == Scheme::Scope::those_given) return false;
        return scheme_.scope == Scheme::Scope::all ||
               (!config_.placement.is_symmetric() && config_.has_repeated_demands());
    }

    [[nodiscard]] bool needs_demand_search() const {
        const bool lacks_mean = config_.law.is_random() && !scheme_.mean_load;
        return packets_ && (scheme_.scope == Scheme::Scope::all || lacks_mean || must_search_for_worst());
    }

    /// The key under which the runs of a study share a cached result.
    [[nodiscard]] std::string cache_key(const char* result) const {
        const std::optional<Script>& script = key_.registry().find(kScheme.name, key_.type())->script;
        const Settings demands = config_.problem["demands"];
        return fmt::format("{} {} {} {} {} {} {}", result, key_.dump(), script ? script->hash : "",
                           config_.problem["placement"].dump(), config_.library.files(),
                           demands.is_list() ? "" : demands.dump(), config_.neediest_first);
    }

    void run_demand_search() {
        search_ = context_.inputs.shared<DemandSearch>(cache_key("survey"), [this] {
            return Inputs::blaming(key_,
                                   [this] { return search_demands(scheme_, *packets_, scheme_context_, config_.law); });
        });
        if (config_.law.is_worst_case && !search_->worst.empty()) config_.demands = search_->worst;
    }

    void deliver() {
        std::optional<Broadcast> sent = scheme_.send(*packets_, config_.demands);
        if (!sent)
            config_.problem["demands"].fail(fmt::format(
                "the scheme gives no messages for {:.400}: choose other demands", fmt::format("{}", config_.demands)));
        delivery_ =
            Inputs::blaming(key_, [&] { return find_decodings(std::move(sent).value(), *packets_, config_.demands); });
    }

    [[nodiscard]] double mean_load() const {
        if (!scheme_.mean_load) return search_ ? search_->mean_load : NAN;
        return *context_.inputs.shared<double>(cache_key("mean load"),
                                               [this] { return scheme_.mean_load(config_.law); });
    }

    void describe_checks(NamedValues& analysis) const {
        if (scheme_.scope == Scheme::Scope::those_given)
            analysis.note("The messages were checked for the scenario's demands only.");
        if (scheme_.scope != Scheme::Scope::all) return;
        analysis.set("demands_checked", static_cast<double>(search_->checked));
        const std::string declined =
            search_->declined > 0 ? fmt::format(" The scheme gave no messages for {} more.", search_->declined) : "";
        const std::string checked = counted(search_->checked, "vector");
        if (search_->is_complete)
            return analysis.note(fmt::format("Every user can decode under all {} of demands.{}", checked, declined));
        analysis.note(fmt::format(
            "There are too many demand vectors to check them all. Every user can decode under a sample of {}.{}",
            checked, declined));
    }

    void describe_rate(NamedValues& analysis) const {
        const Matrix& ccdf = config_.channel.ccdf;
        const auto length_of = [this](const Xor& message) { return nominal_length(message, *packets_); };
        const double rate = packets_ ? nominal_rate(streams_by_need(delivery_, length_of), ccdf) : NAN;
        analysis.set("achievable_rate", rate);
        if (!config_.placement.is_by_sets()) return;
        const std::string name =
            "bound " + context_.scenario["network"]["channel"].dump() + config_.problem["placement"].dump();
        describe_bound(*context_.inputs.shared<UpperBound>(name, [&] { return upper_bound(ccdf, config_.placement); }),
                       ccdf, rate, analysis);
        qualify_bound(config_, context_.scenario, analysis);
    }

    Settings key_;
    CachingConfig& config_;
    RunContext& context_;
    SchemeContext scheme_context_;
    Scheme scheme_;
    std::optional<std::string> obstacle_;
    std::shared_ptr<const Packets> packets_;  ///< null if they are too many to list
    std::shared_ptr<const DemandSearch> search_;
    Delivery delivery_;
};

std::unique_ptr<World> make_xor_delivery(const Settings& algorithm, RunContext& context) {
    DeliveryOrder order{std::make_unique<CachingConfig>(algorithm, context)};
    if (const std::optional<Topology>& topology = order.config->topology; topology && topology->servers != 1)
        context.scenario["network"]["topology"].fail(
            "xor_delivery needs one server with a link to each user: use the topology server, with the medium routed "
            "for paths of several hops, or use device_delivery");
    XorPlanner planner(algorithm, *order.config, context);
    order.is_streamed = planner.is_streamed();
    order.analysis = planner.analyze();
    if (context.simulates) order.plan = planner.take_plan();
    return make_caching_world(std::move(order), context);
}

}  // namespace

void add_xor_delivery(Registry& registry) {
    registry.add(kAlgorithm, "xor_delivery",
                 "Sends a scheme's XOR messages: directly on shared_link or a topology, and with a rateless code on "
                 "other channels",
                 {{"scheme", type::component("scheme"), "Delivery scheme that chooses the XOR messages"},
                  symbol_size_parameter()},
                 make_xor_delivery);
}

}  // namespace hearsay
