#pragma once

#include "models/privacy/mechanisms/audit.hpp"
#include "models/privacy/mechanisms/terms.hpp"
#include "sim/core/state_visit.hpp"
#include "sim/numeric/random.hpp"

namespace hearsay {

/// A node uses `blocks` batches of `batch` rows, in turn.
struct BatchCycle {
    std::size_t blocks = 1;
    std::size_t batch = 1;

    friend auto operator<=>(const BatchCycle&, const BatchCycle&) = default;
};

struct NodeFacts {
    std::size_t rows = 1;
    BatchCycle cycle{};
    std::size_t gradients_per_round = 1;  ///< as the algorithm declares
};

/// What an accountant must know of the run.
struct PrivacyFacts {
    std::size_t rounds = 0;  ///< 0 if there is no such limit
    std::size_t dimension = 0;
    std::vector<NodeFacts> nodes{};
    std::size_t initial_gradients = 0;  ///< extra gradients in a node's first round
    /// The clients of a round, from 1, which the seed fixes beforehand. Empty if every node may work in every round.
    std::function<std::vector<std::uint32_t>(std::uint32_t round)> participants{};
    bool is_built_in = false;            ///< so its number of gradients is known not to depend on the values
    bool timing_changes_counts = false;  ///< the number of gradients can depend on message delays and losses

    std::optional<double> public_smoothness{};  ///< holds for every possible sample
    std::optional<double> seen_smoothness{};    ///< holds for the samples in the data; empty if the loss is not smooth
    std::string obstacle{};                     ///< why no proof covers the run, and what would
    Lines inferred{};                           ///< properties inferred from the private rows
};

/// A node's request for a gradient.
struct GradientCall {
    std::uint32_t node;
    std::uint32_t round;    ///< from 1
    std::size_t taken;      ///< the batches that it has drawn in this round, this one included
    bool is_on_last_batch;  ///< which it has read before
    bool is_on_all_rows;
};

/// The noise of one release.
struct NoiseScale {
    DrawKey key;
    double scale;
    std::size_t part;   ///< its number in the node's round
    std::size_t batch;  ///< releases with the same number depend on the same draw of rows or clients
};

/// How one gradient is taken.
struct GradientRule {
    bool is_withheld = false;  ///< it reads no data, and is zero
    double sample_clip = 0;    ///< 0 is no limit
    double whole_clip = 0;
    std::optional<std::uint64_t> poisson_batch{};  ///< how many the node has drawn before
    std::optional<NoiseScale> noise{};
};

/// One run's noise, and the guarantee that it gives. Nodes on different threads may be charged at the same time; the
/// results are read only when no handler runs.
class Mechanism {
public:
    explicit Mechanism(PrivacyTerms given) : terms(std::move(given)) {}
    virtual ~Mechanism() = default;

    /// Fails if no proof covers the call.
    virtual GradientRule begin_gradient(const GradientCall& call) = 0;
    /// For `privatize` in a round, from 1. Empty if this mechanism adds its noise elsewhere.
    virtual std::optional<NoiseScale> begin_release(std::uint32_t node, std::uint32_t round,
                                                    std::optional<std::size_t> part) = 0;
    /// A message is being written whose length depends on its values.
    virtual void note_varying_length() {}
    /// The number of releases could depend on the data, as when the run diverges or a server chooses whom to ask.
    virtual void note_adaptive_count() {}

    /// Why no proof covers the run; empty if one does.
    [[nodiscard]] virtual std::string obstacle() const { return ""; }
    /// The epsilon of all releases so far; NaN if no proof covers them.
    [[nodiscard]] virtual double spent() const = 0;
    /// The epsilon of the first `rounds` rounds, when some nodes may be past them.
    [[nodiscard]] virtual double spent_in(std::size_t rounds) const = 0;
    /// Stops every node from releasing past this epsilon. Returns the number of rounds that it allows.
    virtual std::size_t limit_to(double budget) = 0;

    virtual void describe(NamedValues& analysis) const = 0;
    /// After the run: corrects the values from `describe`, where the run differed from the plan.
    virtual void revise(NamedValues& /*analysis*/) const {}
    virtual void visit(StateVisit& state) = 0;

    /// What the proof says of this node's data.
    [[nodiscard]] virtual Claim claim(std::uint32_t node) const = 0;

    const PrivacyTerms terms;
};

/// The maximum number of rounds, up to `most`, whose epsilon is within the budget.
std::size_t affordable_rounds(const std::function<double(std::size_t)>& epsilon_of, std::size_t most, double budget);
/// Adds a note to the analysis if the budget ends the run early.
void note_paid_rounds(std::size_t paid, std::size_t wanted, NamedValues& analysis);

}  // namespace hearsay
