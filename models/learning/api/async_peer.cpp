#include "models/learning/api/async_peer.hpp"

#include "models/learning/api/node_services.hpp"

namespace hearsay {

template <class Real>
Turn<Real>::Turn(NodeServices<Real>& services, ReactiveAgent& agent, DrawCounts& draws, const Vector<Real>& x)
    : Step<Real>(services, 0, services.kernel.now(), agent.node, agent.updates + 1, draws), NodeActions(agent), x_(x) {}

template <class Real>
Time Turn<Real>::take_work() {
    return this->services_.take_work(this->node, this->round_, this->draws_);
}

template <class Real>
bool Turn<Real>::count_update() {
    if (agent_.has_halted()) return false;
    if (!is_finite(x_)) throw NotFinite();
    this->services_.has_worked = true;
    const bool goes_on = NodeActions::count_update();
    this->draws_ = {};
    this->t = this->round_ = agent_.updates + 1;
    return goes_on;
}

template class Turn<float>;
template class Turn<double>;

}  // namespace hearsay
