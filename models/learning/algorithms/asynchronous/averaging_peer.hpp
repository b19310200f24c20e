#pragma once

#include <utility>
#include <vector>

#include <fmt/format.h>

#include "models/learning/api/async_peer.hpp"

namespace hearsay {

/// Averages x with a random neighbour's, weighted by their shares, which conserves Σ r_i x_i.
///
/// A node that has made an offer keeps x fixed until the answer comes. Meanwhile it defers offers from nodes with
/// lower ids and refuses the others, so the waits cannot form a cycle. A lost offer changes nothing; answers are resent
/// until they arrive. If the link goes down first, the node goes on, and adds its half of the change when they meet
/// again.
template <class Real>
class AveragingPeer : public AsyncPeer<Real> {
public:
    using AsyncPeer<Real>::x;

    explicit AveragingPeer(Setup& setup) {
        setup.network.needs_replies = true;
        setup.network.link_interest = LinkInterest::reacts;
        setup.conserved_sum = "the weighted mean of the models changes";
        setup.network.reliable_kinds = 1U << kReply | 1U << kRefusal;
    }

    void on_message(Turn<Real>& turn, std::uint32_t sender, std::uint32_t kind) final {
        if (kind != kOffer && sender != partner_) {
            const Vector<Real> offered = std::move(unanswered_.extract(sender).mapped());
            if (kind == kReply) x += mean_of(turn, offered, sender, turn.received()) - offered;
        } else if (kind == kReply) {
            x = mean_of(turn, x, sender, turn.received());
            end_attempt(turn, true);
        } else if (kind == kRefusal) {
            end_attempt(turn, attempts_ == kMaxAttempts);
        } else if (!partner_) {
            accept(turn, sender, turn.received());
        } else if (sender < turn.node) {
            deferred_.emplace_back(sender, turn.received());
        } else {
            turn.send(0.0);
            turn.post(sender, kRefusal);
        }
    }

    void on_lost(Turn<Real>& turn, std::uint32_t receiver, std::uint32_t kind) final {
        if (kind == kOffer && unanswered_.erase(receiver) == 0) end_attempt(turn, true);
    }

    void on_link_down(Turn<Real>& turn, std::uint32_t neighbour) final {
        if (neighbour != partner_) return;
        unanswered_[neighbour] = x;
        end_attempt(turn, true);
    }

    [[nodiscard]] std::string waits_for() const final {
        return partner_ ? fmt::format("the reply of node {}", *partner_) : "its return";
    }

    void visit(StateVisit& state) override {
        state.keep("accepted_offers", accepted_offers_, "attempts", attempts_, "partner", partner_, "deferred",
                   deferred_, "unanswered", unanswered_);
    }

protected:
    /// Starts averaging. Calls `on_averaged` at the end, even if no neighbour could take part.
    void average(Turn<Real>& turn) {
        attempts_ = 0;
        offer(turn);
    }

    virtual void on_averaged(Turn<Real>& turn) = 0;

    std::uint32_t accepted_offers_ = 0;

private:
    static constexpr std::uint32_t kOffer = 0;
    static constexpr std::uint32_t kReply = 1;
    static constexpr std::uint32_t kRefusal = 2;
    static constexpr std::uint32_t kMaxAttempts = 3;

    /// Both nodes get identical results. In doubles, the two weights sum to 1 closely enough for any number of rounds.
    static Vector<Real> mean_of(const Turn<Real>& turn, const Vector<Real>& own, std::uint32_t other,
                                const Vector<Real>& theirs) {
        const double own_share = turn.relative_share(turn.node);
        const double their_share = turn.relative_share(other);
        const double both = own_share + their_share;
        return narrowed<Real>(own_share / both * widened(own) + their_share / both * widened(theirs));
    }

    void offer(Turn<Real>& turn) {
        ++attempts_;
        if (turn.neighbours().empty()) return on_averaged(turn);
        const std::uint32_t chosen = turn.neighbours()[turn.random().below(turn.neighbours().size())];
        if (unanswered_.contains(chosen)) return on_averaged(turn);
        partner_ = chosen;
        turn.send(x);
        turn.post(*partner_, kOffer);
    }

    void accept(Turn<Real>& turn, std::uint32_t sender, const Vector<Real>& theirs) {
        turn.send(x);
        turn.post(sender, kReply);
        x = mean_of(turn, x, sender, theirs);
        ++accepted_offers_;
    }

    void end_attempt(Turn<Real>& turn, bool is_last) {
        partner_.reset();
        for (const auto& [sender, theirs] : std::exchange(deferred_, {})) accept(turn, sender, theirs);
        if (is_last) return on_averaged(turn);
        offer(turn);
    }

    std::uint32_t attempts_ = 0;
    std::optional<std::uint32_t> partner_;
    std::vector<std::pair<std::uint32_t, Vector<Real>>> deferred_;
    std::map<std::uint32_t, Vector<Real>> unanswered_;  ///< offers whose link went down, by partner
};

}  // namespace hearsay
