#include "tools/python/node_objects.hpp"

namespace hearsay {

std::vector<LoggedNumber> read_logs(const Definition& definition) {
    using Over = LoggedNumber::Over;
    const std::map<std::string, Over> rules{
        {"mean", Over::mean}, {"sum", Over::sum}, {"min", Over::min}, {"max", Over::max}};
    std::vector<LoggedNumber> logs;
    for (const auto& [name, over, initial] :
         definition.option("logs").cast<std::vector<std::tuple<std::string, std::string, double>>>())
        logs.push_back({name, rules.at(over), initial});
    return logs;
}

std::uint32_t read_reliable_kinds(const Definition& definition) {
    std::uint32_t kinds = 0;
    for (const py::handle kind : definition.option("reliable_kinds")) kinds |= 1U << (kind.cast<std::uint32_t>() & 31U);
    return kinds;
}

void declare_traits(const Definition& definition, Setup& setup) {
    const auto flag = [&](const char* key) { return definition.option(key).cast<bool>(); };
    setup.scheduling.needs_gradient = flag("needs_gradient");
    setup.scheduling.has_own_condition = flag("has_own_condition");
    setup.scheduling.shares_rounds = flag("shares_rounds");
    setup.scheduling.ends_run = flag("ends_run");
    setup.network.reliable_kinds = read_reliable_kinds(definition);
    setup.network.reads_weights = flag("reads_weights");
    setup.network.runs_on_tiers = flag("runs_on_tiers");
    setup.analysis.logs = read_logs(definition);
    setup.analysis.publishes = flag("publishes");
    setup.scheduling.is_proximal = flag("is_proximal");
    if (flag("all_reduces")) declare_all_reduce(setup, flag("sends_messages"));
    if (flag("conserves_sum")) setup.conserved_sum = "the sum that it conserves changes";
}

}  // namespace hearsay
