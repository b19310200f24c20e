#include "models/caching/runtime/caching.hpp"

#include "models/caching/delivery/scheme.hpp"

namespace hearsay {

Parameter symbol_size_parameter() {
    return {"symbol_size", type::size(), "What one level carries in one channel use", R"("1B")"};
}

void add_caching(Registry& registry) {
    add_caching_metrics(registry);
    add_placements(registry);
    add_demand_laws(registry);
    add_schemes(registry);
    registry.declare("problem", "caching",
                     "Users with caches each demand a file of a library. It needs coded_delivery or xor_delivery",
                     {{"files", type::either({type::integer(1, 1e6), type::list(type::path(), 1)}),
                       "A count of files with random bytes, or a list of paths"},
                      {"file_size", type::size(), "Of each random file; 100kB by default", kOptional},
                      {"placement", type::component("placement"), "What the caches hold"},
                      {"demands", type::either({type::list(type::integer(0)), type::component("demands")}),
                       "Each user's file, or how they are chosen; by default 0, 1, 2, ...", kOptional}});
    add_coded_delivery(registry);
    add_xor_delivery(registry);
}

}  // namespace hearsay
