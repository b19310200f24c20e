#pragma once

#include "tools/chart/chart.hpp"
#include "tools/statistics/study_summary.hpp"

namespace hearsay {

struct HeatMaps {
    struct Drawn {
        Chart chart;
        std::string csv;
    };

    std::vector<Drawn> drawn{};
    Lines remarks{};  ///< on those that are left out
};

/// If two swept keys vary: a map for each variant, and for each one's difference from the baseline.
HeatMaps sweep_heat_maps(const StudySummary& summary);

/// The same for the scores of the tuning grids in which two keys vary.
HeatMaps tuning_heat_maps(const StudySummary& summary);

}  // namespace hearsay
