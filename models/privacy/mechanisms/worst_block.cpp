#include "models/privacy/mechanisms/worst_block.hpp"

#include <algorithm>
#include <cmath>
#include <deque>

#include "sim/core/interruption.hpp"

namespace hearsay {
namespace {

/// What a sample has cost so far, and what it has left in the node's state.
struct Course {
    void add(double bound, double scale) {
        const double ratio = bound == 0 ? 0 : bound > 0 ? bound / scale : INFINITY;
        ratios += ratio;
        squares += ratio * ratio;
    }

    double ratios = 0;
    double squares = 0;
    HiddenGaps hidden{};
};

/// The blocks whose turn is long past. One course stands for them all, with the widest gaps that any had.
class Dormant {
public:
    explicit Dormant(std::size_t blocks) : leads_(blocks) {}

    void take(std::size_t block, const Course& own) {
        for (std::size_t at = 0; at < own.hidden.size(); ++at)
            course.hidden.at(at) = std::max(course.hidden.at(at), own.hidden.at(at));
        leads_[block] = {own.ratios - course.ratios, own.squares - course.squares};
        greatest_lead.ratios = std::max(greatest_lead.ratios, leads_[block].ratios);
        greatest_lead.squares = std::max(greatest_lead.squares, leads_[block].squares);
    }

    [[nodiscard]] Course wake(std::size_t block) const {
        return {course.ratios + leads_[block].ratios, course.squares + leads_[block].squares, course.hidden};
    }

    Course course;
    Course greatest_lead;  ///< of any block's sums over those of `course`

private:
    std::vector<Course> leads_;
};

}  // namespace

void WorstSums::add_block(const Numbers& bounds, const Numbers& scales) {
    Course course;
    for (std::size_t at = 0; at < bounds.size(); ++at) {
        course.add(bounds[at], scales[at]);
        ratios[at + 1] = std::max(ratios[at + 1], course.ratios);
        squares[at + 1] = std::max(squares[at + 1], course.squares);
    }
}

// Each block is followed exactly for a while after its turn. By then its gaps have died away or reached their limit,
// so little is lost by letting it lie dormant.
void WorstSums::add_cycle(const PrivacyDesign& design, const GradientGap& gap, std::size_t blocks,
                          const Numbers& scales) {
    constexpr std::size_t kMostFollowed = 640;
    const std::size_t followed = std::min(design.is_memoryless ? 1 : kMostFollowed, blocks);
    const std::size_t rounds = scales.size() / design.releases;
    const GradientGap gap_between_turns{gap.clip, gap.smoothness, 0};
    Numbers bounds(design.releases);
    const auto take_step = [&](std::size_t t, const GradientGap& step_gap, Course& course, const Course& lead) {
        design.advance(t, step_gap, course.hidden, bounds);
        for (std::size_t k = 0, at = t * bounds.size(); k < bounds.size(); ++k, ++at) {
            course.add(bounds[k], scales[at]);
            ratios[at + 1] = std::max(ratios[at + 1], course.ratios + lead.ratios);
            squares[at + 1] = std::max(squares[at + 1], course.squares + lead.squares);
        }
    };

    Dormant dormant(std::min(blocks, rounds));
    std::deque<Course> recent;  // by turn
    for (std::size_t t = 0; t < rounds; ++t) {
        if (t % 1024 == 0) heed_interruption();
        Course next;
        if (recent.size() == followed && followed == blocks) {
            next = recent.front();
        } else if (recent.size() == followed) {
            dormant.take((t - followed) % blocks, recent.front());
            if (t >= blocks) next = dormant.wake(t % blocks);
        }
        if (recent.size() == followed) recent.pop_front();
        for (Course& course : recent) take_step(t, gap_between_turns, course, {});
        take_step(t, gap, recent.emplace_back(next), {});
        take_step(t, gap_between_turns, dormant.course, dormant.greatest_lead);
    }
}

}  // namespace hearsay
