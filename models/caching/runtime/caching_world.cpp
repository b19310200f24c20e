#include "models/caching/runtime/caching_world.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <cmath>
#include "sim/config/limits.hpp"
#include "sim/config/units.hpp"

namespace hearsay {
namespace {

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

}  // namespace

CachingWorld::CachingWorld(Topology topology, DeliveryOrder& order, RunContext& context,
                           const MediumFactory& make_medium)
    : NetworkWorld(std::move(topology), context, make_medium),
      context_(context),
      order_(std::move(order)),
      config_(*order_.config),
      library_(config_.library),
      shared_{kernel_,     network.transport, config_.channel, config_.demands,
              order_.plan, lengths_,          solver_scratch_, order_.scheme.get()},
      callback_(read_callback(context)) {
    for (const Xor& message : order_.plan.delivery.sent.messages)
        message_symbols_ += static_cast<double>(lengths_.emplace_back(library_.length(message)));
}

Lines CachingWorld::metric_names() const {
    Lines names = curve_names();
    if (!config_.topology) names.emplace_back("finish_uses");
    names.emplace_back("finish_seconds");
    return names;
}

NamedValues CachingWorld::analyze() {
    NamedValues analysis = order_.analysis;
    if (config_.law.is_random() || config_.law.is_worst_case)
        analysis.set("demands", Numbers(config_.demands.begin(), config_.demands.end()));
    note_unused_keys(context_.scenario, metric_names(), analysis);
    if (library_.has_own_files()) {
        analysis.note(fmt::format("Read {}; the longest demanded file has {}.", counted(library_.files(), "file"),
                                  counted(library_.symbols_of(config_.longest_file()), "symbol")));
    }
    if (config_.has_unequal_files()) {
        analysis.note(
            "The files differ in length. Rates and loads are based on the longest demanded file, and the theory "
            "assumes that all files are that long, so the run can do better than its predictions and its bounds.");
    }
    return analysis;
}

Measurements CachingWorld::finish() {
    NamedValues last = measure();
    last.set("failed", has_every_file() ? 0.0 : 1.0);
    add_totals(last);
    rows_.add(last);
    if (callback_ && !is_stopped_by_callback_) callback_(rows_.back());

    Numbers uses;
    Numbers seconds;
    std::vector<std::optional<std::string>> files;
    for (std::size_t user = 0; user < users_.size(); ++user) {
        const std::optional<Bytes>& file = users_[user]->file();
        uses.push_back(file ? users_[user]->finished_at() : NAN);
        seconds.push_back(uses.back() * config_.channel.duration.seconds());
        if (!context_.scenario["record"]["files"].flag()) continue;
        std::optional<std::string>& saved = files.emplace_back();
        if (file) saved = std::string(file->begin(), file->end()).substr(0, library_.bytes_of(config_.demands[user]));
    }
    if (!config_.topology) last.set("finish_uses", uses);
    last.set("finish_seconds", seconds);
    const Lines notes = remarks(last);
    Measurements measured{std::move(rows_), std::move(last), std::move(files), notes,
                          has_every_file() ? "" : "did not decode"};
    network.transport.medium().sum_up(stopped_at_.value_or(kernel_.now()), measured.revised);
    return measured;
}

double CachingWorld::progress() const {
    double useful = 0;
    double needed = 0;
    for (const User* user : users_) {
        useful += user->progress().first;
        needed += user->progress().second;
    }
    return needed > 0 ? useful / needed : exact_files_ > 0 ? 1 : 0;
}

double CachingWorld::load() const {
    return message_symbols_ * static_cast<double>(library_.symbol_bytes()) /
           static_cast<double>(library_.bytes_of(config_.longest_file()));
}

/// Notes that explain apparent differences between the run and the theory.
Lines CachingWorld::remarks(const NamedValues& last) const {
    constexpr double kRounding = 1e-9;
    Lines notes;
    add_remarks(notes);
    if (is_stopped_by_callback_) notes.emplace_back(kStoppedByCallbackNote);
    if (config_.has_unequal_files()) return notes;
    if (last.number("efficiency") > 1 || last.number("efficiency") < 0.9) {
        notes.emplace_back(
            order_.scheme
                ? "analysis.achievable_rate is the limit for long files. A delivery waits for the slowest queue of "
                  "each set of users, and at high erasure rates it cannot always combine their symbols."
                : "The rates and bounds of the analysis are limits for long files. A short delivery is slowed by the "
                  "code's overhead and by its slowest user, but can also exceed them by chance.");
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

void CachingWorld::visit_models(StateVisit& state) {
    NetworkWorld::visit_models(state);
    state.keep("settled_users", settled_users_, "exact_files", exact_files_, "row_interval", row_interval_, "next_row",
               next_row_, "rows", rows_, "is_stopped_by_callback", is_stopped_by_callback_);
}

bool CachingWorld::observe(Time /*time*/) {
    add_row();
    next_row_ = next_row_ + row_interval_;
    return !is_stopped_by_callback_;
}

void CachingWorld::add_row() {
    if (rows_.size() > limits::kRows)
        context_.scenario["record"]["every"].fail(fmt::format("gave more than {} rows: raise it", limits::kRows));
    rows_.add(measure());
    is_stopped_by_callback_ = callback_ && callback_(rows_.back());
}

std::function<void()> CachingWorld::on_settled(std::uint32_t user) {
    return [this, user] {
        exact_files_ += users_[user]->file() == library_.contents(config_.demands[user]) ? 1 : 0;
        if (++settled_users_ == users_.size() && ends_with_last_user()) kernel_.end_by_agents();
    };
}

std::unique_ptr<World> make_caching_world(DeliveryOrder order, RunContext& context) {
    return order.config->topology ? make_topology_world(order, context) : make_channel_world(order, context);
}

}  // namespace hearsay
