#include "models/network/mobility/contact_plan.hpp"

#include <algorithm>

namespace hearsay {

void NeighbourLists::apply(const LinkChange& change) {
    const auto update = [&](List& list, std::uint32_t node) {
        const auto place = std::ranges::lower_bound(list, node);
        if (change.is_up) {
            list.insert(place, node);
        } else {
            ensure(place != list.end() && *place == node, "only a link that is up can go down");
            list.erase(place);
        }
    };
    const auto [from, to] = change.edge;
    update(receivers_[from], to);
    update(senders_.empty() ? receivers_[to] : senders_[to], from);
}

}  // namespace hearsay
