#include <algorithm>
#include <cmath>
#include <deque>

#include "models/privacy/mechanisms/state_noise.hpp"
#include "sim/base/interruption.hpp"

namespace hearsay {
namespace {

/// A sample's privacy loss so far, and its effect on the node's state.
struct SampleLoss {
    void add(double bound, double scale) {
        const double ratio = bound == 0 ? 0 : bound > 0 ? bound / scale : INFINITY;
        ratios += ratio;
        squares += ratio * ratio;
    }

    double ratios = 0;
    double squares = 0;
    HiddenGaps hidden{};
};

/// The blocks that were last used long ago. One state bounds them all, with the widest gaps that any had.
class InactiveBlocks {
public:
    explicit InactiveBlocks(std::size_t blocks) : leads_(blocks) {}

    void take(std::size_t block, const SampleLoss& own) {
        for (std::size_t at = 0; at < own.hidden.size(); ++at)
            state.hidden.at(at) = std::max(state.hidden.at(at), own.hidden.at(at));
        leads_[block] = {own.ratios - state.ratios, own.squares - state.squares};
        max_lead.ratios = std::max(max_lead.ratios, leads_[block].ratios);
        max_lead.squares = std::max(max_lead.squares, leads_[block].squares);
    }

    [[nodiscard]] SampleLoss reactivate(std::size_t block) const {
        return {state.ratios + leads_[block].ratios, state.squares + leads_[block].squares, state.hidden};
    }

    SampleLoss state;
    SampleLoss max_lead;  ///< maximum excess of any block's sums over `state`

private:
    std::vector<SampleLoss> leads_;
};

}  // namespace

void WorstSums::add_block(const Numbers& bounds, const Numbers& scales) {
    SampleLoss state;
    for (std::size_t at = 0; at < bounds.size(); ++at) {
        state.add(bounds[at], scales[at]);
        ratios[at + 1] = std::max(ratios[at + 1], state.ratios);
        squares[at + 1] = std::max(squares[at + 1], state.squares);
    }
}

// Each block is tracked exactly for a while after its turn. By then its gaps have decayed or reached their limit, so a
// shared bound loses little.
void WorstSums::add_cycle(const PrivacyDesign& design, const GradientGap& gap, std::size_t blocks,
                          const Numbers& scales) {
    constexpr std::size_t kMaxTracked = 640;
    const std::size_t tracked = std::min(design.is_memoryless ? 1 : kMaxTracked, blocks);
    const std::size_t rounds = scales.size() / design.releases;
    const GradientGap gap_between_turns{gap.clip, gap.smoothness, 0};
    Numbers bounds(design.releases);
    const auto take_step = [&](std::size_t t, const GradientGap& step_gap, SampleLoss& state, const SampleLoss& lead) {
        design.advance(t, step_gap, state.hidden, bounds);
        for (std::size_t k = 0, at = t * bounds.size(); k < bounds.size(); ++k, ++at) {
            state.add(bounds[k], scales[at]);
            ratios[at + 1] = std::max(ratios[at + 1], state.ratios + lead.ratios);
            squares[at + 1] = std::max(squares[at + 1], state.squares + lead.squares);
        }
    };

    InactiveBlocks inactive(std::min(blocks, rounds));
    std::deque<SampleLoss> recent;  // by turn
    for (std::size_t t = 0; t < rounds; ++t) {
        if (t % 1024 == 0) check_interruption();
        SampleLoss next;
        if (recent.size() == tracked && tracked == blocks) {
            next = recent.front();
        } else if (recent.size() == tracked) {
            inactive.take((t - tracked) % blocks, recent.front());
            if (t >= blocks) next = inactive.reactivate(t % blocks);
        }
        if (recent.size() == tracked) recent.pop_front();
        for (SampleLoss& state : recent) take_step(t, gap_between_turns, state, {});
        take_step(t, gap, recent.emplace_back(next), {});
        take_step(t, gap_between_turns, inactive.state, inactive.max_lead);
    }
}

}  // namespace hearsay
