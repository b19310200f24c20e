#pragma once

#include <array>
#include <string>

namespace hearsay {

/// Okabe and Ito's colours for colour-blind readers, then six of Tol's, and black for what belongs to no variant.
constexpr std::array<const char*, 13> kColours{"0072B2", "D55E00", "009E73", "CC79A7", "E69F00", "56B4E9", "332288",
                                               "999933", "882255", "44AA99", "888888", "AA4499", "000000"};
constexpr std::size_t kNeutralColour = kColours.size() - 1;

constexpr const char* kPaper = "FFFFFF";
constexpr const char* kInk = "222222";
constexpr const char* kFaintInk = "555555";
constexpr const char* kFrameColour = "777777";
constexpr const char* kGridColour = "E6E6E6";
constexpr const char* kRemarkColour = "8A3B00";

/// CSS rules that give those colours their dark-mode counterparts in a page's SVG. They need no script.
std::string dark_mode_rules();

/// From dark purple at 0 to yellow at 1, with steadily rising lightness.
std::string sequential_colour(double fraction);
/// From orange at 0 through near-white to blue at 1.
std::string diverging_colour(double fraction);
/// Near-black or near-white, whichever shows on that colour. Neither changes in dark mode.
const char* ink_on(const std::string& colour);

/// Red, green and blue, from 0 to 255.
std::array<int, 3> channels_of(const std::string& colour);

}  // namespace hearsay
