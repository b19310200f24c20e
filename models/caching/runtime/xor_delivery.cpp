#include <cmath>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "models/caching/bounds/theory.hpp"
#include "models/caching/delivery/decodability.hpp"
#include "models/caching/delivery/demand_search.hpp"
#include "models/caching/delivery/time_shares.hpp"
#include "models/caching/runtime/caching.hpp"
#include "models/caching/runtime/caching_world.hpp"
#include "sim/config/units.hpp"

namespace hearsay {
namespace {

/// One scheme on one scene: its checks, its theory and its plan.
class XorPlanner {
public:
    XorPlanner(const Settings& algorithm, Scene& scene, RunContext& context)
        : key_(algorithm["scheme"]),
          scene_(scene),
          context_(context),
          ground_{scene.placement, scene.library.files(), scene.neediest_first},
          scheme_(key_.make(kScheme, ground_)) {
        const Placement& placement = scene.placement;
        if (placement.listed && !scheme_.needs_sets) {
            packets_ = placement.listed;
        } else if (obstacle_ = too_many_parts(placement); !obstacle_) {
            packets_ = std::make_shared<const Packets>(placement.cut_by_sets());
        }
        if (context.simulates || !scheme_.load) scene.require_listable(obstacle_);
        if (scheme_.scope == Scheme::Scope::those_given && scene.law.is_random())
            scene.problem["demands"].fail(
                "a list of messages is for one vector of demands: list that, or write the scheme in Python");
        if (context.simulates) scene.cut_library(packets_, is_streamed());
        if (wants_survey()) take_survey();
        if (packets_) deliver();
    }

    [[nodiscard]] bool is_streamed() const { return !scene_.channel.is_shared_link; }

    [[nodiscard]] Figures analyze() const {
        Figures analysis;
        analysis.set("users", static_cast<double>(scene_.channel.users()));
        if (packets_) analysis.set("packets", static_cast<double>(packets_->count()));
        const double load = scheme_.load ? scheme_.load(scene_.demands) : nominal_load(delivery_.sent, *packets_);
        analysis.set("load", load);
        if (scene_.law.is_random() || scene_.law.is_worst_case)
            analysis.set("mean_load", scene_.law.is_random() ? mean_load() : load);
        if (scene_.law.is_random() && std::isnan(analysis.number("mean_load"))) {
            analysis.note(survey_ && survey_->declined > 0
                              ? "There is no mean load, since the scheme gives no messages for some of these demands."
                              : "The mean load has no formula here, and the demands are too many to go through: "
                                "average the load over repeats.");
        }
        if (must_search_for_worst() && !(survey_ && survey_->is_complete))
            analysis.note("These demands are the worst of those that were tried. Others may have a greater load.");
        analysis.set("cut_set_load", cut_set_load(scene_.placement.caches, scene_.library.files()));
        const std::size_t most_files = std::min(scene_.library.files(), scene_.channel.users());
        const bool may_be_easier =
            scene_.law.is_random() || leaders_of(scene_.demands, scene_.neediest_first).size() < most_files;
        if (may_be_easier || load < analysis.number("cut_set_load") - 1e-9)
            analysis.note("The cut-set bound is for the worst demands, so others can have a lower load.");
        describe_checks(analysis);
        if (obstacle_)
            analysis.note(
                fmt::format("This case cannot be simulated, so its loads are from formulas alone: {}.", *obstacle_));
        if (is_streamed()) describe_rate(analysis);
        return analysis;
    }

    /// Once.
    DeliveryPlan take_plan() {
        std::vector<DeliveryPlan> plans(1);
        plans[0].delivery = std::move(delivery_);
        if (!is_streamed()) return std::move(plans[0]);
        const auto length_of = [this](const Xor& message) {
            return static_cast<double>(scene_.library.length(message));
        };
        plans[0].streams = streams_by_need(plans[0].delivery, length_of);
        return fit_to_real_lengths(std::move(plans), scene_.channel.ccdf, Pace::of_members, context_.pins);
    }

private:
    /// With unequal caches, the load depends on who shares a file.
    [[nodiscard]] bool must_search_for_worst() const {
        if (!scene_.law.is_worst_case || scheme_.scope == Scheme::Scope::those_given) return false;
        return scheme_.scope == Scheme::Scope::all ||
               (!scene_.placement.is_symmetric() && scene_.has_repeated_demands());
    }

    [[nodiscard]] bool wants_survey() const {
        const bool lacks_mean = scene_.law.is_random() && !scheme_.mean_load;
        return packets_ && (scheme_.scope == Scheme::Scope::all || lacks_mean || must_search_for_worst());
    }

    /// The runs of a study share what has this name.
    [[nodiscard]] std::string name_of(const char* figure) const {
        const std::optional<Script>& script = key_.registry().find(kScheme.name, key_.type())->script;
        const Settings demands = scene_.problem["demands"];
        return fmt::format("{} {} {} {} {} {} {}", figure, key_.dump(), script ? script->hash : "",
                           scene_.problem["placement"].dump(), scene_.library.files(),
                           demands.is_list() ? "" : demands.dump(), scene_.neediest_first);
    }

    void take_survey() {
        survey_ = context_.inputs.shared<Survey>(name_of("survey"), [this] {
            return Inputs::blaming(key_, [this] { return survey_demands(scheme_, *packets_, ground_, scene_.law); });
        });
        if (scene_.law.is_worst_case && !survey_->worst.empty()) scene_.demands = survey_->worst;
    }

    void deliver() {
        std::optional<Broadcast> sent = scheme_.send(*packets_, scene_.demands);
        if (!sent)
            scene_.problem["demands"].fail(fmt::format("the scheme gives no messages for {:.400}: choose other demands",
                                                       fmt::format("{}", scene_.demands)));
        delivery_ =
            Inputs::blaming(key_, [&] { return find_decodings(std::move(sent).value(), *packets_, scene_.demands); });
    }

    [[nodiscard]] double mean_load() const {
        if (!scheme_.mean_load) return survey_ ? survey_->mean_load : NAN;
        return *context_.inputs.shared<double>(name_of("mean load"), [this] { return scheme_.mean_load(scene_.law); });
    }

    void describe_checks(Figures& analysis) const {
        if (scheme_.scope == Scheme::Scope::those_given)
            analysis.note("The messages were checked for the scenario's demands alone.");
        if (scheme_.scope != Scheme::Scope::all) return;
        analysis.set("demands_checked", static_cast<double>(survey_->checked));
        const std::string declined =
            survey_->declined > 0 ? fmt::format(" The scheme gave no messages for {} more.", survey_->declined) : "";
        const std::string checked = counted(survey_->checked, "vector");
        analysis.note(
            survey_->is_complete
                ? fmt::format("Every user can decode under all {} of demands.{}", checked, declined)
                : fmt::format(
                      "The demands are too many to check them all. Every user can decode under a sample of {}.{}",
                      checked, declined));
    }

    void describe_rate(Figures& analysis) const {
        const Matrix& ccdf = scene_.channel.ccdf;
        const auto length_of = [this](const Xor& message) { return nominal_length(message, *packets_); };
        const double rate = packets_ ? nominal_rate(streams_by_need(delivery_, length_of), ccdf) : NAN;
        analysis.set("achievable_rate", rate);
        if (!scene_.placement.is_by_sets()) return;
        const std::string name =
            "bound " + context_.scenario["network"]["channel"].dump() + scene_.problem["placement"].dump();
        describe_bound(*context_.inputs.shared<UpperBound>(name, [&] { return upper_bound(ccdf, scene_.placement); }),
                       rate, analysis);
        scene_.qualify_bound(analysis);
    }

    Settings key_;
    Scene& scene_;
    RunContext& context_;
    SchemeGround ground_;
    Scheme scheme_;
    std::optional<std::string> obstacle_;
    std::shared_ptr<const Packets> packets_;  ///< null if they are too many to list
    std::shared_ptr<const Survey> survey_;
    Delivery delivery_;
};

std::unique_ptr<World> make_xor_delivery(const Settings& algorithm, RunContext& context) {
    DeliveryOrder order{std::make_unique<Scene>(algorithm, context)};
    XorPlanner planner(algorithm, *order.scene, context);
    order.is_streamed = planner.is_streamed();
    order.analysis = planner.analyze();
    if (context.simulates) order.plan = planner.take_plan();
    return make_caching_world(std::move(order), context);
}

}  // namespace

void add_xor_delivery(Registry& registry) {
    registry.add(kAlgorithm, "xor_delivery",
                 "A scheme's XORs: as they are on shared_link, and under a rateless code on any other channel",
                 {{"scheme", type::component("scheme"), "Which XORs are sent"}, symbol_size_parameter()},
                 make_xor_delivery);
}

}  // namespace hearsay
