#pragma once

#include "models/privacy/composition/sampled_accountant.hpp"
#include "tests/support.hpp"

namespace hearsay {

/// Softmax on 60 images for 20 rounds, with batches of 3 and multiplier 2. Four nodes have 15 rows each, so q = 0.2.
inline Trial with_privacy(const Trial& base, const std::string& algorithm, const Lines& sets = {}) {
    Trial trial =
        base.with(
                {R"(problem={"type": "softmax", "batch": 3, "data": {"type": "idx", "images": "memory:images", "labels": "memory:labels"}})",
                 "algorithm=" + algorithm,
                 R"(algorithm.privacy={"mechanism": "gaussian", "clip": 1, "multiplier": 2})"})
            .with(sets);
    trial.files = small_images();
    return trial;
}

/// Of so many releases in such a run.
inline double price_of(std::size_t releases, double rate = 0.2) {
    return sampled_epsilon({.multiplier = 2}, {rate, releases});
}

}  // namespace hearsay
