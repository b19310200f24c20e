#pragma once
#include "sim/run/world.hpp"

namespace hearsay {

// Signs, in a run's curves, that its values grow without bound although they are still finite.

constexpr double kBlowUp = 1e6;
/// The caution for a run whose nodes' spread grows geometrically at its end. Tuning rejects such a trial.
constexpr const char* kFlyingApart = "had nodes that were flying apart";

/// Whether the loss has grown by this factor, to a value that is not small.
bool has_loss_grown(double first, double last, double factor);

/// Whether the loss or the nodes' spread has grown a millionfold.
bool has_blown_up(const NamedValues& first, const NamedValues& last);

/// Adds notes and cautions for growth that falls short of that.
void remark_on_growth(bool is_by_time, Measurements& measured);
/// Whether the nodes' spread is growing geometrically at the end. Their mean may look good meanwhile.
bool is_flying_apart(const CurveTable& curves, bool is_by_time);

}  // namespace hearsay
