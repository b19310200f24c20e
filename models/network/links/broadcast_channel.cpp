#include "models/network/links/broadcast_channel.hpp"

#include <fmt/format.h>

#include <cmath>

namespace hearsay {
namespace {

BroadcastChannel with_timing(const Settings& settings, Matrix ccdf) {
    return {std::move(ccdf), static_cast<std::uint32_t>(settings["coherence"].count()), settings["duration"].time()};
}

BroadcastChannel fading(const Settings& settings) {
    const Settings key = settings[settings.one_of({"ccdf", "pmf"})];
    Matrix rows = key.matrix();
    const std::vector<Settings> row_keys = key.items();
    for (std::size_t user = 0; user < rows.size(); ++user) {
        Numbers& row = rows[user];
        if (settings["pmf"]) {
            for (std::size_t level = row.size() - 1; level > 0; --level) row[level - 1] += row[level];
            if (std::abs(row[0] - 1) > 1e-6)
                row_keys[user].fail(fmt::format("the row sums to {:.6g}: make it sum to 1", row[0]));
            row.erase(row.begin());
            for (double& chance : row) chance = std::min(chance, 1.0);
        }
        require_ccdf(row, row_keys[user]);
    }
    return with_timing(settings, rows);
}

BroadcastChannel single_level(const Settings& settings) {
    Matrix ccdf;
    for (const double erasure : settings["erasure"].numbers()) ccdf.push_back({1 - erasure});
    return with_timing(settings, ccdf);
}

BroadcastChannel rayleigh(const Settings& settings) {
    Matrix ccdf;
    for (const double decibels : settings["snr_db"].numbers())
        ccdf.push_back(rayleigh_ccdf(from_decibels(decibels), settings["levels"].count()));
    return with_timing(settings, ccdf);
}

BroadcastChannel shared_link(const Settings& settings) {
    return {Matrix(settings["users"].count(), {1}), 1, settings["duration"].time(), true};
}

}  // namespace

Numbers rayleigh_ccdf(double snr, std::size_t levels) {
    Numbers row;
    for (std::size_t level = 1; level <= levels; ++level)
        row.push_back(portable::exp(-(portable::exp2(static_cast<double>(level)) - 1) / snr));
    return row;
}

double from_decibels(double decibels) { return portable::pow(10, decibels / 10); }

void require_ccdf(const Numbers& row, const Settings& key) {
    for (std::size_t level = 1; level < row.size(); ++level) {
        if (row[level] <= row[level - 1]) continue;
        key.fail(
            fmt::format("the row increases from {} to {} at level {}, but a CCDF cannot increase: give the probability "
                        "of receiving at least each level",
                        row[level - 1], row[level], level));
    }
}

Matrix read_ccdf_rows(const Settings& key) {
    Matrix rows = key.matrix();
    const std::vector<Settings> row_keys = key.items();
    for (std::size_t row = 0; row < rows.size(); ++row) require_ccdf(rows[row], row_keys[row]);
    return rows;
}

Parameter coherence_parameter() {
    return {"coherence", type::integer(1), "Number of channel uses for which a receiver's state is constant", "1"};
}

Parameter duration_parameter() {
    return {"duration", type::positive_time(), "Duration of one channel use", R"("1us")"};
}

void add_channels(Registry& registry) {
    const Parameter duration = duration_parameter();
    const Parameter coherence = coherence_parameter();
    const auto table = [&](double min_length) {
        return type::list(type::list(type::probability(), min_length, kMaxLevels + min_length - 1), 1,
                          kMaxChannelUsers);
    };
    registry.add(kChannel, "fading_broadcast", "Each user receives a random number of leading levels",
                 {{"ccdf", table(1), "Per user, the probability of receiving each level", kOptional},
                  {"pmf", table(2), "Per user, the probability of receiving 0, 1, ... levels", kOptional},
                  coherence,
                  duration},
                 fading);
    registry.add(
        kChannel, "erasure_broadcast", "A single level, which each user receives or loses at random",
        {{"erasure", type::list(type::probability(), 1, kMaxChannelUsers), "Loss rate per user"}, coherence, duration},
        single_level);
    registry.add(kChannel, "shared_link", "Every user receives every symbol",
                 {{"users", type::integer(1, kMaxChannelUsers), "Number of users"}, duration}, shared_link);
    registry.add(kChannel, "rayleigh_broadcast", "Rayleigh fading, with the CCDF F(l) = exp(−(2^l − 1) / SNR)",
                 {{"snr_db", type::list(type::between(-100, 300), 1, kMaxChannelUsers), "Mean SNR per user, in dB"},
                  {"levels", type::integer(1, kMaxLevels), "Number of signal levels"},
                  coherence,
                  duration},
                 rayleigh);
}

}  // namespace hearsay
