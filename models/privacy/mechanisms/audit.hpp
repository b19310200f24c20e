#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>

#include "sim/base/named_values.hpp"

namespace hearsay {

/// What a guarantee protects.
enum class PrivacyUnit : std::uint8_t { sample, node };

/// One vector that a node releases.
struct Release {
    std::uint32_t node;
    std::size_t round;  ///< from 0
    std::size_t part;
    std::size_t batch;  ///< see NoiseScale
    double scale;
    Numbers clean;
    Numbers noisy;  ///< what is sent; a listener may replace it
};

/// Where the noise of several nodes cancels: the weighted sum of it that hides one node's release least.
struct Pooling {
    Numbers weights;  ///< by node, and 1 for that one
    double deviation;
};

/// What a proof says of one node's data, which an audit then tests.
struct Claim {
    std::uint32_t releaser;  ///< the node whose releases the data can move
    /// How far it can move one of them, given all earlier ones.
    std::function<double(const Release&)> bound;
    double rate = 1;  ///< the probability that the protected unit is in a batch
    bool is_gaussian = true;
    bool replaces = true;
    double delta = 0;
    bool covers_any_sample = true;                        ///< or only those that meet an assumption
    std::function<Pooling(std::size_t round)> pooling{};  ///< empty if all noise is independent
};

/// The data that an audit puts in place of the protected unit.
enum class Canary : std::uint8_t {
    original,
    other_label,  ///< a row of the data with another target
    extreme,
    opposite,  ///< the extreme row with another target
    overflowing,
    rare  ///< only the rarest feature
};

/// Whether the protected unit is in a batch.
enum class Attendance : std::uint8_t { drawn, always, never };

/// Inserts a member into a sorted sample, or removes it.
inline void enforce_attendance(Attendance attendance, std::uint32_t member, std::vector<std::uint32_t>& drawn) {
    if (attendance != Attendance::drawn) std::erase(drawn, member);
    if (attendance == Attendance::always) drawn.insert(std::ranges::lower_bound(drawn, member), member);
}

/// How an audit varies a run.
struct Probe {
    std::uint32_t node = 0;
    Canary canary = Canary::original;
    Attendance attendance = Attendance::drawn;
    std::uint32_t trial = 0;  ///< changes all the draws that the proof keeps secret, and no others
};

/// What an audit needs of a world. All but `view` come before it starts.
class Auditable {
public:
    virtual ~Auditable() = default;
    /// Listeners are called in the order in which they were added.
    virtual void listen(std::function<void(Release&)> listener) = 0;
    /// Returns whether the problem can hold that canary. Fails if the run has no proof.
    virtual bool probe(const Probe& probe) = 0;
    [[nodiscard]] virtual Claim claim(std::uint32_t node) const = 0;
    /// After the run: a hash of all that the observer has seen, lengths and times included.
    [[nodiscard]] virtual std::uint64_t view() = 0;
    /// The approximate cost of the set-up and this many rounds, in multiplications.
    [[nodiscard]] virtual double work(double rounds) const = 0;
};

}  // namespace hearsay
