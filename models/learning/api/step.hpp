#pragma once

#include "models/learning/api/setup.hpp"
#include "models/learning/api/step_writer.hpp"
#include "models/learning/robustness/aggregator.hpp"
#include "models/network/runtime/exchange.hpp"
#include "models/network/runtime/prototype.hpp"

namespace hearsay {

template <class Real>
class Step;

/// A message that has arrived.
template <class Real>
class Letter {
public:
    Letter(Step<Real>& step, const ReceivedMessage& received)
        : sender(received.sender),
          weight(received.weight),
          age(step.age_of(received)),
          round(step.t - age),
          step_(&step),
          received_(received) {}

    [[nodiscard]] Vector<Real>& vector(std::size_t part = 0) const { return step_->read_vector(received_, part); }
    [[nodiscard]] double scalar(std::size_t part = 0) const { return Step<Real>::read_scalar(received_, part); }

    std::uint32_t sender;
    double weight;        ///< W_ij among peers, and the client's share at a server
    std::uint32_t age;    ///< in rounds; 0 unless the message is late, or stands in for a missing one
    std::uint32_t round;  ///< the sender's t when it was sent

private:
    Step<Real>* step_;
    ReceivedMessage received_;
};

/// What every handler of an algorithm may do. Its base classes give random streams, gradients and `send`. This class
/// adds the reading of messages, which each role's view offers in its own way.
template <class Real>
class Step : public StepWriter<Real> {
public:
    using StepWriter<Real>::StepWriter;

protected:
    using StepWriter<Real>::services_;
    ~Step() = default;

    /// Adds weight × a part of a received message, with its link's noise.
    void add_received(std::span<Real> sum, Real weight, const ReceivedMessage& received, std::size_t part);
    /// A received part as it was sent, which must have this length. Null if noise or an attack changes it.
    const Part* undisturbed_part(const ReceivedMessage& received, std::size_t part, std::size_t length) const;
    /// The whole weighted sum in one pass over memory, perhaps with a last term. `sum` may be `own`. It does nothing
    /// and returns false unless the terms are few, dense and free of noise.
    bool sum_at_once(std::span<Real> sum, std::span<const Real> own, Real weight,
                     std::span<const ReceivedMessage> received, std::size_t part,
                     const ScaledVector<Real>* last = nullptr);
    Vector<Real>& read_vector(const ReceivedMessage& received, std::size_t part);
    static double read_scalar(const ReceivedMessage& received, std::size_t part);
    /// Adds a part of each message that came to `terms`, and combines them all.
    Vector<Real>& combine(const Aggregator<Real>& aggregator, Aggregation<Real> terms,
                          std::span<const ReceivedMessage> received, double divisor, std::size_t part);
    std::vector<Letter<Real>> letters(std::span<const ReceivedMessage> received);
    /// The messages that are combined with one that is read. An omniscient attacker sees them.
    [[nodiscard]] virtual std::span<const ReceivedMessage> combined_messages() const { return {}; }

private:
    friend class Letter<Real>;

    [[nodiscard]] std::uint32_t age_of(const ReceivedMessage& received) const {
        return this->round_ - received.message->round;
    }
};

}  // namespace hearsay
