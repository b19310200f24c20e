#pragma once

#include "models/network/metrics/node_logs.hpp"
#include "sim/numeric/vector.hpp"

namespace hearsay {

/// The models that nodes publish and the numbers that they log. A handler runs when its work begins, perhaps on another
/// thread. So what it reports is held back until its agent commits it.
template <class Real>
class NodeReports {
public:
    void prepare(NodeLogs& logs, bool has_models) {
        logs_ = &logs;
        if (has_models || !logs.numbers().empty()) pending_.resize(logs.nodes());
        if (has_models) models_.resize(logs.nodes());
    }

    void log(std::uint32_t node, std::string_view name, double value) {
        const std::size_t slot = logs_->slot_of(name);
        pending_[node].numbers[slot] = value;
    }
    void publish(std::uint32_t node, const Vector<Real>& model) {
        if (models_.empty())
            throw InputError("the algorithm publishes a model, but has not declared that it `publishes`");
        pending_[node].model = model;
    }

    void commit(std::uint32_t node) {
        if (!pending_.empty()) commit_pending(node);
    }
    /// The node has lost its memory.
    void forget(std::uint32_t node) {
        if (!models_.empty()) models_[node] = {};
    }

    /// What the node has published; null if nothing.
    [[nodiscard]] const Vector<Real>* published(std::uint32_t node) const {
        return node < models_.size() && models_[node].size() > 0 ? &models_[node] : nullptr;
    }
    void visit(StateVisit& state) { state.keep("pending", pending_, "models", models_); }

private:
    struct Pending {
        Vector<Real> model;
        std::map<std::size_t, double> numbers;  ///< by slot

        void visit(StateVisit& state) { state.keep("model", model, "numbers", numbers); }
    };

    void commit_pending(std::uint32_t node) {
        const Pending pending = std::exchange(pending_[node], {});
        for (const auto& [slot, value] : pending.numbers) logs_->set(slot, node, value);
        if (pending.model.size() > 0) models_[node] = pending.model;
    }

    NodeLogs* logs_ = nullptr;
    std::vector<Pending> pending_;  ///< empty if the algorithm reports nothing
    std::vector<Vector<Real>> models_;
};

}  // namespace hearsay
