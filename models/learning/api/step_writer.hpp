#pragma once

#include "models/coding/compressor.hpp"
#include "models/learning/api/step_gradients.hpp"
#include "models/network/runtime/outbox.hpp"

namespace hearsay {

template <class Real>
class StepWriter;

/// One receiver's own message. It starts with whatever has been sent to all.
template <class Real>
class Addressee {
public:
    Addressee(StepWriter<Real>& step, std::size_t place, std::uint32_t receiver)
        : step_(step), place_(place), receiver_(receiver) {}

    void send(const Vector<Real>& values) { step_.write(step_.builder_for(place_), values, nullptr); }
    void send(const Vector<Real>& values, const Compressor<Real>& compressor) {
        step_.write(step_.builder_for(place_), values, &compressor, receiver_);
    }
    void send(double scalar) { step_.write(step_.builder_for(place_), scalar); }
    const Vector<Real>& sent(std::size_t part = 0) { return step_.read_sent(place_, part); }

    /// For agents: passes on a decoded vector, at the length in which it came.
    void forward(const Vector<Real>& values, Bits bits) {
        step_.write_decoded(step_.builder_for(place_), values, bits);
    }

private:
    StepWriter<Real>& step_;
    std::size_t place_;
    std::uint32_t receiver_;
};

/// How a handler writes messages.
template <class Real>
class StepWriter : public StepGradients<Real> {
public:
    using StepGradients<Real>::StepGradients;

    /// Each adds a part to the message that is being written. Receivers number the parts from 0.
    void send(const Vector<Real>& values) { write(builder(), values, nullptr); }
    void send(const Vector<Real>& values, const Compressor<Real>& compressor) { write(builder(), values, &compressor); }
    void send(double scalar) { write(builder(), scalar); }
    /// One of those vectors, as its receivers decode it.
    const Vector<Real>& sent(std::size_t part = 0) { return read_sent({}, part); }

    // For agents:
    /// Directs `send` to the outbox.
    void write_to(Outbox& outbox) {
        outbox_ = &outbox;
        builder_ = outbox.begin_writing();
    }
    /// Lets `sent` read it.
    void read_back(Outbox& outbox) { outbox_ = &outbox; }

protected:
    using StepGradients<Real>::services_;
    ~StepWriter() = default;

    Addressee<Real> addressee(std::span<const std::uint32_t> receivers, std::uint32_t receiver);
    /// What `sent` reads: the message to all, or to the receiver at a place.
    const Message& sent_message(std::optional<std::size_t> place);
    /// The length of a vector in a message, once it is decoded.
    [[nodiscard]] std::size_t length_of(const Message& message, std::size_t part) const;
    /// Fails unless a round may have that many exchanges.
    static std::uint32_t checked_exchanges(std::int64_t count, std::uint32_t minimum);
    /// The message to which `send` adds.
    virtual MessageBuilder builder();
    /// The same, or null if none has been begun.
    [[nodiscard]] virtual const Message* unsent() const { return builder_.message; }

private:
    friend class Addressee<Real>;

    MessageBuilder builder_for(std::size_t place);
    void write(const MessageBuilder& builder, const Vector<Real>& values, const Compressor<Real>* compressor,
               std::optional<std::uint32_t> receiver = {});
    void write_decoded(const MessageBuilder& builder, const Vector<Real>& values, Bits bits);
    /// A compressor has a state for each part of a message, each addressee and each length.
    ComponentState<Real>& compressor_state(const Compressor<Real>& compressor, const Payload& written,
                                           std::optional<std::uint32_t> receiver, std::size_t length);
    void write(const MessageBuilder& builder, double scalar);
    const Vector<Real>& read_sent(std::optional<std::size_t> place, std::size_t part);

    MessageBuilder builder_;
    Outbox* outbox_ = nullptr;
};

}  // namespace hearsay
