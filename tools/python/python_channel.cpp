#include "models/network/links/broadcast_channel.hpp"
#include "tools/python/bridge.hpp"

namespace hearsay {
namespace {

class PythonChannel final : public ChannelProcess {
public:
    PythonChannel(std::string name, py::object function, std::size_t levels)
        : name_(std::move(name)), function_(std::move(function)), levels_(levels) {}

    void draw(const Streams& streams, std::uint32_t use, std::span<std::uint32_t> levels) override {
        const auto call = [&] {
            return function_(use, streams({0, 0, use - 1}), state_, levels.size(), levels_)
                .cast<std::vector<std::uint32_t>>();
        };
        const auto place = [&] { return fmt::format("in the channel {}, use {}", name_, use); };
        std::ranges::copy(call_noting(call, place), levels.begin());
    }

    void visit(StateVisit& state) override { visit_pickled(state, state_, state_); }

private:
    std::string name_;
    py::object function_;
    std::size_t levels_;
    py::dict state_;
};

}  // namespace

Component& add_python_channel(Registry& registry, const Definition& definition) {
    const Parameters own{{"ccdf", type::list(type::list(type::probability(), 1, kMaxLevels), 1, kMaxChannelUsers),
                          "Per user, the long-run probability of receiving each level, for planning and analysis"},
                         duration_parameter()};
    const auto make = [definition](const Settings& settings) {
        BroadcastChannel channel{read_ccdf_rows(settings["ccdf"]), 1, settings["duration"].time()};
        channel.make_process = [name = definition.name, function = definition.bind(settings),
                                levels = channel.levels()] {
            return std::make_unique<PythonChannel>(name, function, levels);
        };
        channel.is_ccdf_claimed = true;
        return channel;
    };
    return registry.add(kChannel, definition.name.c_str(), definition.description.c_str(), definition.parameters + own,
                        make);
}

}  // namespace hearsay
