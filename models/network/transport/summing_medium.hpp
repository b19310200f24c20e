#pragma once

#include "models/network/transport/medium.hpp"

namespace hearsay {

/// A medium that gives a server only the noisy sum of its clients' answers. They are not coded, and so have no bits.
class SummingMedium : public Medium {
public:
    /// What one client adds to a sum.
    struct Signal {
        const Message* answer;
        double mean_square;  ///< of its weighted vector's coordinates
    };

    /// The standard deviation of the noise on each coordinate of the sum of these.
    [[nodiscard]] virtual double noise_of_sum(std::span<const Signal> signals) const = 0;
    /// At the server's deadline: those that are ready transmit. Returns when the sum is there, or now if there is none.
    virtual Time start_by_deadline() = 0;

    std::size_t dimension = 0;  ///< of the model; set before the run
};

}  // namespace hearsay
