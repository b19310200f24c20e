#include "models/learning/api/step_gradients.hpp"

#include <fmt/format.h>
#include "models/learning/api/node_services.hpp"
#include "models/learning/problems/clipping.hpp"

namespace hearsay {
namespace {

/// Adds a release's noise, and then the mask if there is one. An audit sees both as noise.
template <class Real>
void add_privacy_noise(RunEnvironment& environment, const NoiseScale& noise, std::uint32_t round,
                       std::span<Real> values, std::span<const Real> mask = {}) {
    Release release{noise.key.sender, round - std::size_t{1}, noise.part, noise.batch, noise.scale, {}, {}};
    if (environment.is_audited()) release.clean.assign(values.begin(), values.end());
    DrawKey key = noise.key;
    key.attempt = environment.probe.trial;
    Random random = environment.privacy_streams(key);
    if (environment.privacy->terms.is_gaussian) {
        random.add_normal(values, noise.scale);
    } else {
        random.add_laplace(values, noise.scale);
    }
    if (!mask.empty()) kernels<Real>().add_scaled(values.data(), 1, mask.data(), mask.size());
    if (!environment.is_audited()) return;
    release.noisy.assign(values.begin(), values.end());
    for (const auto& listener : environment.release_listeners) listener(release);
    std::ranges::transform(release.noisy, values.data(), [](double value) { return static_cast<Real>(value); });
}

}  // namespace

template <class Real>
const Problem<Real>& StepGradients<Real>::problem() const {
    return *services_.problem;
}

template <class Real>
std::size_t StepGradients<Real>::batches_in_pass() const {
    return services_.problem->batches_in_pass(node);
}

template <class Real>
std::span<Real> StepGradients<Real>::buffers() {
    return services_.buffers.of(node);
}

template <class Real>
bool StepGradients<Real>::is_private() const {
    return services_.privacy != nullptr;
}

template <class Real>
void StepGradients<Real>::begin_pass(const GradientQuery& query) {
    if (node >= services_.setup.nodes)
        throw InputError("the algorithm requests a gradient or a loss at a server, which has no data");
    if (services_.availability().times_gradients() && !services_.is_relay(node)) {
        ++draws_.passes;
        draws_.untimed_rows += services_.problem->rows_in(query);
    }
    workspace_.problem.model_buffers = buffers();
}

template <class Real>
GradientQuery StepGradients<Real>::begin_gradient(Batch batch) {
    ensure(!is_private(), "a private run takes its gradients through the mechanism");
    return count_gradient(batch);
}

template <class Real>
GradientQuery StepGradients<Real>::count_gradient(Batch batch) {
    if (batch == Batch::last && draws_.gradients == 0)
        throw InputError("the algorithm calls gradient_again before any gradient of this round");
    const bool is_full = batch == Batch::full;
    if (batch == Batch::fresh || batch == Batch::next_in_pass) ++draws_.gradients;
    const std::uint32_t draw = is_full ? 0 : draws_.gradients - 1;
    const std::optional<PrivacyDesign>& design = services_.setup.privacy.state_noise;
    const std::size_t declared = design ? design->gradients : 1;
    const std::uint64_t turn = std::uint64_t{round_ - 1} * declared + draw;
    GradientQuery query{node, round_, draw, 0, turn, is_full, batch == Batch::next_in_pass};
    query.omits_regularizer = has_proximal_step();
    begin_pass(query);
    return query;
}

template <class Real>
void StepGradients<Real>::take_private_gradient(Batch batch, const Real* x, std::span<Real> result) {
    GradientQuery query = count_gradient(batch);
    Mechanism& privacy = *services_.privacy;
    const GradientRule rule =
        privacy.begin_gradient({node, round_, draws_.gradients, batch == Batch::last, query.is_full});
    const Attendance attendance = services_.attendance(node);
    query.clip = rule.sample_clip;
    if (rule.poisson_batch) query.poisson = {*rule.poisson_batch, services_.probe.trial, attendance};
    const bool is_removed = privacy.terms.unit == PrivacyUnit::node && attendance == Attendance::never;
    if (rule.is_withheld || is_removed) return void(std::ranges::fill(result, 0));
    services_.problem->gradient_in_place(query, x, result.data(), workspace_.problem);
    if (rule.whole_clip > 0) clip_gradient(result, rule.whole_clip);
    if (rule.noise) add_privacy_noise(services_, *rule.noise, round_, result);
}

template <class Real>
void StepGradients<Real>::take_gradient(Batch batch, const Vector<Real>& x, Vector<Real>& result) {
    require_dimension(x);
    if (!is_private()) return services_.problem->gradient(count_gradient(batch), x, result, workspace_.problem);
    result.resize(x.size());
    take_private_gradient(batch, x.data(), span_of(result));
}

template <class Real>
void StepGradients<Real>::take_gradient(Batch batch, const Real* x, Real* result) {
    if (is_private()) return take_private_gradient(batch, x, {result, services_.setup.dimension});
    services_.problem->gradient_in_place(count_gradient(batch), x, result, workspace_.problem);
}

template <class Real>
void StepGradients<Real>::gradient(const Vector<Real>& x, Vector<Real>& result) {
    result.resize(x.size());
    take_gradient(Batch::fresh, x, result);
}

template <class Real>
const Vector<Real>& StepGradients<Real>::temporary_gradient(Batch batch, const Vector<Real>& x) {
    Vector<Real>& result = this->temporary(services_.setup.dimension);
    take_gradient(batch, x, result);
    return result;
}

template <class Real>
double StepGradients<Real>::loss(const Vector<Real>& x) {
    require_dimension(x);
    begin_pass({.node = node, .is_full = true});
    if (is_private()) throw InputError("a private algorithm requests a loss, which its accounting does not cover");
    return services_.problem->local_loss(node, x, workspace_.problem);
}

template <class Real>
ComponentState<Real>& StepGradients<Real>::state_of(const Optimizer<Real>& optimizer, std::uint32_t model) {
    if (!optimizer.state) return workspace_.no_state;
    ComponentState<Real>& state = services_.states.of(node, optimizer.state, {model});
    if (!optimizer.keeps_state && state.round != round_) state = {};
    state.round = round_;
    return state;
}

template <class Real>
void StepGradients<Real>::descend(const Optimizer<Real>& optimizer, Vector<Real>& x, const Vector<Real>& g, Real step,
                                  std::uint32_t model) {
    require_dimension(x);
    require_dimension(g);
    optimizer.descend(span_of(x), span_of(g), step, state_of(optimizer, model));
}

// Gathering a large module's gradient would cost as much as the step.
template <class Real>
void StepGradients<Real>::take_step(Batch batch, const Optimizer<Real>& optimizer, Vector<Real>& x, Real step,
                                    ComponentState<Real>& state, Vector<Real>& g) {
    if (!problem().gives_tensors || !optimizer.is_elementwise() || is_private()) {
        take_gradient(batch, x, g);
        return optimizer.descend(span_of(x), span_of(g), step, state);
    }
    const std::vector<Tensor>& tensors = problem().shape.tensors;
    state.parts.resize(tensors.size());
    const auto descend_along = [&](std::size_t at, std::span<const Real> gradient) {
        optimizer.descend(values_of(tensors[at], x), gradient, step, state.parts[at]);
    };
    problem().gradient_by_tensor(count_gradient(batch), x.data(), descend_along, workspace_.problem);
}

// A relay's f_i is 0, with no regularizer.
template <class Real>
bool StepGradients<Real>::has_proximal_step() const {
    if (!services_.setup.scheduling.is_proximal) return false;
    const RegularizerPtr<Real>& regularizer = services_.problem->regularizer;
    return regularizer && regularizer->has_proximal_step() && !services_.is_relay(node);
}

template <class Real>
void StepGradients<Real>::proximal_step(Vector<Real>& x, Real step) {
    if (!services_.setup.scheduling.is_proximal)
        throw InputError("the algorithm takes a proximal step, but has not declared that it `is_proximal`");
    require_dimension(x);
    if (has_proximal_step()) services_.problem->regularizer->proximal_step(span_of(x), step);
}

template <class Real>
void StepGradients<Real>::privatize(Vector<Real>& values, std::optional<std::size_t> part) {
    if (!is_private()) return;
    require_dimension(values);
    if (const std::optional<NoiseScale> noise = services_.privacy->begin_release(node, round_, part))
        add_privacy_noise(services_, *noise, round_, span_of(values));
}

template <class Real>
void StepGradients<Real>::privatize_and_mask(Vector<Real>& values, const Vector<Real>& mask) {
    require_dimension(values);
    require_dimension(mask);
    const std::optional<NoiseScale> noise =
        is_private() ? services_.privacy->begin_release(node, round_, {}) : std::nullopt;
    if (!noise) return add_scaled(values, 1, mask);
    add_privacy_noise(services_, *noise, round_, span_of(values), span_of(mask));
}

template class StepGradients<float>;
template class StepGradients<double>;

}  // namespace hearsay
