#pragma once

#include "tools/results/result_folder.hpp"

namespace hearsay {

// What an entry of a scenario's `plots` asks of the runs.

/// Whether a plot shows final values and not curves.
bool shows_final_values(const Json& plot, const Json& sweep);

Lines plotted_metrics(const Json& plot);
/// Those that the plots and the table show.
Lines derived_metrics_of(const Json& study);

/// Whether the plot draws lists against the positions in them.
inline bool shows_lists(const Json& plot) { return plot["x"] == "index"; }

bool is_plotted(const Json& plot, const Point& point);

/// One target for each metric of a plot that has a `target`.
std::vector<Target> targets_of(const Json& plot, const Json& sweep);

/// A point's value of a swept key or of "variant"; null for any other key.
Json value_at(const Point& point, const std::string& key);

/// Places in Manifest::points, ascending.
using PointNumbers = std::vector<std::size_t>;

PointNumbers all_points(const Manifest& manifest);

/// At most `limit` of the points. Each variant gets an equal part, which is spread evenly over its sweep.
PointNumbers share_among_variants(const Manifest& manifest, const PointNumbers& points, std::size_t limit);

/// Those of the points that get a line in a plot of this many metrics.
PointNumbers points_with_lines(const Manifest& manifest, const PointNumbers& points, std::size_t metrics);

struct Panel {
    Json value;  ///< of the key that `panels` names
    PointNumbers points{};
};

struct Panels {
    std::vector<Panel> drawn;  ///< one, if the plot has no `panels`
    bool has_more = false;
};

Panels panels_of(const Manifest& manifest, const Json& plot);

}  // namespace hearsay
