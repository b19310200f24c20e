#include "models/learning/problems/relays.hpp"

#include <fmt/format.h>

namespace hearsay {
namespace {

constexpr std::uint32_t kRelay = ~0U;

/// While it lasts, the context's faulty nodes and names are by the places of the nodes that hold data.
class ContextWithoutRelays {
public:
    ContextWithoutRelays(RunContext& context, const std::vector<std::uint32_t>& places)
        : context_(context),
          faulty_nodes_(std::exchange(context.faulty_nodes, {})),
          names_(std::exchange(context.node_names, {})) {
        for (const std::uint32_t node : faulty_nodes_) {
            if (places[node] != kRelay) context.faulty_nodes.push_back(places[node]);
        }
        for (const auto& all : names_) {
            const auto kept = std::make_shared<Lines>();
            for (std::uint32_t node = 0; node < std::min(all->size(), places.size()); ++node) {
                if (places[node] != kRelay) kept->push_back((*all)[node]);
            }
            context.node_names.push_back(kept);
        }
    }
    ContextWithoutRelays(const ContextWithoutRelays&) = delete;
    ContextWithoutRelays& operator=(const ContextWithoutRelays&) = delete;
    ~ContextWithoutRelays() {
        context_.faulty_nodes = std::move(faulty_nodes_);
        context_.node_names = std::move(names_);
    }

private:
    RunContext& context_;
    std::vector<std::uint32_t> faulty_nodes_;
    std::vector<std::shared_ptr<const Lines>> names_;
};

template <class Real>
class RelayedProblem final : public Problem<Real> {
public:
    /// `places` gives each node's place in the inner problem.
    RelayedProblem(ProblemPtr<Real> inner, std::vector<std::uint32_t> places)
        : Problem<Real>(*inner), inner_(std::move(inner)), places_(std::move(places)) {
        const auto nodes = static_cast<double>(places_.size());
        const auto holders = static_cast<double>(inner_->shares.size());
        this->shares.clear();
        this->nominal_shares.clear();
        for (const std::uint32_t place : places_) {
            this->shares.push_back(place != kRelay ? inner_->shares[place] : 0);
            this->nominal_shares.push_back((place != kRelay ? inner_->claimed_shares()[place] : 1 / holders) * holders /
                                           nodes);
        }
        this->strong_convexity = 0;
        this->takes_rows = this->gives_tensors = false;
        if (this->starts.size() > this->dimension) spread_starts();
    }

    void gradient(const GradientQuery& query, const Vector<Real>& x, Vector<Real>& g,
                  ProblemScratch<Real>& scratch) const override {
        if (places_[query.node] == kRelay) return void(g.setZero(x.size()));
        inner_->gradient(placed(query), x, g, scratch);
    }
    double local_loss(std::uint32_t node, const Vector<Real>& x, ProblemScratch<Real>& scratch) const override {
        return places_[node] != kRelay ? inner_->local_loss(places_[node], x, scratch) : 0;
    }
    double local_accuracy(std::uint32_t node, const Vector<Real>& x, ProblemScratch<Real>& scratch) const override {
        return inner_->local_accuracy(places_[node], x, scratch);
    }
    Evaluation evaluate(const Vector<Real>& x, const EvaluationQuery& query,
                        ProblemScratch<Real>& scratch) const override {
        return inner_->evaluate(x, query, scratch);
    }
    [[nodiscard]] std::optional<Optimum> optimum(RunContext& context) const override {
        const ContextWithoutRelays scope(context, places_);
        return inner_->optimum(context);
    }
    [[nodiscard]] Smoothness smoothness() const override { return inner_->smoothness(); }
    [[nodiscard]] double evaluation_work(const EvaluationQuery& query) const override {
        return inner_->evaluation_work(query);
    }
    [[nodiscard]] std::size_t batches_in_pass(std::uint32_t node) const override {
        return places_[node] != kRelay ? inner_->batches_in_pass(places_[node]) : 1;
    }
    bool flip_labels(std::uint32_t node) override {
        return places_[node] == kRelay || inner_->flip_labels(places_[node]);
    }
    void use_cyclic_batches() override { inner_->use_cyclic_batches(); }
    [[nodiscard]] std::size_t rows_in(const GradientQuery& query) const override {
        return places_[query.node] != kRelay ? inner_->rows_in(placed(query)) : 0;
    }
    [[nodiscard]] const Problem<Real>& without_relays() const override { return *inner_; }

private:
    [[nodiscard]] GradientQuery placed(GradientQuery query) const {
        query.node = places_[query.node];
        return query;
    }

    /// A relay starts at the others' mean.
    void spread_starts() {
        Vector<Real> mean = Vector<Real>::Zero(static_cast<Eigen::Index>(this->dimension));
        for (std::uint32_t place = 0; place < inner_->shares.size(); ++place)
            mean += static_cast<Real>(inner_->claimed_shares()[place]) * inner_->start(place);
        this->starts.clear();
        for (const std::uint32_t place : places_) {
            const Vector<Real> start = place != kRelay ? inner_->start(place) : mean;
            this->starts.insert(this->starts.end(), start.begin(), start.end());
        }
    }

    ProblemPtr<Real> inner_;
    std::vector<std::uint32_t> places_;
};

/// Fails if one of the problem's lists has an entry for every node, and so also for the relays.
void refuse_data_for_relays(const Settings& problem, std::size_t nodes, std::size_t holders) {
    for (const char* name : {"centers", "values", "curvatures", "shares"}) {
        const Settings key = problem[name];
        if (!key.is_list() || key.items().size() != nodes) continue;
        key.fail(fmt::format(
            "has an entry for all {} nodes, but network.relays have no data: give {}, one for each other node", nodes,
            holders));
    }
}

}  // namespace

std::vector<std::uint32_t> read_relays(const Topology& topology, const RunContext& context) {
    const Settings key = context.scenario["network"]["relays"];
    std::vector<std::uint32_t> relays;
    for (const Settings& entry : key.items()) {
        if (topology.servers > 0)
            key.fail("relays are peers, and this topology has a server: use tiers for intermediate nodes");
        if (entry.count() >= topology.workers())
            entry.fail(fmt::format("expected a node from 0 to {}", topology.workers() - 1));
        relays.push_back(static_cast<std::uint32_t>(entry.count()));
    }
    std::ranges::sort(relays);
    if (const auto twice = std::ranges::adjacent_find(relays); twice != relays.end())
        key.fail(fmt::format("lists node {} twice: remove one", *twice));
    if (relays.size() == topology.workers()) key.fail("leaves no node with data: list fewer");
    return relays;
}

template <class Real>
ProblemPtr<Real> make_problem(const Topology& topology, RunContext& context) {
    const Settings settings = context.scenario["problem"];
    const std::vector<std::uint32_t> relays = read_relays(topology, context);
    if (relays.empty()) return settings.make(kProblem<Real>, topology.workers(), context);

    std::vector<std::uint32_t> places;
    places.reserve(topology.workers());
    std::uint32_t holders = 0;
    for (std::uint32_t node = 0; node < topology.workers(); ++node)
        places.push_back(std::ranges::binary_search(relays, node) ? kRelay : holders++);
    refuse_data_for_relays(settings, places.size(), holders);
    const ContextWithoutRelays scope(context, places);
    const Settings key = context.scenario["network"]["relays"];
    if (context.faulty_nodes.size() == holders) key.fail("leaves no honest node with data: list fewer");
    ProblemPtr<Real> inner = settings.make(kProblem<Real>, holders, context);
    if (!inner->has_gradient)
        key.fail("a relay has no initial value, and giving it one would change the target mean: remove this key");
    return std::make_unique<RelayedProblem<Real>>(std::move(inner), places);
}

template ProblemPtr<float> make_problem(const Topology&, RunContext&);
template ProblemPtr<double> make_problem(const Topology&, RunContext&);

}  // namespace hearsay
