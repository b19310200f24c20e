#pragma once

#include <functional>

#include "models/network/links/link_choice.hpp"
#include "models/network/transport/interval_index.hpp"
#include "sim/numeric/random.hpp"

namespace hearsay {

/// A scripted loss of messages on some links: in a span of time, or else in some rounds.
struct Fault {
    std::function<bool(std::uint32_t from, std::uint32_t to)> cuts;
    /// Every link that it cuts is one of these, or has an end among `nodes`.
    std::vector<Edge> links{};
    std::vector<std::uint32_t> nodes{};

    Time start{};
    Time end = Time::never();
    std::vector<std::uint32_t> rounds{};  ///< if there are any, it drops their first attempts at any time
};

constexpr Kind<Fault(const Settings&, const Graph&)> kFault{"fault"};

/// A list of faults. A message is tested only against those that are active at its link or at its two nodes.
class FaultSchedule {
public:
    struct Block {
        Time until;         ///< from when a resend may pass
        std::size_t fault;  ///< the first in the list that drops the message
    };

    FaultSchedule(const Settings& list, const Graph& graph);

    [[nodiscard]] bool empty() const { return faults_.empty(); }
    /// Empty unless a fault drops the message that is sent at this time.
    [[nodiscard]] std::optional<Block> blocks(const DrawKey& message, Time sent) const;

private:
    std::vector<Fault> faults_;
    IntervalIndex by_time_;
    IntervalIndex by_round_;
};

}  // namespace hearsay
