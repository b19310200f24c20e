#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include "models/privacy/mechanisms/audit.hpp"

namespace hearsay {

/// A batch that includes each of a node's m rows with probability B/m. Its sum is divided by B, whatever its size.
struct PoissonBatch {
    std::uint64_t number = 0;                  ///< how many the node has drawn before
    std::uint32_t trial = 0;                   ///< audit trial number
    Attendance first_row = Attendance::drawn;  ///< which an audit may force
};

/// Takes a gradient one tensor at a time, in the order of the model's shape, once x is no longer read.
template <class Real>
using TensorSink = std::function<void(std::size_t tensor, std::span<const Real> gradient)>;

struct GradientQuery {
    std::uint32_t node = 0;
    std::uint32_t round = 1;
    std::uint32_t draw = 0;   ///< distinguishes a node's gradients in one round
    double clip = 0;          ///< the largest norm of one sample's gradient; 0 is no limit
    std::uint64_t turn = 0;   ///< under cyclic batches: how many blocks come before this one
    bool is_full = false;     ///< on all of the node's rows, in place of a batch
    bool is_in_pass = false;  ///< the round's draws go through the node's rows, in a new order in each pass
    std::optional<PoissonBatch> poisson{};  ///< overrides the above; only the rows' own losses are then clipped
    bool omits_regularizer = false;         ///< since the algorithm applies its proximal step
};

}  // namespace hearsay
