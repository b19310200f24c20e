#include "tools/chart/colours.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <algorithm>
#include <cmath>
#include <span>

namespace hearsay {
namespace {

std::string blend(std::span<const char* const> stops, double fraction) {
    const double position = std::clamp(fraction, 0.0, 1.0) * static_cast<double>(stops.size() - 1);
    const std::size_t before = std::min(static_cast<std::size_t>(position), stops.size() - 2);
    std::array<int, 3> channels = channels_of(stops[before]);
    const std::array<int, 3> next = channels_of(stops[before + 1]);
    for (std::size_t at = 0; at < channels.size(); ++at) {
        const double blended = std::lerp(channels.at(at), next.at(at), position - static_cast<double>(before));
        channels.at(at) = static_cast<int>(std::lround(blended));
    }
    return fmt::format("{:02X}", fmt::join(channels, ""));
}

}  // namespace

std::string dark_mode_rules() {
    constexpr std::array<std::pair<const char*, const char*>, 11> kInDark{{{kPaper, "14181D"},
                                                                           {kInk, "E4E9EE"},
                                                                           {kFaintInk, "9AA7B4"},
                                                                           {kGridColour, "2C343D"},
                                                                           {kRemarkColour, "FFB27A"},
                                                                           {kColours[0], "3A9BDC"},
                                                                           {kColours[5], "9AD4F5"},
                                                                           {kColours[6], "9486F0"},
                                                                           {kColours[8], "E0558F"},
                                                                           {kColours[11], "D070C4"},
                                                                           {kColours[kNeutralColour], "FFFFFF"}}};
    std::string css = "@media screen and (prefers-color-scheme: dark) {\n";
    for (const auto& [light, dark] : kInDark)
        css += fmt::format("[fill=\"#{0}\"] {{ fill: #{1}; }} [stroke=\"#{0}\"] {{ stroke: #{1}; }}\n", light, dark);
    return css + "}\n";
}

// Five colours of the viridis map (van der Walt and Smith, 2015).
std::string sequential_colour(double fraction) {
    return blend(std::array{"440154", "3B528B", "21918C", "5EC962", "FDE725"}, fraction);
}

std::string diverging_colour(double fraction) {
    return blend(std::array{"B35806", "F1A340", "F7F7F5", "67A9CF", "2166AC"}, fraction);
}

const char* ink_on(const std::string& colour) {
    const auto [red, green, blue] = channels_of(colour);
    const double luma = 0.299 * red + 0.587 * green + 0.114 * blue;
    return luma > 125 ? "111111" : "FEFEFE";
}

std::array<int, 3> channels_of(const std::string& colour) {
    const auto channel = [&](std::size_t at) { return std::stoi(colour.substr(2 * at, 2), nullptr, 16); };
    return {channel(0), channel(1), channel(2)};
}

}  // namespace hearsay
