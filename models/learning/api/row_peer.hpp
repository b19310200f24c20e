#pragma once

#include <algorithm>

#include "models/learning/api/peer.hpp"

namespace hearsay {

/// One node's place in a handler that runs for several nodes at once.
template <class Real>
struct Row {
    Peer<Real>* peer;
    Round<Real>* round;
    bool has_diverged = false;  ///< it has tried to send a value that is not finite
};

/// An algorithm whose handlers take all nodes that are ready, if those are in the same round and exchange. A node's
/// task is joined only when its compute time ends, so it can wait for the others, and no event changes.
template <class Real>
class RowPeer : public Peer<Real> {
public:
    /// Either may be called on any of the rows' peers. The rows are in the order of their nodes.
    virtual void send_rows(std::span<Row<Real>> rows) = 0;
    virtual void update_rows(std::span<Row<Real>> rows) = 0;

    void send(Round<Real>& round) final {
        Row<Real> row{this, &round};
        send_rows({&row, 1});
        if (row.has_diverged) throw NotFinite();
    }
    void update(Round<Real>& round) final {
        Row<Real> row{this, &round};
        update_rows({&row, 1});
    }
};

/// Sorts the rows, and calls the handler once for each round and exchange among them.
template <class Real>
void call_by_exchange(std::vector<Row<Real>>& rows, void (RowPeer<Real>::*handler)(std::span<Row<Real>>)) {
    const auto exchange_of = [](const Row<Real>& row) { return std::pair(row.round->t, row.round->exchange); };
    std::ranges::sort(rows, {}, [&](const Row<Real>& row) { return std::pair(exchange_of(row), row.round->node); });
    for (auto first = rows.begin(); first != rows.end();) {
        const auto last = std::ranges::upper_bound(first, rows.end(), exchange_of(*first), {}, exchange_of);
        (static_cast<RowPeer<Real>*>(first->peer)->*handler)({first, last});
        first = last;
    }
}

}  // namespace hearsay
