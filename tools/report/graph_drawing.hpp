#pragma once

#include <string>

#include "sim/base/named_values.hpp"

namespace hearsay {

/// [x, y] in the unit square for each node; empty if the graph is too large to draw. `links` holds [from, to].
Matrix place_nodes(const Matrix& links);

/// SVG; empty if the graph is too large to draw.
std::string draw_graph(const Matrix& links);

}  // namespace hearsay
