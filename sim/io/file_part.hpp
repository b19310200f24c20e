#pragma once

#include <optional>
#include <set>

#include "sim/config/json.hpp"
#include "sim/io/text_table.hpp"

namespace hearsay {

/// What a reader has used of a table or an archive, so that nothing else need be passed on with the results.
struct FilePart {
    /// Of a table that stands at its first row of data. Empty if these columns are all that it has.
    static std::optional<FilePart> of_table(const TextTable& table, Lines header, std::set<std::size_t> columns);
    static FilePart from_json(const Json& stored);
    [[nodiscard]] Json to_json() const;

    /// The file with that part alone. A table keeps its shape and its header, and has NA in the other columns.
    [[nodiscard]] std::string excerpt(std::string bytes, const std::string& file) const;

    std::set<std::string> members{};  ///< of an archive; empty for a table

    std::set<std::size_t> columns{};
    Lines header{};
    std::size_t first_line = 0;
    TableFormat format{};
};

/// What two readers have used together. An empty part stands for the whole file.
std::optional<FilePart> unite(std::optional<FilePart> first, const std::optional<FilePart>& second);

}  // namespace hearsay
