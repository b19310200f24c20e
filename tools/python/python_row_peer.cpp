#include <fmt/ranges.h>

#include "tools/python/node_objects.hpp"
#include "tools/python/row_handle.hpp"

namespace hearsay {
namespace {

/// A row-wise class at one node. The nodes' other state lies in one StateTable of the package's _rows.py.
template <class Real>
class PythonRowPeer final : public RowPeer<Real> {
public:
    explicit PythonRowPeer(std::shared_ptr<NodeClass<RowsHandle>> of_class)
        : class_(std::move(of_class)),
          table_(py::module_::import("hearsay._rows").attr("StateTable")(class_->new_instance())) {}

    void send_rows(std::span<Row<Real>> rows) override { call_in_parts(rows, false); }
    void update_rows(std::span<Row<Real>> rows) override { call_in_parts(rows, true); }

    void visit(StateVisit& state) override {
        if (state.shows() && node_) class_->show(state, table_.attr("row")(*node_)[py::int_(0)]);
        state.keep("node", node_);
        const py::object row = class_->visit(state, [&] { return node_ ? table_.attr("row")(*node_) : py::none(); });
        if (!row.is_none()) table_.attr("restore")(*node_, row);
    }

private:
    /// The models that the last call left. Mostly the next call is for the same nodes, and need not copy them again.
    struct Latest {
        std::vector<std::int64_t> nodes;
        py::object x;
    };

    // Large models go a few at a time, so that NumPy's temporary arrays stay in the cache.
    void call_in_parts(std::span<Row<Real>> rows, bool is_update) {
        constexpr std::size_t kBytesInPart = 1U << 20U;
        const std::size_t fitting = std::max<std::size_t>(kBytesInPart / (class_->handle->dimension * sizeof(Real)), 2);
        const std::size_t most = rows[0].round->problem().takes_rows ? rows.size() : fitting;
        for (std::size_t first = 0; first < rows.size(); first += most) {
            const std::span<Row<Real>> part = rows.subspan(first, std::min(most, rows.size() - first));
            try {
                call(part, is_update);
            } catch (const NotFinite&) {
                const bool all_diverged = std::ranges::all_of(part, &Row<Real>::has_diverged);
                if (!all_diverged) throw;
            }
        }
    }

    void call(std::span<Row<Real>> rows, bool is_update) {
        const char* handler = is_update ? "update" : "send";
        RowsHandle& handle = *class_->handle;
        const auto empty = [](RowsHandle* used) { used->rows = {}; };
        const std::unique_ptr<RowsHandle, decltype(empty)> guard(&handle, empty);
        handle.rows = rows;
        std::vector<std::int64_t> nodes;
        std::vector<std::size_t> fresh;
        for (const Row<Real>& row : rows) {
            if (!std::exchange(static_cast<PythonRowPeer*>(row.peer)->node_, row.round->node))
                fresh.push_back(nodes.size());
            nodes.push_back(row.round->node);
        }
        const bool is_cached = fresh.empty() && latest_->nodes == nodes;
        const auto model = [&](std::size_t at) { return span_of(rows[at].peer->x); };
        const py::object x = is_cached ? latest_->x : stack_rows<Real>(rows.size(), handle.dimension, model);
        handle.models = is_update ? py::handle() : py::handle(x);
        *latest_ = {nodes, x};
        const auto run_handler = [&] {
            if (!fresh.empty()) {
                const py::object attributes =
                    table_.attr("start")(to_array(nodes)[py::cast(fresh)], x[py::cast(fresh)]);
                class_->require_memory_once(attributes, fresh.size());
            }
            const py::object next = table_.attr("call")(handler, class_->argument, to_array(nodes), x);
            if (!is_update) return;
            const GivenRows<Real> models(next, rows.size(), handle.dimension, "self.x");
            for (std::size_t at = 0; at < rows.size(); ++at) models.copy(at, rows[at].peer->x);
            latest_->x = models.array();
            if (models.array().ndim() != 2) latest_->nodes.clear();
        };
        call_noting(run_handler, [&] {
            constexpr std::size_t kNamed = 8;
            const std::span named(nodes.data(), std::min(kNamed, nodes.size()));
            return fmt::format("in {}.{} at node{} {}{}, round {}", class_->name, handler, nodes.size() > 1 ? "s" : "",
                               fmt::join(named, ", "), nodes.size() > kNamed ? ", …" : "", rows[0].round->t);
        });
    }

    std::shared_ptr<NodeClass<RowsHandle>> class_;
    py::object table_;
    std::shared_ptr<Latest> latest_ = std::make_shared<Latest>();
    std::optional<std::uint32_t> node_;  ///< empty until its `start` has run
};

}  // namespace

template <class Real>
Prototype<Peer<Real>> make_row_peer(const Definition& definition, const Settings& settings, Setup& setup) {
    const auto of_class = read_working_class<Real, RowsHandle>(definition, "main", settings, setup);
    if (py::hasattr(of_class->type, "sensitivity")) declare_privacy(of_class->new_instance(), settings, setup);
    setup.scheduling.is_row_wise = true;
    return Prototype<Peer<Real>>::of(PythonRowPeer<Real>(of_class));
}

template Prototype<Peer<float>> make_row_peer(const Definition&, const Settings&, Setup&);
template Prototype<Peer<double>> make_row_peer(const Definition&, const Settings&, Setup&);

}  // namespace hearsay
