#include "models/learning/api/step.hpp"

#include <algorithm>
#include <cstring>

#include <fmt/format.h>

#include "models/coding/message_parts.hpp"
#include "models/learning/api/node_services.hpp"
#include "models/learning/problems/clipping.hpp"
#include "models/learning/runtime/private_run.hpp"
#include "sim/config/limits.hpp"

namespace hearsay {
namespace {

[[noreturn]] void fail_lengths(std::size_t own, std::size_t other) {
    throw InputError(fmt::format("the algorithm adds a received vector of {} values to one of {}", other, own));
}

}  // namespace

template <class Real>
Step<Real>::Step(NodeServices<Real>& services, unsigned thread, Time now, std::uint32_t node, std::uint32_t round,
                 DrawCounts& draws)
    : t(round - 1 + services.setup.first_round),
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
Real Step<Real>::at(const Schedule& schedule) {
    if (schedule.constant()) return static_cast<Real>(schedule.scale);
    auto& remembered = workspace_.schedules;
    for (const auto& entry : remembered) {
        if (entry.t == t && entry.schedule == schedule) return entry.value;
    }
    auto& entry = remembered[workspace_.next_schedule++ % remembered.size()];
    entry = {schedule, t, static_cast<Real>(schedule(t))};
    return entry.value;
}

template <class Real>
double Step<Real>::relative_share(std::uint32_t of_node) const {
    return services_.relative_shares[of_node];
}

template <class Real>
void Step<Real>::recycle_vectors() {
    workspace_.used_vectors = 0;
    workspace_.forged_part.reset();
}

template <class Real>
Vector<Real>& Step<Real>::temporary(std::size_t size) {
    if (workspace_.used_vectors == workspace_.vectors.size()) [[unlikely]]
        workspace_.vectors.push_back(std::make_unique<Vector<Real>>());
    Vector<Real>& vector = *workspace_.vectors[workspace_.used_vectors++];
    vector.resize(static_cast<Eigen::Index>(size));
    return vector;
}

template <class Real>
void Step<Real>::require_dimension(const Vector<Real>& values) const {
    if (static_cast<std::size_t>(values.size()) != services_.setup.dimension) [[unlikely]] {
        throw InputError(fmt::format("the algorithm gave a vector of {} values, but the problem's dimension is {}",
                                     values.size(), services_.setup.dimension));
    }
}

template <class Real>
const Problem<Real>& Step<Real>::problem() const {
    return *services_.problem;
}

template <class Real>
std::size_t Step<Real>::batches_in_pass() const {
    return services_.problem->batches_in_pass(node);
}

template <class Real>
std::span<Real> Step<Real>::buffers() {
    return services_.buffers.of(node);
}

template <class Real>
bool Step<Real>::is_private() const {
    return services_.privacy != nullptr;
}

template <class Real>
void Step<Real>::begin_pass() {
    if (node >= services_.setup.nodes)
        throw InputError("the algorithm asks for a gradient or a loss at the server, which has no data");
    ++draws_.passes;
    workspace_.problem.model_buffers = buffers();
}

template <class Real>
GradientQuery Step<Real>::begin_gradient(Batch batch) {
    ensure(!is_private(), "a private run takes its gradients through the mechanism");
    return count_gradient(batch);
}

template <class Real>
GradientQuery Step<Real>::count_gradient(Batch batch) {
    if (batch == Batch::last && draws_.gradients == 0)
        throw InputError("the algorithm calls gradient_again before any gradient of this round");
    const bool is_full = batch == Batch::full;
    begin_pass();
    if (batch == Batch::fresh || batch == Batch::next_in_pass) ++draws_.gradients;
    const std::uint32_t draw = is_full ? 0 : draws_.gradients - 1;
    const std::size_t declared = services_.setup.privacy ? services_.setup.privacy->gradients : 1;
    const std::uint64_t turn = std::uint64_t{round_ - 1} * declared + draw;
    return {node, round_, draw, 0, turn, is_full, batch == Batch::next_in_pass};
}

template <class Real>
void Step<Real>::take_private_gradient(Batch batch, const Real* x, std::span<Real> result) {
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
void Step<Real>::take_gradient(Batch batch, const Vector<Real>& x, Vector<Real>& result) {
    require_dimension(x);
    if (!is_private()) return services_.problem->gradient(count_gradient(batch), x, result, workspace_.problem);
    result.resize(x.size());
    take_private_gradient(batch, x.data(), span_of(result));
}

template <class Real>
void Step<Real>::take_gradient(Batch batch, const Real* x, Real* result) {
    if (is_private()) return take_private_gradient(batch, x, {result, services_.setup.dimension});
    services_.problem->gradient_in_place(count_gradient(batch), x, result, workspace_.problem);
}

template <class Real>
void Step<Real>::gradient(const Vector<Real>& x, Vector<Real>& result) {
    result.resize(x.size());
    take_gradient(Batch::fresh, x, result);
}

template <class Real>
const Vector<Real>& Step<Real>::temporary_gradient(Batch batch, const Vector<Real>& x) {
    Vector<Real>& result = temporary(services_.setup.dimension);
    take_gradient(batch, x, result);
    return result;
}

template <class Real>
double Step<Real>::loss(const Vector<Real>& x) {
    require_dimension(x);
    begin_pass();
    if (is_private()) throw InputError("a private algorithm asks for a loss, which its accounting does not cover");
    return services_.problem->local_loss(node, x, workspace_.problem);
}

template <class Real>
Random Step<Real>::random() {
    return services_.streams.own({node, 0, round_, draws_.others++});
}

template <class Real>
Random Step<Real>::shared_random(std::uint32_t tag) {
    return services_.streams.shared({0, 0, round_, tag});
}

template <class Real>
Random Step<Real>::pair_random(std::uint32_t other, std::uint32_t tag) {
    return services_.streams.pair({std::min(node, other), std::max(node, other), round_, tag, services_.probe.trial});
}

template <class Real>
void Step<Real>::privatize(Vector<Real>& values, std::optional<std::size_t> part) {
    if (!is_private()) return;
    require_dimension(values);
    if (const std::optional<NoiseScale> noise = services_.privacy->begin_release(node, round_, part))
        add_privacy_noise(services_, *noise, round_, span_of(values));
}

template <class Real>
void Step<Real>::privatize_and_mask(Vector<Real>& values, const Vector<Real>& mask) {
    require_dimension(values);
    require_dimension(mask);
    const std::optional<NoiseScale> noise =
        is_private() ? services_.privacy->begin_release(node, round_, {}) : std::nullopt;
    noise ? add_privacy_noise(services_, *noise, round_, span_of(values), span_of(mask)) : add_scaled(values, 1, mask);
}

template <class Real>
void Step<Real>::tally(std::size_t slot, double amount) {
    services_.ledger.of_round(round_).tallies.at(slot) += amount;
}

template <class Real>
std::uint32_t Step<Real>::checked_exchanges(std::int64_t count, std::uint32_t least) {
    if (count < least || count > std::int64_t{limits::kExchanges}) {
        throw InputError(fmt::format("the algorithm asks for {} exchanges in a round, and can have from {} to {} there",
                                     count, least, limits::kExchanges));
    }
    return static_cast<std::uint32_t>(count);
}

template <class Real>
MessageBuilder Step<Real>::builder() {
    if (builder_.message == nullptr) throw InputError("the algorithm sends outside its send handler");
    if (outbox_->has_drafts())
        throw InputError("the algorithm sends to all after sending to one: write the common parts first");
    return builder_;
}

template <class Real>
MessageBuilder Step<Real>::builder_for(std::size_t place) {
    if (builder_.message == nullptr) throw InputError("the algorithm sends outside its send handler");
    return outbox_->draft_for(place);
}

template <class Real>
Addressee<Real> Step<Real>::addressee(std::span<const std::uint32_t> receivers, std::uint32_t receiver) {
    const auto found = std::ranges::lower_bound(receivers, receiver);
    if (found == receivers.end() || *found != receiver)
        throw InputError(
            fmt::format("the algorithm addresses node {}, which node {} cannot reach in round {}", receiver, node, t));
    return {*this, static_cast<std::size_t>(found - receivers.begin())};
}

template <class Real>
void Step<Real>::write(const MessageBuilder& builder, const Vector<Real>& values, const Compressor<Real>* compressor) {
    if (values.size() == 0) throw InputError("the algorithm sends a vector with no values");
    Payload& payload = builder.message->payload;
    Compressed written;
    if (compressor == nullptr) {
        written = append_plain(values, payload);
    } else {
        if (is_private() && !compressor->has_fixed_length()) services_.privacy->note_varying_length();
        const std::ptrdiff_t start = payload.end() - payload.begin();
        Random random = services_.streams.compressor({node, 0, round_, draws_.others++});
        written = compressor->compress(values, random, payload, workspace_.codec);
        const auto length = static_cast<std::uint32_t>(values.size());
        if (length != services_.setup.dimension && payload.begin()[start].element == Element::position)
            std::memcpy(payload.append<std::uint8_t>(Element::byte, sizeof(length)).data(), &length, sizeof(length));
    }
    builder.message->bits += written.bits;
    builder.cost->nominal_bits += written.nominal_bits;
    builder.cost->variance += written.variance;
}

template <class Real>
void Step<Real>::write(const MessageBuilder& builder, double scalar) {
    append_scalar<Real>(*builder.message, scalar);
}

template <class Real>
std::size_t Step<Real>::length_of(const Message& message, std::size_t part) const {
    return vector_length(find_part(message.payload, part, false), message.payload, services_.setup.dimension);
}

template <class Real>
const Vector<Real>& Step<Real>::read_sent(std::optional<std::size_t> place, std::size_t part) {
    const Message* message = builder_.message;
    if (message != nullptr && place) message = builder_for(*place).message;
    if (message == nullptr && outbox_ != nullptr) message = outbox_->sent(place);
    if (message == nullptr) throw InputError("the algorithm reads what it has sent, but has sent nothing");
    Vector<Real>& values = temporary(length_of(*message, part));
    values.setZero();
    add_vector<Real>(span_of(values), 1, find_part(message->payload, part, false));
    return values;
}

template <class Real>
void Step<Real>::add_received(std::span<Real> sum, Real weight, const ReceivedMessage& heard, std::size_t part) {
    const Message& message = *heard.message;
    const Part* values = find_part(message.payload, part, false);
    const std::size_t length = vector_length(values, message.payload, services_.setup.dimension);
    if (length != sum.size()) fail_lengths(sum.size(), length);
    services_.byzantine.is_faulty(heard.sender) ? add_forged(sum, weight, heard, part)
                                                : add_vector(sum, weight, values);
    if (!services_.transport.is_noisy()) return;
    const double deviation = services_.transport.medium().noise(heard.sender, node);
    const DrawKey key{heard.sender, node, message.round, message.draw_phase(), static_cast<std::uint32_t>(part)};
    if (deviation > 0) services_.streams.link_noise(key).add_normal(sum, weight * deviation);
}

template <class Real>
const Part* Step<Real>::undisturbed_part(const ReceivedMessage& heard, std::size_t part, std::size_t length) const {
    const Part* values = find_part(heard.message->payload, part, false);
    const std::size_t found = vector_length(values, heard.message->payload, services_.setup.dimension);
    if (found != length) fail_lengths(length, found);
    return services_.transport.is_noisy() || services_.byzantine.is_faulty(heard.sender) ? nullptr : values;
}

template <class Real>
void Step<Real>::set_own_term(std::span<const Real> own) {
    workspace_.own_term = own;
    workspace_.forged_part.reset();
}

template <class Real>
void Step<Real>::add_forged(std::span<Real> sum, Real weight, const ReceivedMessage& heard, std::size_t part) {
    const Attack& attack = services_.byzantine.attack;
    const Message& message = *heard.message;
    add_vector(sum, weight * static_cast<Real>(attack.own), find_part(message.payload, part, false));
    if (attack.is_omniscient())
        kernels<Real>().add_scaled(sum.data(), weight, omniscient_term(sum.size(), part).data(), sum.size());
    const DrawKey key{heard.sender, 0, message.round, message.draw_phase(), static_cast<std::uint32_t>(part)};
    if (attack.noise > 0) services_.byzantine.noise(key).add_normal(sum, weight * attack.noise);
}

template <class Real>
const Vector<Real>& Step<Real>::omniscient_term(std::size_t length, std::size_t part) {
    Vector<Real>& forged = workspace_.forged;
    if (std::exchange(workspace_.forged_part, part) == part && span_of(forged).size() == length) return forged;
    Vector<Real> mean = Vector<Real>::Zero(length);
    Vector<Real> squares = mean;
    Vector<Real> honest = mean;
    Real count = 0;
    const auto count_honest = [&] {  // Welford's sums
        const Vector<Real> offset = honest - mean;
        mean += offset / ++count;
        squares += offset.cwiseProduct(honest - mean);
    };
    if (workspace_.own_term.size() == length && !services_.byzantine.is_faulty(node)) {
        std::ranges::copy(workspace_.own_term, honest.data());
        count_honest();
    }
    for (const ReceivedMessage& other : company()) {
        if (other.message == nullptr || services_.byzantine.is_faulty(other.sender)) continue;
        if (length_of(*other.message, part) != length) fail_lengths(length, length_of(*other.message, part));
        honest.setZero();
        add_vector<Real>(span_of(honest), 1, find_part(other.message->payload, part, false));
        count_honest();
    }
    const Attack& attack = services_.byzantine.attack;
    const auto deviation = [&](Real sum) { return count > 1 ? std::sqrt(std::max<Real>(sum, 0) / (count - 1)) : 0; };
    forged = static_cast<Real>(attack.mean) * mean + static_cast<Real>(attack.deviation) * squares.unaryExpr(deviation);
    return forged;
}

template <class Real>
bool Step<Real>::sum_at_once(std::span<Real> sum, std::span<const Real> own, Real weight,
                             std::span<const ReceivedMessage> heard, std::size_t part) {
    constexpr std::size_t kMostTerms = 16;
    if (heard.size() >= kMostTerms || services_.transport.is_noisy() || services_.byzantine.exist()) return false;
    std::array<const Real*, kMostTerms> terms;
    std::array<Real, kMostTerms> weights;
    terms[0] = own.data();
    weights[0] = weight;
    std::size_t count = 1;
    for (const ReceivedMessage& term : heard) {
        if (term.message == nullptr) continue;
        const Part* values = find_part(term.message->payload, part, false);
        if (values->element == Element::position || values->count != own.size()) return false;
        terms[count] = values->values<Real>().data();
        weights[count++] = static_cast<Real>(term.weight);
    }
    kernels<Real>().product({sum.data(), 0, weights.data(), 0, 1, terms.data(), 1, own.size(), count, nullptr});
    return true;
}

template <class Real>
Vector<Real>& Step<Real>::read_vector(const ReceivedMessage& heard, std::size_t part) {
    Vector<Real>& values = temporary(length_of(*heard.message, part));
    values.setZero();
    add_received(span_of(values), 1, heard, part);
    return values;
}

template <class Real>
double Step<Real>::read_scalar(const ReceivedMessage& heard, std::size_t part) {
    return find_part(heard.message->payload, part, true)->values<double>()[0];
}

template <class Real>
Vector<Real>& Step<Real>::combine(const Aggregator<Real>& aggregator, Aggregation<Real> terms,
                                  std::span<const ReceivedMessage> heard, double divisor, std::size_t part) {
    for (const ReceivedMessage& each : heard) {
        if (each.message == nullptr) continue;
        terms.vectors.push_back(&read_vector(each, part));
        terms.weights.push_back(each.weight / divisor);
    }
    const std::size_t length = span_of(*terms.vectors[0]).size();
    for (const Vector<Real>* vector : terms.vectors) {
        if (span_of(*vector).size() != length) fail_lengths(length, span_of(*vector).size());
    }
    Vector<Real>& result = temporary(length);
    aggregator(terms, result);
    return result;
}

template <class Real>
std::vector<Letter<Real>> Step<Real>::letters(std::span<const ReceivedMessage> heard) {
    std::vector<Letter<Real>> came;
    came.reserve(heard.size());
    for (const ReceivedMessage& each : heard) {
        if (each.message != nullptr) came.emplace_back(*this, each);
    }
    return came;
}

template class Step<float>;
template class Step<double>;

}  // namespace hearsay
