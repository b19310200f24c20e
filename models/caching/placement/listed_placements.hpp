#pragma once

#include "models/caching/placement/placement.hpp"
#include "sim/io/text_table.hpp"

namespace hearsay {

/// A list of XORs, each a list of [file, packet].
Type xors_type();
std::vector<Xor> read_xors(const Settings& list, std::size_t files, std::size_t packets);

/// Parses a table of stars and numbers. Skips any title, header and row names.
DeliveryArray parse_array(std::string_view text, const std::string& file, const TableFormat& format, std::size_t users);

}  // namespace hearsay
