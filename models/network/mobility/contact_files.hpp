#pragma once

#include "models/network/mobility/contact_table.hpp"
#include "models/network/mobility/trace_columns.hpp"
#include "sim/io/file_part.hpp"

namespace hearsay {

/// Contacts as a file gives them: on its own clock, and with the nodes' provisional numbers.
struct ContactFile {
    std::vector<Contact> contacts{};
    NodeNames nodes{};
    bool is_one_way = false;  ///< each contact is for one direction
    bool has_ends = true;     ///< and not only one time for each contact
    std::string layout{};     ///< how it was read, as in "rows of start, end, a, b"
    Lines notes{};
    std::optional<FilePart> part{};  ///< the columns that were used
};

// `settings` are those of the topology `contacts`.

/// A row for each contact, with its start and end, or with one time.
ContactFile parse_contact_table(std::string_view text, const std::string& file, const Settings& settings);
/// The commands "a contact START END FROM TO RATE" of ION's ionadmin.
ContactFile parse_ion_plan(std::string_view text, const std::string& file, const Settings& settings);
/// The events "TIME CONN A B up" and "down" of the ONE simulator.
ContactFile parse_one_events(std::string_view text, const std::string& file, const Settings& settings);

constexpr std::string_view kEndsBeforeStart = "the contact ends before it starts: correct or remove the line";

}  // namespace hearsay
