#include <fmt/format.h>
#include <algorithm>
#include <cmath>
#include <map>
#include <numbers>
#include "models/network/formats/case_variants.hpp"
#include "models/network/mobility/trace_columns.hpp"
#include "models/network/mobility/trajectories.hpp"
#include "sim/config/limits.hpp"
#include "sim/config/units.hpp"
#include "sim/io/file_part.hpp"

namespace hearsay {
namespace {

struct PositionColumns {
    std::size_t node = 0;
    std::size_t time = 1;
    std::size_t x = 2;
    std::size_t y = 3;
    bool are_degrees = false;  ///< x is the longitude and y the latitude
    bool is_assumed = false;   ///< the file does not name them
};

/// Sorts the waypoints, and fails if a node has none or is in two places at once.
void finish_tracks(Motion& motion, const Settings& key) {
    for (std::size_t node = 0; node < motion.tracks.size(); ++node) {
        Track& track = motion.tracks[node];
        const std::string name = motion.names.empty() || track.empty() ? std::to_string(node) : motion.names[node];
        if (track.empty())
            key.fail(fmt::format("node {} has no waypoint: add one, or lower the number of nodes", name));
        std::ranges::stable_sort(track, {}, &Waypoint::time);
        const auto jump = std::ranges::adjacent_find(
            track, [](const Waypoint& a, const Waypoint& b) { return a.time == b.time && a.place != b.place; });
        if (jump != track.end())
            key.fail(
                fmt::format("node {:.40} is in two places at {} s: remove one of them", name, jump->time.seconds()));
    }
}

Motion listed_waypoints(const Settings& settings, const Settings& nodes) {
    const std::vector<Settings> items = settings["rows"].items();
    const double unit = settings["unit"] ? settings["unit"].time().seconds() : 1;
    const std::size_t limit = nodes ? require_node_count(nodes) : items.size();
    Motion motion{std::vector<Track>(nodes ? limit : 0)};
    for (const Settings& item : items) {
        const Numbers row = item.numbers();
        if (row[0] < 0 || row[0] != std::trunc(row[0]) || row[0] >= static_cast<double>(limit))
            item.fail(fmt::format("there is no node {}: a row is [node, seconds, x, y], and nodes are numbered from 0",
                                  row[0]));
        if (row[1] < 0 || unit * row[1] > 9e9) item.fail("expected a time from 0 to 9e9 seconds");
        const auto node = static_cast<std::size_t>(row[0]);
        motion.tracks.resize(std::max(motion.tracks.size(), node + 1));
        motion.tracks[node].push_back({Time::from_seconds(unit * row[1]), {row[2], row[3]}});
    }
    finish_tracks(motion, settings["rows"]);
    return motion;
}

/// Leaves the table at its first row of positions.
PositionColumns find_columns(TextTable& table, const ColumnNames& names, bool has_header) {
    const auto node = names.find({"node", "node_id", "nodeid", "id", "vehicle_id", "device_id", "vehicle", "device",
                                  "user", "user_id", "host", "name"});
    const auto time = names.find({"seconds", "time", "t", "timestamp", "timestep_time", "datetime"});
    const auto x = names.find({"x", "vehicle_x", "pos_x", "x_pos"});
    const auto y = names.find({"y", "vehicle_y", "pos_y", "y_pos"});
    const auto longitude = names.find({"longitude", "lon", "lng", "long"});
    const auto latitude = names.find({"latitude", "lat"});
    if (node && time && x && y) return {*node, *time, *x, *y};
    if (node && time && longitude && latitude) return {*node, *time, *longitude, *latitude, true};
    if (has_header) table.fail("the header above does not identify the columns: name them node, seconds, x and y");

    // The ONE simulator's movements start with the ranges of time, x, y and perhaps z.
    const std::size_t cells = table.cells().size();
    if (TextTable below = table; (cells == 6 || cells == 8) && below.next() && below.cells().size() == 4) {
        table = below;
        return {.node = 1, .time = 0};
    }
    if (cells != 4 && cells != 5) table.fail("expected rows of node, seconds, x and y, or a header with those names");
    return {.is_assumed = true};
}

/// The median distance between a row's position and the last one with the same cell in `column`.
double median_move(TextTable table, std::size_t column) {
    constexpr std::size_t kSampledRows = 20'000;
    std::map<std::string, Position> last;
    Numbers moves;
    std::size_t rows = 0;
    do {
        const Position place{table.number(2), table.number(3)};
        const auto [entry, is_new] = last.try_emplace(std::string(table.cell(column)), place);
        if (!is_new) moves.push_back(std::hypot(place[0] - entry->second[0], place[1] - entry->second[1]));
        entry->second = place;
    } while (++rows < kSampledRows && table.next());
    constexpr std::size_t kEnoughMoves = 20;
    if (moves.size() < kEnoughMoves) return NAN;
    std::ranges::sort(moves);
    return moves[moves.size() / 2];
}

/// Published tables without a header may also have the time first, or be in degrees.
void require_clear_columns(const TextTable& table) {
    const double move = median_move(table, 0);
    if (table.try_number(0) && table.try_number(1) && median_move(table, 1) < move / 4)
        table.fail("the first column may be the time, and the second the node: add a header, such as seconds,node,x,y");
    const bool may_be_degrees = std::abs(table.number(2)) <= 180 && std::abs(table.number(3)) <= 180;
    const bool has_dates = !table.try_number(1) || table.number(1) > 1e8;
    if (may_be_degrees && (has_dates || (move > 0 && move < 0.01)))
        table.fail(
            "the positions may be in degrees: add a header, such as node,time,longitude,latitude or node,time,x,y");
}

/// The equirectangular projection about the first point, which suits a city or a region.
void project_to_metres(std::vector<Track>& tracks) {
    constexpr double kMetresPerDegree = 6'371'000 * std::numbers::pi / 180;
    const Position centre = tracks[0][0].place;
    const double shrinking = portable::cos(centre[1] * std::numbers::pi / 180);
    for (Track& track : tracks) {
        for (auto& [time, place] : track)
            place = {kMetresPerDegree * shrinking * std::remainder(place[0] - centre[0], 360),
                     kMetresPerDegree * (place[1] - centre[1])};
    }
}

/// Dates and Unix times count from the first row, and so do negative times.
void move_to_run_clock(std::vector<Track>& tracks) {
    Time first = Time::never();
    for (const Track& track : tracks) first = std::min(first, track[0].time);
    if (first >= Time{} && first < Time::from_seconds(1e8)) return;
    for (Track& track : tracks) {
        for (Waypoint& waypoint : track) waypoint.time = waypoint.time - first;
    }
}

struct PositionFile {
    std::vector<Track> tracks{};  ///< by provisional number
    NodeNames nodes{};
    std::size_t rows = 0;
    bool are_degrees = false;
    bool has_heights = false;
    std::optional<FilePart> part{};
};

PositionFile parse_positions(std::string_view text, const std::string& file, const Settings& settings) {
    const TableFormat format = read_table_format(settings["header"], settings["separator"]);
    TextTable table(text, file, format);
    const TableHead head = read_trace_head(table, format.header);
    if (!head.has_rows) throw InputError(file + ": no positions found: expected rows of node, seconds, x and y");
    const ColumnNames names(head.names);
    const PositionColumns columns =
        find_columns(table, names, !head.names.empty() && head.names != table.comment_above());
    const Time unit = names.time_unit(columns.time, table, settings["unit"]);
    const Position scales =
        columns.are_degrees ? Position{1, 1}
                            : Position{names.metres_in_unit(columns.x, table), names.metres_in_unit(columns.y, table)};
    if (columns.is_assumed) require_clear_columns(table);
    PositionFile result{
        .are_degrees = columns.are_degrees,
        .has_heights = names.find({"z", "vehicle_z", "altitude"}) || (head.names.empty() && table.width() == 5),
        .part = FilePart::of_table(table, head.names, {columns.node, columns.time, columns.x, columns.y})};
    do {
        const std::string_view name = table.cell(columns.node);
        if (is_missing(name) && is_missing(table.cell(columns.x))) continue;  // SUMO's row for a step without vehicles
        const double number = table.try_number(columns.node).value_or(0);
        if (is_missing(name) || (head.names.empty() && number != std::trunc(number)))
            table.fail(
                "expected a node: correct the line, or add a header that names the columns node, seconds, x and y");
        const Position place{scales[0] * table.number(columns.x), scales[1] * table.number(columns.y)};
        const Position limits = columns.are_degrees ? Position{360, 90} : Position{kMaxCoordinate, kMaxCoordinate};
        if (std::abs(place[0]) > limits[0] || std::abs(place[1]) > limits[1])
            table.fail("the position is out of range: correct it");
        const std::uint32_t node = result.nodes.add(name);
        result.tracks.resize(std::max<std::size_t>(result.tracks.size(), node + 1));
        Track& track = result.tracks[node];
        const Time time = read_timestamp(table, columns.time, unit);
        if (!track.empty() && track.back().time == time && track.back().place != place)
            table.fail(fmt::format("node {:.40} is in another place at the same time: remove one of the rows", name));
        track.push_back({time, place});
        ++result.rows;
    } while (table.next());
    table.check_decimal_marks();
    if (result.rows == 0) table.fail("no row has a node and its position");
    return result;
}

Motion load_waypoints(const Settings& settings, const Settings& nodes, Inputs& inputs) {
    PositionFile file = inputs.parse_text(settings["path"], [&](std::string_view text, const std::string& name) {
        return parse_positions(text, name, settings);
    });
    inputs.narrow_to(file.part);
    if (nodes && nodes.count() != file.tracks.size())
        nodes.fail(fmt::format("the file has the positions of {}: correct this number, or remove it",
                               counted(file.tracks.size(), "node")));
    NodeNames::Numbering numbering = file.nodes.finish(nodes);
    Motion motion{.tracks = std::vector<Track>(file.tracks.size()), .names = std::move(numbering.names)};
    for (std::size_t node = 0; node < file.tracks.size(); ++node)
        motion.tracks[numbering.numbers[node]] = std::move(file.tracks[node]);
    finish_tracks(motion, settings["path"]);
    move_to_run_clock(motion.tracks);
    if (file.are_degrees) project_to_metres(motion.tracks);
    if (file.has_heights)
        motion.notes.emplace_back("The heights in the file of positions are not used: nodes move in the plane.");
    inputs.report(
        settings["path"].text(),
        fmt::format("{} of {}{}{}", counted(file.rows, "position"), counted(motion.tracks.size(), "node"),
                    file.are_degrees ? ", as longitude and latitude" : "", remark_on_case_variants(motion.names)));
    return motion;
}

Motion waypoints(const Settings& settings, const Settings& nodes, RunContext& context) {
    if (settings.one_of({"rows", "path"}) == "rows") return listed_waypoints(settings, nodes);
    const auto load = [&] { return load_waypoints(settings, nodes, context.inputs); };
    return *context.inputs.shared<Motion>(fmt::format("motion {} {}", settings.dump(), nodes ? nodes.count() : 0),
                                          load);
}

}  // namespace

void add_waypoints(Registry& registry) {
    const Parameters parameters{
        {"rows", type::list(type::list(type::between(-kMaxCoordinate, kMaxCoordinate), 4, 4), 1),
         "Rows [node, seconds, x, y], in metres", kOptional},
        {"path", type::path(), "Path of a table with those columns", kOptional},
        time_unit_parameter()};
    registry.add(kMotion, "waypoints",
                 "Each node goes straight from one listed position to the next, and stays at its last",
                 parameters + table_parameters(), waypoints);
}

}  // namespace hearsay
