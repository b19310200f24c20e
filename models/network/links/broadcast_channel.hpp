#pragma once

#include <functional>
#include <memory>
#include "sim/config/settings.hpp"
#include "sim/core/state_visit.hpp"
#include "sim/numeric/random.hpp"

namespace hearsay {

constexpr double kMaxLevels = 64;
constexpr double kMaxChannelUsers = 1000;

/// How many leading levels a receiver hears. `fade` is uniform on [0, 1), and ccdf[l] = P(it hears level l).
inline std::uint32_t levels_heard(std::span<const double> ccdf, double fade) {
    std::uint32_t heard = 0;
    for (const double chance : ccdf) heard += fade < chance ? 1 : 0;
    return heard;
}

/// F(l) = exp(−(2^l − 1) / SNR) for l = 1, ..., levels.
Numbers rayleigh_ccdf(double snr, std::size_t levels);
double from_decibels(double decibels);
/// Fails at `key` if the row increases anywhere.
void require_ccdf(const Numbers& row, const Settings& key);
/// A matrix whose rows are CCDFs.
Matrix read_ccdf_rows(const Settings& key);
Parameter coherence_parameter();
Parameter duration_parameter();

/// The states of a channel whose uses are not independent.
class ChannelProcess {
public:
    virtual ~ChannelProcess() = default;

    /// Writes each user's L_k. The uses come in order, from 1.
    virtual void draw(const Streams& streams, std::uint32_t use, std::span<std::uint32_t> levels) = 0;
    virtual void visit(StateVisit& state) = 0;
};

/// A layered broadcast channel. In each use, user k hears the first L_k levels, and only that user knows L_k.
struct BroadcastChannel {
    Matrix ccdf;  ///< ccdf[k][l] = P(user k hears level l)
    std::uint32_t coherence = 1;
    Time duration;
    bool is_shared_link = false;  ///< it loses nothing, so messages need no code
    /// If set, it replaces `draw`, and `ccdf` is the mean over a long time.
    std::function<std::unique_ptr<ChannelProcess>()> make_process{};
    bool is_ccdf_claimed = false;  ///< nothing ensures that the process keeps to it

    [[nodiscard]] std::size_t users() const { return ccdf.size(); }
    [[nodiscard]] std::size_t levels() const { return ccdf[0].size(); }
    /// L_k in a use, which counts from 1.
    [[nodiscard]] std::uint32_t draw(const Streams& streams, std::uint32_t user, std::uint32_t use) const {
        return levels_heard(ccdf[user], streams({0, user, (use - 1) / coherence}).uniform());
    }
};

constexpr Kind<BroadcastChannel(const Settings&)> kChannel{"channel"};

}  // namespace hearsay
