#pragma once

#include <functional>

#include "sim/config/settings.hpp"
#include "sim/numeric/vector.hpp"

namespace hearsay {

/// The vectors that one node combines: a server's replies by client, or a peer's own vector and then those received.
template <class Real>
struct Aggregation {
    std::uint32_t node = 0;
    std::uint32_t round = 0;
    std::vector<const Vector<Real>*> vectors{};  ///< at least one, all of one length
    Numbers weights{};                           ///< their weights in the weighted mean
};

/// Writes the combined vector, which has the length of the others. An empty function means the weighted mean.
template <class Real>
using Aggregator = std::function<void(const Aggregation<Real>&, Vector<Real>& result)>;

template <class Real>
constexpr Kind<Aggregator<Real>(const Settings&)> kAggregator{"aggregator"};

/// Registers an aggregator for both precisions. make(Real{}, settings) builds it.
template <class Make>
Component& add_aggregator(Registry& registry, const char* name, const char* description, const Parameters& parameters,
                          const Make& make) {
    return registry.add(kAggregator<float>, name, description, parameters, std::bind_front(make, 0.0F))
        .with(kAggregator<double>, std::bind_front(make, 0.0));
}

/// From a key that may be absent.
template <class Real>
Aggregator<Real> read_aggregator(const Settings& key) {
    return key ? key.make(kAggregator<Real>) : Aggregator<Real>();
}

Parameter aggregator_parameter();

}  // namespace hearsay
