#include "models/caching/runtime/caching_world.hpp"

#include <cmath>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "models/caching/runtime/agents.hpp"
#include "models/network/media/slotted_media.hpp"
#include "models/network/runtime/network_world.hpp"
#include "sim/config/limits.hpp"
#include "sim/config/units.hpp"

namespace hearsay {
namespace {

constexpr std::uint32_t kMaxUses = 4'000'000'000U;

/// Lists the keys that only learning runs read. Stored scenarios may contain them, so they give a note, not an error.
void note_unused_keys(const Settings& scenario, const Lines& metrics, NamedValues& analysis) {
    const Settings record = scenario["record"];
    Lines unused;
    for (const Settings& key :
         {scenario["stop"]["below"], scenario["stop"]["above"], scenario["stop"]["every"], record["samples"]}) {
        if (key) unused.push_back(key.path());
    }
    for (const Settings& entry : record["metrics"].items()) {
        const Settings metric = entry.is_text() ? entry : entry["type"];
        if (std::ranges::count(metrics, metric.text()) == 0)
            unused.push_back(fmt::format("{:.40} in record.metrics", metric.text()));
    }
    if (record["states"].flag()) unused.emplace_back("record.states");
    if (record["spacing"].text() == "log") unused.emplace_back("record.spacing");
    if (scenario["precision"].text() != "float32") unused.emplace_back("precision");
    if (!unused.empty())
        analysis.note(fmt::format("These keys do not apply to caching, and have no effect: {}. Remove them.",
                                  fmt::join(unused, ", ")));
}

MediumFactory medium_for(const DeliveryOrder& order) {
    return [&config = *order.config,
            is_streamed = order.is_streamed](const MediumContext& context) -> std::unique_ptr<Medium> {
        if (is_streamed) return std::make_unique<FadingMedium>(context, config.channel);
        return std::make_unique<SharedLinkMedium>(context, config.channel, config.library.symbol_bytes());
    };
}

/// The users and the transmitter on a star. It records its own curves, since they are indexed by channel uses.
class CachingWorld final : public NetworkWorld {
public:
    CachingWorld(DeliveryOrder order, RunContext& context)
        : NetworkWorld(server_topology(static_cast<std::uint32_t>(order.config->channel.users())), context,
                       medium_for(order)),
          context_(context),
          order_(std::move(order)),
          config_(*order_.config),
          library_(config_.library),
          channel_(config_.channel),
          shared_{kernel_, network.transport, channel_, config_.demands, order_.plan, solver_scratch_},
          rows_(curve_names()),
          callback_(read_callback(context)) {
        if (!context.simulates) return;
        choose_codes(order_.plan.streams, library_.symbol_bytes(), context.seed());
        for (const Xor& message : order_.plan.delivery.sent.messages)
            message_symbols_ += static_cast<double>(library_.length(message));
        require_an_end();
    }

    [[nodiscard]] Lines metric_names() const override {
        Lines names = curve_names();
        names.insert(names.end(), {"finish_uses", "finish_seconds"});
        return names;
    }

    [[nodiscard]] NamedValues analyze() override {
        NamedValues analysis = order_.analysis;
        for (const std::string& reading : context_.inputs.readings()) analysis.note(reading);
        if (config_.law.is_random() || config_.law.is_worst_case)
            analysis.set("demands", Numbers(config_.demands.begin(), config_.demands.end()));
        note_unused_keys(context_.scenario, metric_names(), analysis);
        if (library_.has_own_files()) {
            analysis.note(fmt::format("Read {}; the longest in demand has {}.", counted(library_.files(), "file"),
                                      counted(library_.symbols_of(config_.longest_file()), "symbol")));
        }
        if (config_.has_unequal_files()) {
            analysis.note(
                "The files differ in length. Rates and loads count the longest demanded file, and the theory takes all "
                "to be that long, so the run can do better than its predictions and its bounds.");
        }
        return analysis;
    }

    Measurements finish() override {
        NamedValues last = measure();
        const bool is_complete = exact_files_ == users_.size();
        last.set("failed", is_complete ? 0.0 : 1.0);
        if (order_.is_streamed) {
            const double rate = is_complete ? file_symbols() / last.number("channel_uses") : NAN;
            last.set("rate", rate);
            last.set("efficiency", rate / order_.analysis.number("achievable_rate"));
        }
        if (has_load()) last.set("load", is_complete && has_sent_all() ? load() : NAN);
        rows_.add(last);
        if (callback_ && !is_stopped_by_callback_) callback_(rows_.back());

        Numbers uses;
        Numbers seconds;
        std::vector<std::optional<std::string>> files;
        for (std::size_t user = 0; user < users_.size(); ++user) {
            const std::optional<Bytes>& file = users_[user]->file();
            uses.push_back(file ? users_[user]->finished_at() : NAN);
            seconds.push_back(uses.back() * channel_.duration.seconds());
            if (!context_.scenario["record"]["files"].flag()) continue;
            std::optional<std::string>& saved = files.emplace_back();
            if (file)
                saved = std::string(file->begin(), file->end()).substr(0, library_.bytes_of(config_.demands[user]));
        }
        last.set("finish_uses", uses);
        last.set("finish_seconds", seconds);
        const Lines notes = remarks(last);
        return {std::move(rows_), std::move(last), std::move(files), notes, is_complete ? "" : "did not decode"};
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

    [[nodiscard]] double progress() const override {
        double useful = 0;
        double needed = 0;
        for (const User* user : users_) {
            useful += user->progress().first;
            needed += user->progress().second;
        }
        return needed > 0 ? useful / needed : exact_files_ > 0 ? 1 : 0;
    }

private:
    [[nodiscard]] double bits_sent() const { return static_cast<double>(network.transport.ledger().total().bits); }
    [[nodiscard]] bool has_load() const { return order_.analysis.find("load") != nullptr; }
    [[nodiscard]] bool has_sent_all() const {
        return order_.is_streamed || bits_sent() == 8 * message_symbols_ * static_cast<double>(library_.symbol_bytes());
    }
    [[nodiscard]] double file_symbols() const {
        return static_cast<double>(library_.symbols_of(config_.longest_file()));
    }
    [[nodiscard]] double load() const {
        return message_symbols_ * static_cast<double>(library_.symbol_bytes()) /
               static_cast<double>(library_.bytes_of(config_.longest_file()));
    }
    [[nodiscard]] double nominal_uses() const {
        return order_.is_streamed ? file_symbols() / order_.analysis.number("achievable_rate") : message_symbols_;
    }

    [[nodiscard]] Lines curve_names() const {
        Lines names{"rounds", "seconds", "channel_uses", "bits", "progress", "decoded", "failed"};
        if (order_.is_streamed) names.insert(names.end(), {"rate", "efficiency"});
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
            context_.scenario["network"]["channel"]["duration"].fail("the delivery would outlast the clock: lower it");
    }

    /// Notes that explain apparent differences between the run and the theory.
    [[nodiscard]] Lines remarks(const NamedValues& last) const {
        constexpr double kRounding = 1e-9;
        Lines notes = row_interval_ == row_interval() ? Lines() : Lines{kUnevenCurveNote};
        if (is_stopped_by_callback_) notes.emplace_back(kStoppedByCallbackNote);
        if (config_.has_unequal_files()) return notes;
        if (last.number("efficiency") > 1 || last.number("efficiency") < 0.9) {
            notes.emplace_back(
                "The rates and bounds of the analysis are limits for long files. A short delivery pays for the code's "
                "overhead and waits for its unluckiest user, and a lucky one can pass them.");
        }
        if (std::abs(last.number("load") - order_.analysis.number("load")) > kRounding) {
            notes.emplace_back(
                config_.placement.is_independent
                    ? "analysis.load is the limit for long files. Random caches give parts of unequal "
                      "length, which are padded."
                    : "The load differs from its formula, since the file's length does not divide into whole packets.");
        }
        return notes;
    }

    void spawn_agents() override {
        const Settings stop = context_.scenario["stop"];
        const AgentMaker make = order_.is_streamed ? stream_agents() : link_agents();
        for (std::uint32_t user = 0; user < channel_.users(); ++user)
            users_.push_back(&make.user(shared_, user, Cache(library_, user), [this, user] { check_file(user); }));
        const std::uint32_t max_uses =
            stop["channel_uses"] ? static_cast<std::uint32_t>(stop["channel_uses"].count()) : kMaxUses;
        transmitter_ = &make.transmitter(shared_, library_, max_uses);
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

    void visit_models(StateVisit& state) override {
        NetworkWorld::visit_models(state);
        state.keep("settled_users", settled_users_, "exact_files", exact_files_, "row_interval", row_interval_,
                   "next_row", next_row_, "rows", rows_, "is_stopped_by_callback", is_stopped_by_callback_);
    }
    [[nodiscard]] bool is_near_end() const override { return transmitter_->is_near_end(); }
    [[nodiscard]] Time next_observation() const override { return next_row_; }

    bool observe(Time /*time*/) override {
        if (rows_.size() > limits::kRows)
            context_.scenario["record"]["every"].fail(fmt::format("gave more than {} rows: raise it", limits::kRows));
        add_row();
        next_row_ = next_row_ + row_interval_;
        return !is_stopped_by_callback_;
    }
    bool is_done() override { return is_stopped_by_callback_; }

    void add_row() {
        rows_.add(measure());
        is_stopped_by_callback_ = callback_ && callback_(rows_.back());
    }

    /// Rateless streams never end, so the last user ends the run. On the shared link every message is sent regardless.
    void check_file(std::uint32_t user) {
        exact_files_ += users_[user]->file() == library_.contents(config_.demands[user]) ? 1 : 0;
        if (++settled_users_ == users_.size() && order_.is_streamed) kernel_.end_by_agents();
    }

    RunContext& context_;
    DeliveryOrder order_;
    const CachingConfig& config_;
    const Library& library_;
    const BroadcastChannel& channel_;
    BandSolver::Scratch solver_scratch_;
    SharedKnowledge shared_;
    double message_symbols_ = 0;
    std::vector<const User*> users_;
    const Transmitter* transmitter_ = nullptr;
    std::size_t settled_users_ = 0;
    std::size_t exact_files_ = 0;
    Time row_interval_;
    Time next_row_;
    CurveTable rows_;
    Callback callback_;
    bool is_stopped_by_callback_ = false;
};

}  // namespace

std::unique_ptr<World> make_caching_world(DeliveryOrder order, RunContext& context) {
    return std::make_unique<CachingWorld>(std::move(order), context);
}

}  // namespace hearsay
