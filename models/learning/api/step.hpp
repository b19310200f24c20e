#pragma once

#include <optional>

#include "models/coding/compressor.hpp"
#include "models/learning/api/setup.hpp"
#include "models/learning/robustness/aggregator.hpp"
#include "models/network/runtime/outbox.hpp"
#include "sim/core/state_visit.hpp"
#include "sim/numeric/schedule.hpp"

namespace hearsay {

template <class Real>
struct NodeServices;
template <class Real>
struct Workspace;
template <class Real>
class Step;
template <class Real>
class Problem;
struct GradientQuery;

/// The rows that a gradient is taken on.
enum class Batch : std::uint8_t { fresh, last, full, next_in_pass };

/// How many draws a node has made in its round, so that each has a stream of its own.
struct DrawCounts {
    std::uint32_t gradients = 0;
    std::uint32_t others = 0;
    std::uint32_t passes = 0;  ///< over its data, each of which takes `gradient_time`
    std::uint32_t timed_passes = 0;

    void visit(StateVisit& state) {
        state.keep("gradients", gradients, "others", others, "passes", passes, "timed_passes", timed_passes);
    }
};

/// A neighbour's or a client's message, as a sum uses it.
struct ReceivedMessage {
    Message* message;  ///< null if it is missing
    double weight;
    std::uint32_t sender;

    void visit(StateVisit& state) { state.keep("message", message, "weight", weight, "sender", sender); }
};

/// A message that has come.
template <class Real>
class Letter {
public:
    Letter(Step<Real>& step, const ReceivedMessage& heard)
        : sender(heard.sender), weight(heard.weight), step_(&step), heard_(heard) {}

    [[nodiscard]] Vector<Real>& vector(std::size_t part = 0) const { return step_->read_vector(heard_, part); }
    [[nodiscard]] double scalar(std::size_t part = 0) const { return Step<Real>::read_scalar(heard_, part); }

    std::uint32_t sender;
    double weight;  ///< W_ij among peers, and the client's share at a server

private:
    Step<Real>* step_;
    ReceivedMessage heard_;
};

/// One receiver's own message. It starts with whatever has been sent to all.
template <class Real>
class Addressee {
public:
    Addressee(Step<Real>& step, std::size_t place) : step_(step), place_(place) {}

    void send(const Vector<Real>& values) { step_.write(step_.builder_for(place_), values, nullptr); }
    void send(const Vector<Real>& values, const Compressor<Real>& compressor) {
        step_.write(step_.builder_for(place_), values, &compressor);
    }
    void send(double scalar) { step_.write(step_.builder_for(place_), scalar); }
    const Vector<Real>& sent(std::size_t part = 0) { return step_.read_sent(place_, part); }

private:
    Step<Real>& step_;
    std::size_t place_;
};

/// What every handler of an algorithm may do. A vector that a call returns is valid until the handler ends.
template <class Real>
class Step {
public:
    Step(NodeServices<Real>& services, unsigned thread, Time now, std::uint32_t node, std::uint32_t round,
         DrawCounts& draws);

    /// The schedule's value in this round.
    Real at(const Schedule& schedule);
    /// n · r_i: a node's share of f, relative to the mean share. A method that does not mix by W needs it.
    [[nodiscard]] double relative_share(std::uint32_t of_node) const;

    // Each of these takes the node's `gradient_time`.
    /// Of this node's f_i, on a new batch.
    const Vector<Real>& gradient(const Vector<Real>& x) { return temporary_gradient(Batch::fresh, x); }
    /// The same into a vector of the caller's, for a loop of many steps.
    void gradient(const Vector<Real>& x, Vector<Real>& result);
    /// On the batch of the node's last gradient in this round.
    const Vector<Real>& gradient_again(const Vector<Real>& x) { return temporary_gradient(Batch::last, x); }
    /// On all of the node's data.
    const Vector<Real>& full_gradient(const Vector<Real>& x) { return temporary_gradient(Batch::full, x); }
    double loss(const Vector<Real>& x);

    /// A new stream, which depends on the seed, the node, the round and the number of such calls in it.
    Random random();
    /// The stream that every node gets for this round and tag.
    Random shared_random(std::uint32_t tag = 0);
    /// The stream that this node and `other` alone get for this round and tag.
    Random pair_random(std::uint32_t other, std::uint32_t tag = 0);
    /// Adds the run's privacy noise to this round's release number `part`: by default the next. It does nothing if the
    /// run has none, or has it on the gradients.
    void privatize(Vector<Real>& values, std::optional<std::size_t> part = {});
    /// The same, and then adds a random mask of the algorithm's own.
    void privatize_and_mask(Vector<Real>& values, const Vector<Real>& mask);

    /// Each adds a part to the message that is being written. Receivers number the parts from 0.
    void send(const Vector<Real>& values) { write(builder(), values, nullptr); }
    void send(const Vector<Real>& values, const Compressor<Real>& compressor) { write(builder(), values, &compressor); }
    void send(double scalar) { write(builder(), scalar); }
    /// One of those vectors, as its receivers decode it.
    const Vector<Real>& sent(std::size_t part = 0) { return read_sent({}, part); }

    std::uint32_t t;
    std::uint32_t node;
    Time now;

    // For agents and bindings:
    /// Directs `send` to the outbox.
    void write_to(Outbox& outbox) {
        outbox_ = &outbox;
        builder_ = outbox.begin_writing();
    }
    /// Lets `sent` read it.
    void read_back(Outbox& outbox) { outbox_ = &outbox; }
    /// Counts a gradient that the caller takes from `problem` itself, which it may not if the run `is_private`.
    GradientQuery begin_gradient(Batch batch);
    [[nodiscard]] bool is_private() const;
    [[nodiscard]] const Problem<Real>& problem() const;
    /// Any kind of gradient, from and into arrays of the model's length.
    void take_gradient(Batch batch, const Real* x, Real* result);
    void take_gradient(Batch batch, const Vector<Real>& x, Vector<Real>& result);
    /// How many batches go through all of this node's rows.
    [[nodiscard]] std::size_t batches_in_pass() const;
    /// This node's buffers; see Problem::buffer_start.
    std::span<Real> buffers();
    /// Ends the validity of all vectors that have been returned.
    void recycle_vectors();
    /// Adds to a sum over rounds that one of the algorithm's own metrics reads. Not for peers or clients.
    void tally(std::size_t slot, double amount);

protected:
    Vector<Real>& temporary(std::size_t size);
    /// Adds weight × a part of a received message, with its link's noise.
    void add_received(std::span<Real> sum, Real weight, const ReceivedMessage& heard, std::size_t part);
    /// The part of a received message as it was sent, which must have this length. Null if noise or an attack changes
    /// it.
    const Part* undisturbed_part(const ReceivedMessage& heard, std::size_t part, std::size_t length) const;
    /// The whole weighted sum in one pass over memory. False unless the terms are few, dense and free of noise.
    bool sum_at_once(std::span<Real> sum, std::span<const Real> own, Real weight,
                     std::span<const ReceivedMessage> heard, std::size_t part);
    [[nodiscard]] std::size_t length_of(const Message& message, std::size_t part) const;
    Vector<Real>& read_vector(const ReceivedMessage& heard, std::size_t part);
    static double read_scalar(const ReceivedMessage& heard, std::size_t part);
    /// Adds a part of each message that came to `terms`, and combines them all.
    Vector<Real>& combine(const Aggregator<Real>& aggregator, Aggregation<Real> terms,
                          std::span<const ReceivedMessage> heard, double divisor, std::size_t part);
    std::vector<Letter<Real>> letters(std::span<const ReceivedMessage> heard);
    Addressee<Real> addressee(std::span<const std::uint32_t> receivers, std::uint32_t receiver);
    /// Fails unless a round may have that many exchanges.
    static std::uint32_t checked_exchanges(std::int64_t count, std::uint32_t least);
    /// The messages that are combined with one that is read.
    [[nodiscard]] virtual std::span<const ReceivedMessage> company() const { return {}; }
    /// While a peer combines its own vector with those.
    void set_own_term(std::span<const Real> own);
    virtual MessageBuilder builder();
    ~Step() = default;

    NodeServices<Real>& services_;
    Workspace<Real>& workspace_;
    DrawCounts& draws_;
    std::uint32_t round_;
    MessageBuilder builder_;

private:
    friend class Letter<Real>;
    friend class Addressee<Real>;

    void add_forged(std::span<Real> sum, Real weight, const ReceivedMessage& heard, std::size_t part);
    const Vector<Real>& omniscient_term(std::size_t length, std::size_t part);
    void require_dimension(const Vector<Real>& values) const;
    void begin_pass();
    GradientQuery count_gradient(Batch batch);
    void take_private_gradient(Batch batch, const Real* x, std::span<Real> result);
    const Vector<Real>& temporary_gradient(Batch batch, const Vector<Real>& x);
    MessageBuilder builder_for(std::size_t place);
    void write(const MessageBuilder& builder, const Vector<Real>& values, const Compressor<Real>* compressor);
    void write(const MessageBuilder& builder, double scalar);
    const Vector<Real>& read_sent(std::optional<std::size_t> place, std::size_t part);

    Outbox* outbox_ = nullptr;
};

/// Named vectors for the debugger, from an algorithm that has no `visit`.
template <class Real>
using StateList = std::vector<std::pair<std::string, Vector<Real>>>;

/// What an algorithm's object at one node has, whatever its role.
template <class Real>
class Role {
public:
    virtual ~Role() = default;
    /// Lists all that changes during a run, besides x. Without it the run cannot be checkpointed.
    virtual void visit(StateVisit& state) { state.give_up(); }
    [[nodiscard]] virtual StateList<Real> state() const { return {}; }
};

}  // namespace hearsay
