#pragma once

#include "models/learning/api/server.hpp"
#include "models/learning/problems/clipping.hpp"

namespace hearsay {

/// Fails unless each client affects the server's models only through its own clipped update.
NodeDesign design_dp_fedavg(const RunEnvironment& environment, const PrivacyTerms& terms);

/// The server's side of DP-FedAvg (McMahan, Ramage, Talwar and Zhang, 2018).
template <class Real>
class PrivateMean {
public:
    PrivateMean(const Settings& settings, Setup& setup)
        : clip_(settings["privacy"]["clip"].number()),
          expected_clients_(static_cast<Real>(setup.nodes_at_work())),
          sum_(setup.zeros<Real>()) {
        setup.privacy.hides_clients = true;
        setup.privacy.whole_node = design_dp_fedavg;
    }

    /// (Σ clipped answers + noise) / qn. The divisor stays the same if answers are lost or late.
    const Vector<Real>& operator()(ServerRound<Real>& round) {
        sum_.setZero();
        for (const Letter<Real>& letter : round.inbox()) {
            Vector<Real>& update = letter.vector();
            clip_gradient(span_of(update), clip_);
            sum_ += update;
            round.recycle_vectors();
        }
        round.privatize(sum_);
        return sum_ /= expected_clients_;
    }

private:
    double clip_;
    Real expected_clients_;
    Vector<Real> sum_;
};

}  // namespace hearsay
