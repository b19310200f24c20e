#include <algorithm>
#include <cmath>

#include "models/network/links/broadcast_channel.hpp"
#include "models/network/media/media.hpp"
#include "models/network/transport/transport.hpp"

namespace hearsay {
namespace {

/// The clients' replies to one request from the server.
struct PendingReplies {
    [[nodiscard]] bool is_of(std::uint32_t of_round, std::uint32_t of_exchange) const {
        return round == of_round && exchange == of_exchange;
    }
    void visit(StateVisit& state) {
        state.keep("round", round, "exchange", exchange, "awaited", awaited, "ready", ready, "has_started",
                   has_started);
    }

    std::uint32_t round = 0;
    std::uint32_t exchange = 0;
    std::size_t awaited = 0;  ///< clients that were asked, and have neither replied nor declined
    std::vector<KeptFlight> ready{};
    bool has_started = false;
};

/// Analog sums by truncated channel inversion (Zhu, Wang and Huang, 2019). The server's own messages go over links.
class OverTheAir final : public SummingMedium {
public:
    OverTheAir(const Settings& settings, const MediumContext& context)
        : context_(context),
          down_(make_links(context)),
          server_(context.nodes() - 1),
          slot_(settings["slot"].time()),
          snr_(from_decibels(settings["snr_db"].number())),
          fades_(settings["fading"].text() == "rayleigh"),
          cutoff_(settings["cutoff"].number()),
          gain_streams_(context.seed, "fading") {
        if (context.topology.servers > 1)
            settings.fail(
                "gives one server the sum of its clients' replies, and a tree has several: use another medium");
        if (context.topology.servers == 0)
            settings.fail(
                "gives a server the sum of its clients' replies, and peers need individual messages: use broadcast, or "
                "a method with a server");
        if (!fades_ && cutoff_ > 1)
            settings["cutoff"].fail(
                "without fading every gain is 1, so no client would take part: lower it to 1 or less");
    }

    void start() override { down_->start(); }

    Bits send(std::uint32_t from, const Recipients& recipients, Message& message, std::uint32_t attempt) override {
        if (from == server_) {
            if (!gathering_.is_of(message.round, message.draw_phase()))
                gathering_ = {message.round, message.draw_phase()};
            gathering_.awaited += recipients.nodes.size();
            return down_->send(from, recipients, message, attempt);
        }
        Flight flight = context_.flight(from, recipients, 0, message, attempt);
        if (is_gathering(message.round, message.draw_phase())) {
            gathering_.ready.push_back(context_.keep(flight));
            count_client();
        } else {
            flight.arrival = std::max(flight.sent, slots_end_) + Time{1};  // after the sum, and so late
            if (DelayParts* parts = context_.delay_of(flight)) parts->slot_wait = flight.arrival - flight.sent;
            context_.land(flight);
        }
        return {};
    }

    void note_silence(std::uint32_t from, std::uint32_t round, std::uint32_t exchange) override {
        if (from != server_ && is_gathering(round, exchange)) count_client();
    }

    Time start_by_deadline() override {
        if (!gathering_.has_started) start_slots();
        return std::max(slots_end_, context_.now());
    }

    // The variance is 1/(η · SNR), with η the minimum of |h|² d/‖u‖²: the weakest client sets the power.
    [[nodiscard]] double noise_of_sum(std::span<const Signal> signals) const override {
        double inverse_eta = 0;
        for (const Signal& signal : signals)
            inverse_eta = std::max(inverse_eta, signal.mean_square / gain(*signal.answer));
        return std::sqrt(inverse_eta / snr_);
    }

    [[nodiscard]] Time notice_delay(std::uint32_t link, const DrawKey& key) const override {
        return down_->notice_delay(link, key);
    }
    [[nodiscard]] Time min_delay() const override { return down_->min_delay(); }
    [[nodiscard]] bool counts_channel_uses() const override { return true; }
    [[nodiscard]] bool is_lossy() const override { return (fades_ && cutoff_ > 0) || down_->is_lossy(); }
    Passing lose_packets(const Flight& flight, std::vector<bool>& is_lost) override {
        return down_->lose_packets(flight, is_lost);
    }
    [[nodiscard]] bool is_noisy() const override { return down_->is_noisy(); }
    [[nodiscard]] double noise(std::uint32_t from, std::uint32_t to) const override {
        return from == server_ ? down_->noise(from, to) : 0;
    }
    [[nodiscard]] std::size_t held() const override { return gathering_.ready.size() + down_->held(); }

    void describe(NamedValues& analysis) const override {
        analysis.set("participation", fades_ ? portable::exp(-cutoff_) : 1);
        analysis.note(
            "The clients' replies are analog. They cost channel_uses, and bits counts the server's messages only, so "
            "compare with a digital medium by seconds or joules.");
        analysis.note(
            "The link settings apply only to the server's messages. Latency, bandwidth, uplink, erasure, noise and "
            "header settings do not affect the clients' replies.");
        if (fades_ && cutoff_ == 0)
            analysis.note(
                "With Rayleigh fading and no cutoff, the sum's noise has no finite variance: one deep fade "
                "can ruin a run. Try a cutoff of 0.1.");
    }

    void visit(StateVisit& state) override {
        state.keep("gathering", gathering_, "slots_end", slots_end_);
        down_->visit(state);
    }

private:
    [[nodiscard]] bool is_gathering(std::uint32_t round, std::uint32_t exchange) const {
        return gathering_.is_of(round, exchange) && !gathering_.has_started;
    }

    /// |h|², which is constant during a reply.
    [[nodiscard]] double gain(const Message& answer) const {
        return fades_ ? gain_streams_({answer.sender, server_, answer.round, answer.draw_phase()}).exponential() : 1;
    }

    void count_client() {
        if (--gathering_.awaited == 0) start_slots();
    }

    void start_slots() {
        gathering_.has_started = true;
        if (gathering_.ready.empty()) return;
        std::uint64_t slots = 0;
        for (const Flight& flight : gathering_.ready) slots = std::max(slots, channel_uses(*flight.message));
        if (slots > std::numeric_limits<std::uint32_t>::max())
            throw InputError("an analog reply has at most 4.29e9 values: lower problem.simulated_dimension");
        Time span;
        if (__builtin_mul_overflow(slots, slot_.ns, &span.ns)) fail_time_overflow();
        const Time now = context_.now();
        slots_end_ = now + span;
        if (slots > 0) context_.use_channel(slots_end_, server_, gathering_.round, static_cast<std::uint32_t>(slots));
        context_.spend(server_, Effort::receive, now, slots_end_);
        for (KeptFlight& flight : gathering_.ready) {
            const bool takes_part = gain(*flight.message) >= cutoff_;
            if (takes_part) context_.spend(flight.from, Effort::send, now, slots_end_);
            flight.arrival = slots_end_;
            if (DelayParts* parts = context_.delay_of(flight))
                *parts = {.slot_wait = now - flight.sent, .transmission = span};
            context_.land(flight, takes_part ? Passing::intact : Passing::erased);
        }
        gathering_.ready.clear();
    }

    MediumContext context_;
    std::unique_ptr<Medium> down_;
    std::uint32_t server_;
    Time slot_;
    double snr_;
    bool fades_;
    double cutoff_;
    Streams gain_streams_;
    PendingReplies gathering_;
    Time slots_end_;
};

}  // namespace

void add_over_the_air(Registry& registry) {
    registry
        .add(kMedium, "over_the_air",
             "All clients send their vectors at once and uncoded, and the server gets the noisy sum (Zhu, Wang and "
             "Huang, 2019)",
             {{"slot", type::positive_time(), "Duration of one channel use, which carries one coordinate"},
              {"snr_db", type::between(-100, 300), "Ratio of a client's maximum mean power to the noise power, in dB"},
              {"fading", type::choice({"none", "rayleigh"}),
               "Fading model for each client's gain |h|², redrawn for each reply", R"("none")"},
              {"cutoff", type::non_negative(), "Minimum channel gain for a client to take part in the sum", "0"}},
             [](const Settings& settings, const MediumContext& context) {
                 return std::make_unique<OverTheAir>(settings, context);
             })
        .with(kJointTransmission, [] { return JointTransmission(); });
}

}  // namespace hearsay
