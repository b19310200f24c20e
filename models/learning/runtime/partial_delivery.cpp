#include "models/learning/runtime/partial_delivery.hpp"

#include <fmt/format.h>

namespace hearsay {
namespace {

template <class Real>
void require_separable_compressors(const NodeServices<Real>& services) {
    const Settings& algorithm = services.algorithm;
    const Settings network = services.scenario["network"];
    if (services.setup.network.has_own_encoding) refuse_partial_delivery(network, inseparable(algorithm.type()));
    for (const Parameter& parameter : algorithm.registry().find(kAlgorithm.name, algorithm.type())->parameters) {
        const Settings key = algorithm[parameter.name];
        if (!key || parameter.type.label != kCompressor<Real>.name) continue;
        if (!key.make(kCompressor<Real>, services.setup.shape)->is_separable())
            refuse_partial_delivery(network, inseparable(key.type()));
    }
}

}  // namespace

template <class Real>
void configure_partial_delivery(NodeServices<Real>& services) {
    require_separable_compressors(services);
    Network& network = services.network;
    if (!network.exchanges.may_have_gaps()) return;
    const auto refuse_if = [&](bool applies, std::string_view reason) {
        if (applies) refuse_partial_delivery(services.scenario["network"], reason);
    };
    refuse_if(services.setup.network.all_reduces,
              "the lost coordinates of an all-reduce's partial sums cannot be filled in");
    refuse_if(network.transport.is_noisy(), "link noise would also reach the values that replace the lost coordinates");
    refuse_if(services.byzantine.exist(), "an attack would also change the values that replace the lost coordinates");
    refuse_if(services.setup.scheduling.has_own_condition,
              "is_enough would see messages whose lost coordinates are not yet filled in");
    if (network.topology.servers == 0) return;
    refuse_if(!services.setup.network.answers_with_changes,
              fmt::format("a server can fill in lost coordinates only if it sends its model and gets changes back, "
                          "which {} is not known to do",
                          services.algorithm.type()));
    refuse_if(services.buffers.are_sent(), "a server cannot fill in the lost coordinates of a model's buffers");
    refuse_if(services.setup.privacy.hides_clients, "the proof needs each client's whole reply, or none of it");
    append_plain<Real>(services.problem->start(0), network.exchanges.first_question);
}

template void configure_partial_delivery(NodeServices<float>&);
template void configure_partial_delivery(NodeServices<double>&);

}  // namespace hearsay
