#pragma once

#include "models/learning/algorithms/common/common.hpp"
#include "models/learning/api/server.hpp"

namespace hearsay {

inline Parameter server_compressor_parameter() {
    return {"server_compressor", type::component("compressor"),
            "Compressor for the model that the server sends; clients train from the compressed model", kOptional};
}

/// A server that sends its model to the clients at the start of each round.
template <class Real>
class ModelServer : public Server<Real> {
public:
    ModelServer(const Settings& settings, Setup& setup) {
        sample_clients(settings, setup);
        setup.network.answers_with_changes = true;
        if (!settings["server_compressor"]) return;
        compressor_ = setup.compressor<Real>(settings["server_compressor"], 1);
        if (!compressor_->is_unbiased())
            setup.analysis.notes.emplace_back(
                "The server's compressor is biased, so the clients train from a distorted model, and the method may "
                "converge to a point other than the optimum.");
    }

    void ask(ServerRound<Real>& round) final {
        if (compressor_) {
            round.send(this->x, *compressor_);
        } else {
            round.send(this->x);
        }
    }

private:
    CompressorPtr<Real> compressor_;
};

}  // namespace hearsay
