#pragma once

#include "tools/report/study_heat_maps.hpp"

namespace hearsay {

/// For the first run of each different topology that changes in time: the nodes' paths or their contacts, and the mean
/// degree.
HeatMaps contact_charts(const StudySummary& summary);

}  // namespace hearsay
