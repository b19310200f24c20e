#include "models/learning/api/async_peer.hpp"

#include "models/learning/api/node_services.hpp"

namespace hearsay {

template <class Real>
Turn<Real>::Turn(NodeServices<Real>& services, ReactiveAgent& agent, DrawCounts& draws, const Vector<Real>& x,
                 Vector<Real>* shared_model)
    : Step<Real>(services, 0, services.kernel.now(), agent.node(), agent.updates() + 1, draws),
      NodeActions(agent),
      x_(x),
      shared_model_(shared_model) {}

template <class Real>
Time Turn<Real>::take_work() {
    return this->services_.take_work(this->node, this->round_, this->draws_);
}

template <class Real>
bool Turn<Real>::count_update() {
    has_excess_update |= agent_.has_halted();
    if (has_excess_update) return false;
    if (!is_finite(x_)) throw NotFinite();
    this->services_.has_worked = true;
    this->services_.reports.commit(this->node);
    if (shared_model_ != nullptr) {
        const Vector<Real>* published = this->services_.reports.published(this->node);
        *shared_model_ = published != nullptr ? *published : x_;
    }
    const bool goes_on = NodeActions::count_update();
    this->draws_ = {};
    this->t = this->round_ = agent_.updates() + 1;
    return goes_on;
}

template <class Real>
void Turn<Real>::mark_done() {
    this->require_declared_end();
    this->services_.has_worked = true;
    NodeActions::mark_done();
}

template <class Real>
double Turn<Real>::weight_of(std::uint32_t neighbour) const {
    if (!this->services_.mixing)
        throw InputError("the algorithm requests a weight, but has not declared that it `reads_weights`");
    MixingSequence& sequence = *this->services_.mixing;
    const ContactPlan* contacts = network_.topology.contacts.get();
    const Mixing& mixing = contacts != nullptr ? sequence.at_moment(*contacts, this->now) : sequence.acquire(1);
    if (neighbour == this->node) return mixing.own[neighbour];
    const std::optional<std::uint32_t> link = mixing.in->link(this->node, neighbour);
    return link ? *mixing.weights_from(*link) : 0;
}

template class Turn<float>;
template class Turn<double>;

}  // namespace hearsay
