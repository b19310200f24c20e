#include "models/learning/api/step_writer.hpp"

#include <fmt/format.h>
#include "models/coding/message_parts.hpp"
#include "models/learning/api/node_services.hpp"
#include "sim/config/limits.hpp"

namespace hearsay {

template <class Real>
std::uint32_t StepWriter<Real>::checked_exchanges(std::int64_t count, std::uint32_t minimum) {
    if (count < minimum || count > std::int64_t{limits::kExchanges}) {
        throw InputError(
            fmt::format("the algorithm requests {} exchanges in a round, but only {} to {} are allowed there", count,
                        minimum, limits::kExchanges));
    }
    return static_cast<std::uint32_t>(count);
}

template <class Real>
MessageBuilder StepWriter<Real>::builder() {
    if (builder_.message == nullptr) throw InputError("the algorithm sends outside its send handler");
    if (outbox_->has_drafts())
        throw InputError("the algorithm sends to all after sending to one: write the common parts first");
    return builder_;
}

template <class Real>
MessageBuilder StepWriter<Real>::builder_for(std::size_t place) {
    if (builder_.message == nullptr) throw InputError("the algorithm sends outside its send handler");
    return outbox_->draft_for(place);
}

template <class Real>
Addressee<Real> StepWriter<Real>::addressee(std::span<const std::uint32_t> receivers, std::uint32_t receiver) {
    const auto found = std::ranges::lower_bound(receivers, receiver);
    if (found == receivers.end() || *found != receiver)
        throw InputError(fmt::format("the algorithm addresses node {}, which node {} cannot reach in round {}",
                                     receiver, this->node, this->t));
    return {*this, static_cast<std::size_t>(found - receivers.begin()), receiver};
}

template <class Real>
ComponentState<Real>& StepWriter<Real>::compressor_state(const Compressor<Real>& compressor, const Payload& written,
                                                         std::optional<std::uint32_t> receiver, std::size_t length) {
    std::uint64_t parts = 0;
    for (const Part* part = written.begin(); part != written.end(); part = part_after(part, written)) ++parts;
    return services_.states.of(this->node, compressor.state, {parts, receiver.value_or(~0U), length});
}

template <class Real>
void StepWriter<Real>::write_decoded(const MessageBuilder& builder, const Vector<Real>& values, Bits bits) {
    append_plain(values, builder.message->payload);
    builder.message->bits += bits;
    builder.cost->nominal_bits += static_cast<double>(bits.count);
}

template <class Real>
void StepWriter<Real>::write(const MessageBuilder& builder, const Vector<Real>& values,
                             const Compressor<Real>* compressor, std::optional<std::uint32_t> receiver) {
    if (values.size() == 0) throw InputError("the algorithm sends a vector with no values");
    Payload& payload = builder.message->payload;
    Compressed written;
    if (compressor == nullptr) {
        written = append_plain(values, payload);
    } else {
        if (this->is_private() && !compressor->has_fixed_length()) services_.privacy->note_varying_length();
        if (services_.network.exchanges.may_have_gaps() && !compressor->is_separable())
            refuse_partial_delivery(services_.scenario["network"], inseparable("the algorithm's compressor"));
        const std::ptrdiff_t start = payload.end() - payload.begin();
        Random random = services_.streams.compressor({this->node, 0, this->round_, this->draws_.others++});
        if (compressor->state)
            this->workspace_.codec.state = &compressor_state(*compressor, payload, receiver, span_of(values).size());
        written = compressor->compress(values, random, payload, this->workspace_.codec);
        const auto length = static_cast<std::uint32_t>(values.size());
        if (length != services_.setup.dimension && payload.begin()[start].element == Element::position)
            std::memcpy(payload.append<std::uint8_t>(Element::byte, sizeof(length)).data(), &length, sizeof(length));
    }
    written = services_.simulated_size.scale(written);
    builder.message->bits += written.bits;
    builder.cost->nominal_bits += written.nominal_bits;
    builder.cost->variance += written.variance;
}

template <class Real>
void StepWriter<Real>::write(const MessageBuilder& builder, double scalar) {
    append_scalar<Real>(*builder.message, scalar);
}

template <class Real>
std::size_t StepWriter<Real>::length_of(const Message& message, std::size_t part) const {
    return vector_length(find_part(message.payload, part, false), message.payload, services_.setup.dimension);
}

template <class Real>
const Message& StepWriter<Real>::sent_message(std::optional<std::size_t> place) {
    const Message* message = unsent();
    if (message != nullptr && place) message = builder_for(*place).message;
    if (message == nullptr && outbox_ != nullptr) message = outbox_->sent(place);
    if (message == nullptr) throw InputError("the algorithm reads what it has sent, but has sent nothing");
    return *message;
}

template <class Real>
const Vector<Real>& StepWriter<Real>::read_sent(std::optional<std::size_t> place, std::size_t part) {
    const Message& message = sent_message(place);
    Vector<Real>& values = this->temporary(length_of(message, part));
    values.setZero();
    add_vector<Real>(span_of(values), 1, find_part(message.payload, part, false));
    return values;
}

template class StepWriter<float>;
template class StepWriter<double>;

}  // namespace hearsay
