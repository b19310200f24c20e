#pragma once

#include <map>
#include <optional>
#include "sim/core/types.hpp"

namespace hearsay {

/// How long each resource has been the bottleneck of each group of flows, and so of each message.
class BottleneckTimes {
public:
    void set_bottleneck(std::uint32_t group, std::uint32_t resource, Time now) {
        update(group, now).current = resource;
    }

    void begin_message(std::uint32_t flow, std::uint32_t group, Time now) {
        messages_[flow] = {group, update(group, now).totals};
    }

    /// The resource that has limited the flow's message for longest; empty if that has taken no time.
    std::optional<std::uint32_t> main_bottleneck(std::uint32_t flow, Time now) {
        Start& start = messages_.at(flow);
        std::optional<std::uint32_t> main;
        Time longest;
        for (const auto& [resource, total] : update(start.group, now).totals) {
            const Time span = total - start.totals[resource];
            if (span <= longest) continue;
            longest = span;
            main = resource;
        }
        return main;
    }

private:
    using Totals = std::map<std::uint32_t, Time>;  ///< by resource
    struct Group {
        Totals totals;
        std::optional<std::uint32_t> current;
        Time since;
    };
    struct Start {
        std::uint32_t group = 0;
        Totals totals;  ///< the group's, when the message began
    };

    Group& update(std::uint32_t number, Time now) {
        Group& group = groups_[number];
        if (group.current && now > group.since)
            group.totals[*group.current] = group.totals[*group.current] + (now - group.since);
        group.since = now;
        return group;
    }

    std::map<std::uint32_t, Group> groups_;
    std::map<std::uint32_t, Start> messages_;  ///< by flow
};

}  // namespace hearsay
