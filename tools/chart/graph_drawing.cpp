#include <algorithm>
#include <cmath>
#include <numbers>

#include <fmt/format.h>

#include "sim/numeric/elementary.hpp"
#include "tools/chart/picture.hpp"

namespace hearsay {
namespace {

constexpr std::size_t kMaxNodesDrawn = 400;
constexpr int kLayoutSteps = 200;

/// One step of Fruchterman and Reingold's layout (1991), with a pull to the centre that holds components together.
void relax(Matrix& places, const Matrix& links, double longest_move) {
    const double spacing = 2 / std::sqrt(static_cast<double>(places.size()));
    Matrix moves(places.size(), Numbers(2));
    const auto push = [&](std::size_t a, std::size_t b, auto strength) {
        const double x = places[a][0] - places[b][0];
        const double y = places[a][1] - places[b][1];
        const double force = strength(x * x + y * y + 1e-9);
        moves[a][0] += force * x;
        moves[a][1] += force * y;
        moves[b][0] -= force * x;
        moves[b][1] -= force * y;
    };
    for (std::size_t a = 0; a < places.size(); ++a) {
        for (std::size_t b = 0; b < a; ++b) push(a, b, [&](double squared) { return spacing * spacing / squared; });
    }
    for (const Numbers& link : links)
        push(static_cast<std::size_t>(link[0]), static_cast<std::size_t>(link[1]),
             [&](double squared) { return -std::sqrt(squared) / spacing; });
    for (std::size_t node = 0; node < places.size(); ++node) {
        const double x = moves[node][0] - 0.3 * places[node][0];
        const double y = moves[node][1] - 0.3 * places[node][1];
        const double scale = std::min(1.0, longest_move / std::sqrt(x * x + y * y + 1e-18));
        places[node] = {places[node][0] + scale * x, places[node][1] + scale * y};
    }
}

}  // namespace

Matrix place_nodes(const Matrix& links) {
    double nodes = 0;
    for (const Numbers& link : links) nodes = std::max({nodes, link.at(0) + 1, link.at(1) + 1});
    if (nodes > kMaxNodesDrawn) return {};
    Matrix places;
    while (static_cast<double>(places.size()) < nodes) {
        const double angle = 2 * std::numbers::pi * static_cast<double>(places.size()) / nodes;
        places.push_back({portable::sin(angle), -portable::cos(angle)});
    }
    for (int left = kLayoutSteps; left > 0; --left) relax(places, links, 0.2 * left / kLayoutSteps);
    for (const std::size_t axis : {0, 1}) {
        double low = INFINITY;
        double high = -INFINITY;
        for (const Numbers& place : places)
            std::tie(low, high) = std::pair(std::min(low, place[axis]), std::max(high, place[axis]));
        for (Numbers& place : places) place[axis] = (place[axis] - low + 0.05) / (high - low + 0.1);
    }
    return places;
}

std::string draw_graph(const Matrix& links) {
    Matrix places = place_nodes(links);
    if (places.empty()) return "";
    for (Numbers& place : places) place = {14 + 332 * place[0], 14 + 332 * place[1]};
    std::string svg =
        R"(<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 360 360" width="360" height="360" role="img" font-family="Helvetica, Arial, sans-serif" font-size="10"><title>The topology</title><path stroke="#9aa5b1" d=")";
    for (const Numbers& link : links) {
        const Numbers& from = places[static_cast<std::size_t>(link[0])];
        const Numbers& to = places[static_cast<std::size_t>(link[1])];
        svg += fmt::format("M{:.1f} {:.1f}L{:.1f} {:.1f}", from[0], from[1], to[0], to[1]);
    }
    svg += "\"/>\n";
    const bool is_numbered = places.size() <= 50;
    for (std::size_t node = 0; node < places.size(); ++node) {
        svg += fmt::format(R"(<circle cx="{:.1f}" cy="{:.1f}" r="{}" fill="#0072B2"/>)", places[node][0],
                           places[node][1], is_numbered ? 9 : 3);
        if (is_numbered)
            svg += fmt::format(R"(<text x="{:.1f}" y="{:.1f}" text-anchor="middle" fill="#fff">{}</text>)",
                               places[node][0], places[node][1] + 3.5, node);
    }
    return svg + "</svg>\n";
}

}  // namespace hearsay
