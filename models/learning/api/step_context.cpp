#include "models/learning/api/step_context.hpp"

#include <fmt/format.h>
#include "models/learning/api/node_services.hpp"

namespace hearsay {

template <class Real>
StepContext<Real>::StepContext(NodeServices<Real>& services, unsigned thread, Time now, std::uint32_t node,
                               std::uint32_t round, DrawCounts& draws)
    : t(round - 1 + services.setup.scheduling.first_round),
      node(node),
      now(now),
      services_(services),
      workspace_(services.workspaces[thread]),
      draws_(draws),
      round_(round) {
    recycle_vectors();  // the same few stay in cache
}

// A power costs as much as a small gradient, and all nodes ask for the same ones.
template <class Real>
Real StepContext<Real>::at(const Schedule& schedule) {
    if (schedule.constant()) return static_cast<Real>(schedule.scale);
    auto& cached = workspace_.schedules[t % workspace_.schedules.size()];
    for (auto& entry : cached) {
        if (entry.t != t) entry = {schedule, t, static_cast<Real>(schedule(t))};
        if (entry.schedule == schedule) return entry.value;
    }
    return static_cast<Real>(schedule(t));
}

template <class Real>
double StepContext<Real>::relative_share(std::uint32_t of_node) const {
    return services_.relative_shares[of_node];
}

template <class Real>
double StepContext<Real>::share() const {
    if (services_.is_relay(node) || node >= services_.setup.nodes) return 0;
    return relative_share(node) / static_cast<double>(services_.setup.nodes - services_.relays.size());
}

template <class Real>
Random StepContext<Real>::random() {
    return services_.streams.own({node, 0, round_, draws_.others++});
}

template <class Real>
Random StepContext<Real>::shared_random(std::uint32_t tag) {
    return services_.streams.shared({0, 0, round_, tag});
}

template <class Real>
Random StepContext<Real>::pair_random(std::uint32_t other, std::uint32_t tag) {
    return services_.streams.pair({std::min(node, other), std::max(node, other), round_, tag, services_.probe.trial});
}

template <class Real>
void StepContext<Real>::tally(std::size_t slot, double amount) {
    services_.network.transport.ledger().of_round(round_).tallies.at(slot) += amount;
}

template <class Real>
void StepContext<Real>::recycle_vectors() {
    workspace_.used_vectors = 0;
    workspace_.forgery.forget();
}

template <class Real>
Vector<Real>& StepContext<Real>::temporary(std::size_t size) {
    if (workspace_.used_vectors == workspace_.vectors.size()) [[unlikely]]
        workspace_.vectors.push_back(std::make_unique<Vector<Real>>());
    Vector<Real>& vector = *workspace_.vectors[workspace_.used_vectors++];
    vector.resize(static_cast<Eigen::Index>(size));
    return vector;
}

template <class Real>
void StepContext<Real>::require_dimension(const Vector<Real>& values) const {
    if (static_cast<std::size_t>(values.size()) != services_.setup.dimension) [[unlikely]] {
        throw InputError(fmt::format("the algorithm gave a vector of {} values, but the problem's dimension is {}",
                                     values.size(), services_.setup.dimension));
    }
}

template <class Real>
void StepContext<Real>::log(std::string_view name, double value) {
    if (!std::isfinite(value)) throw NotFinite();
    services_.reports.log(node, name, value);
}

template <class Real>
void StepContext<Real>::publish(const Vector<Real>& model) {
    require_dimension(model);
    if (!is_finite(model)) throw NotFinite();
    services_.reports.publish(node, model);
}

template <class Real>
void StepContext<Real>::require_declared_end() const {
    if (!services_.setup.scheduling.ends_run)
        throw InputError("the algorithm ends the run or a node's work, but has not declared that it `ends_run`");
}

template <class Real>
void StepContext<Real>::end_run() {
    require_declared_end();
    ends_run_ = true;
}

template class StepContext<float>;
template class StepContext<double>;

}  // namespace hearsay
