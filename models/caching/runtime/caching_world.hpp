#pragma once

#include "models/caching/runtime/agents.hpp"
#include "models/caching/runtime/delivery_order.hpp"
#include "models/network/runtime/network_world.hpp"

namespace hearsay {

/// What delivery on a channel and on a topology share: the check of the files, the curves and the analysis.
class CachingWorld : public NetworkWorld {
public:
    [[nodiscard]] Lines metric_names() const final;
    [[nodiscard]] NamedValues analyze() override;
    Measurements finish() final;
    [[nodiscard]] double progress() const final;

protected:
    CachingWorld(Topology topology, DeliveryOrder& order, RunContext& context, const MediumFactory& make_medium);

    [[nodiscard]] virtual Lines curve_names() const = 0;
    /// Adds the rate or the load. They are NaN unless every user has decoded.
    virtual void add_totals(NamedValues& last) const = 0;
    virtual void add_remarks(Lines& /*notes*/) const {}
    /// Whether the run ends as soon as no user has more to decode.
    [[nodiscard]] virtual bool ends_with_last_user() const { return true; }

    [[nodiscard]] bool has_every_file() const { return exact_files_ == users_.size(); }
    [[nodiscard]] bool has_load() const { return order_.analysis.find("load") != nullptr; }
    /// Each message counts once.
    [[nodiscard]] double load() const;
    /// What a user calls when it has nothing more to decode.
    std::function<void()> on_settled(std::uint32_t user);
    void add_row();

    void visit_models(StateVisit& state) override;
    [[nodiscard]] Time next_observation() const final { return next_row_; }
    bool observe(Time time) final;
    bool is_done() final { return is_stopped_by_callback_; }

    RunContext& context_;
    DeliveryOrder order_;
    const CachingConfig& config_;
    const Library& library_;
    std::vector<std::size_t> lengths_;
    BandSolver::Scratch solver_scratch_;
    SharedKnowledge shared_;
    double message_symbols_ = 0;
    std::vector<const User*> users_;
    std::size_t exact_files_ = 0;
    Time row_interval_;
    Time next_row_;
    CurveTable rows_;

private:
    [[nodiscard]] Lines remarks(const NamedValues& last) const;

    std::size_t settled_users_ = 0;
    Callback callback_;
    bool is_stopped_by_callback_ = false;
};

std::unique_ptr<World> make_channel_world(DeliveryOrder& order, RunContext& context);
std::unique_ptr<World> make_topology_world(DeliveryOrder& order, RunContext& context);

}  // namespace hearsay
