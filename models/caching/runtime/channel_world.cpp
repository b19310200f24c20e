#include <cmath>

#include <fmt/format.h>

#include "models/caching/bounds/rates.hpp"
#include "models/caching/runtime/caching_world.hpp"
#include "models/network/media/slotted_media.hpp"

namespace hearsay {
namespace {

constexpr std::uint32_t kMaxUses = 4'000'000'000U;

MediumFactory medium_for(const DeliveryOrder& order) {
    return [&config = *order.config,
            is_streamed = order.is_streamed](const MediumContext& context) -> std::unique_ptr<Medium> {
        if (is_streamed) return std::make_unique<FadingMedium>(context, config.channel);
        return std::make_unique<SharedLinkMedium>(context, config.channel, config.library.symbol_bytes());
    };
}

/// The users and the transmitter on a broadcast channel. Its curves are indexed by channel uses.
class ChannelWorld final : public CachingWorld {
public:
    ChannelWorld(DeliveryOrder& order, RunContext& context)
        : CachingWorld(server_topology(static_cast<std::uint32_t>(order.config->channel.users())), order, context,
                       medium_for(order)),
          channel_(config_.channel) {
        rows_ = CurveTable(curve_names());
        if (!context.simulates) return;
        choose_codes(order_.plan.streams, library_.symbol_bytes(), context.seed());
        require_an_end();
    }

    [[nodiscard]] NamedValues analyze() override {
        NamedValues analysis = CachingWorld::analyze();
        for (const std::string& reading : context_.inputs.readings()) analysis.note(reading);
        return analysis;
    }

    [[nodiscard]] NamedValues measure() override {
        const double uses =
            std::floor(static_cast<double>(kernel_.now().ns) / static_cast<double>(channel_.duration.ns));
        NamedValues row;
        row.set("rounds", uses);
        row.set("seconds", kernel_.now().seconds());
        row.set("channel_uses", uses);
        row.set("bits", bits_sent());
        row.set("progress", progress());
        row.set("decoded", static_cast<double>(exact_files_));
        return row;
    }

private:
    [[nodiscard]] double bits_sent() const { return static_cast<double>(network.transport.ledger().total().bits); }
    [[nodiscard]] bool has_sent_all() const {
        return order_.is_streamed || bits_sent() == 8 * message_symbols_ * static_cast<double>(library_.symbol_bytes());
    }
    [[nodiscard]] double file_symbols() const {
        return static_cast<double>(library_.symbols_of(config_.longest_file()));
    }
    [[nodiscard]] bool has_nominal_rate() const { return order_.analysis.find("achievable_rate") != nullptr; }
    [[nodiscard]] double nominal_uses() const {
        if (!order_.is_streamed) return message_symbols_;
        return file_symbols() / (has_nominal_rate() ? order_.analysis.number("achievable_rate") : 1);
    }

    [[nodiscard]] Lines curve_names() const override {
        Lines names{"rounds", "seconds", "channel_uses", "bits", "progress", "decoded", "failed"};
        if (order_.is_streamed) names.emplace_back("rate");
        if (has_nominal_rate()) names.emplace_back("efficiency");
        if (has_load()) names.emplace_back("load");
        return names;
    }

    void require_an_end() const {
        const Settings stop = context_.scenario["stop"];
        const bool has_stop = stop["channel_uses"] || stop["time"] || stop["events"];
        if (std::isfinite(nominal_uses()) && nominal_uses() > kMaxUses && !has_stop) {
            config_.problem.fail(
                fmt::format("would take about {:.3g} channel uses, and the limit is {}: raise algorithm.symbol_size or "
                            "set stop.channel_uses",
                            nominal_uses(), kMaxUses));
        }
        if (!order_.is_streamed && message_symbols_ * channel_.duration.seconds() >= Time::never().seconds())
            context_.scenario["network"]["channel"]["duration"].fail(
                "the delivery would exceed the range of the simulation clock: lower it");
    }

    void add_totals(NamedValues& last) const override {
        if (order_.is_streamed) last.set("rate", has_every_file() ? file_symbols() / last.number("channel_uses") : NAN);
        if (has_nominal_rate()) last.set("efficiency", last.number("rate") / order_.analysis.number("achievable_rate"));
        if (has_load()) last.set("load", has_every_file() && has_sent_all() ? load() : NAN);
    }

    void add_remarks(Lines& notes) const override {
        if (row_interval_ != row_interval()) notes.emplace_back(kUnevenCurveNote);
        const bool is_at_own_limit =
            !context_.scenario["stop"]["channel_uses"] && kernel_.now().ns / channel_.duration.ns >= max_uses();
        if (is_at_own_limit && channel_.is_ccdf_claimed && !has_every_file())
            notes.emplace_back(
                "The run was ended after far more channel uses than network.channel.ccdf implies. To run for longer, "
                "set stop.channel_uses.");
    }

    /// Rateless streams never end. On the shared link every message is sent regardless.
    [[nodiscard]] bool ends_with_last_user() const override { return order_.is_streamed; }

    /// A channel that does not keep to its stated CCDF might never serve some user. It gets ten times the uses that
    /// sending each file separately should take.
    [[nodiscard]] std::uint32_t max_uses() const {
        constexpr double kMinUses = 100'000;
        if (const Settings given = context_.scenario["stop"]["channel_uses"])
            return static_cast<std::uint32_t>(given.count());
        if (!channel_.is_ccdf_claimed) return kMaxUses;
        double uses = kMinUses;
        for (const Numbers& ccdf : channel_.ccdf) uses += ccdf[0] > 0 ? 10 * file_symbols() / strength(ccdf) : 0;
        return static_cast<std::uint32_t>(std::min<double>(uses, kMaxUses));
    }

    void spawn_agents() override {
        const AgentMaker make = order_.scheme        ? feedback_agents()
                                : order_.is_streamed ? stream_agents()
                                                     : link_agents();
        for (std::uint32_t user = 0; user < channel_.users(); ++user)
            users_.push_back(&make.user(shared_, user, Cache(library_, user), on_settled(user)));
        transmitter_ = &make.transmitter(shared_, library_, max_uses());
    }

    [[nodiscard]] Time row_interval() const {
        const Settings every = context_.scenario["record"]["every"];
        constexpr double kDefaultPoints = 100;
        double uses = std::min(nominal_uses(), 1e9) / kDefaultPoints;
        if (every) uses = every.is_number() ? every.number() : every.time().seconds() / channel_.duration.seconds();
        if (const Settings most = context_.scenario["stop"]["channel_uses"]; most && !every)
            uses = std::min(uses, most.number() / kDefaultPoints);
        return Time::from_seconds(std::ceil(std::max(uses, 1.0)) * channel_.duration.seconds());
    }

    void begin() override {
        next_row_ = row_interval_ = row_interval();
        add_row();
        kernel_.start();
    }

    [[nodiscard]] bool is_near_end() const override { return transmitter_->is_near_end(); }

    const BroadcastChannel& channel_;
    const Transmitter* transmitter_ = nullptr;
};

}  // namespace

std::unique_ptr<World> make_channel_world(DeliveryOrder& order, RunContext& context) {
    return std::make_unique<ChannelWorld>(order, context);
}

}  // namespace hearsay
