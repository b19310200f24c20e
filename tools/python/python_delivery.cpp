#include "models/caching/delivery/checked_scheme.hpp"
#include "models/caching/runtime/delivery_order.hpp"
#include "tools/python/bridge.hpp"

namespace hearsay {
namespace {

using Pairs = std::vector<std::pair<std::uint32_t, std::uint32_t>>;

/// The package's SymbolCaches.
py::object describe_symbols(const CachingConfig& config) {
    std::map<std::uint32_t, std::vector<std::size_t>> starts;
    for (const std::uint32_t file : config.demands) starts[file] = config.library.arrangement(file).starts;
    return py::module_::import("hearsay._deliveries")
        .attr("describe_symbols")(config.channel.ccdf, config.library.packets().holders, starts);
}

/// Calls the package's Driver, which holds the user's object and checks what it returns.
class PythonDelivery final : public CheckedScheme {
public:
    PythonDelivery(const Definition& definition, const Settings& algorithm, const CachingConfig& config)
        : CheckedScheme(algorithm, config.library, config.demands, config.reachable_users()), name_(definition.name) {
        driver_ = call_at_key(algorithm,
                              [&] { return definition.bind(algorithm)(config.demands, describe_symbols(config)); });
        send_ = driver_.attr("send");
        on_feedback_ = driver_.attr("on_feedback");
    }

    void on_feedback(std::uint64_t transmission, UserSet heard) override {
        Pairs pairs;
        for (const Symbol& symbol : terms_of(transmission)) pairs.emplace_back(symbol.file, symbol.position);
        call_noting([&] { on_feedback_(pairs, heard); },
                    [&] { return fmt::format("in the delivery {}, after transmission {}", name_, transmission); });
    }

    void visit(StateVisit& state) override {
        CheckedScheme::visit(state);
        const py::object delivery = driver_.attr("delivery");
        if (state.shows()) return;
        if (!py::hasattr(delivery, "__dict__")) throw StateVisit::Unlisted("its delivery has __slots__: remove them");
        py::dict attributes = delivery.attr("__dict__");
        visit_pickled(state, delivery, attributes, driver_.attr("rebuilt")());
        if (state.loads()) py::setattr(delivery, "__dict__", attributes);
    }

private:
    std::optional<std::vector<Symbol>> choose() override {
        const auto pairs = call_noting([&] { return send_().cast<std::optional<Pairs>>(); },
                                       [&] { return fmt::format("in the delivery {}, in send", name_); });
        if (!pairs) return std::nullopt;
        std::vector<Symbol> symbols;
        for (const auto& [file, position] : *pairs) symbols.push_back({file, position});
        return symbols;
    }

    std::string name_;
    py::object driver_;
    py::object send_;
    py::object on_feedback_;
};

}  // namespace

Component& add_python_delivery(Registry& registry, const Definition& definition) {
    const auto make = [definition](const Settings& algorithm, RunContext& context) {
        DeliveryOrder order{std::make_unique<CachingConfig>(algorithm, context)};
        CachingConfig& config = *order.config;
        config.require_channel(algorithm);
        const std::shared_ptr<const Packets> packets = config.packets_by_holders(algorithm);
        if (config.channel.users() > kMaxListedUsers)
            algorithm.fail(fmt::format("a delivery in Python takes at most {} users: use fewer", kMaxListedUsers));
        order.analysis.set("users", static_cast<double>(config.channel.users()));
        if (context.simulates) {
            config.cut_library(packets, true);
            order.scheme = std::make_unique<PythonDelivery>(definition, algorithm, config);
        }
        return make_caching_world(std::move(order), context);
    };
    return registry.add(kAlgorithm, definition.name.c_str(), definition.description.c_str(),
                        definition.parameters + Parameters{symbol_size_parameter()}, make);
}

}  // namespace hearsay
