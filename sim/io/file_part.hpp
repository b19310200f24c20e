#pragma once

#include <optional>
#include <set>

#include "sim/config/json.hpp"
#include "sim/io/text_table.hpp"

namespace hearsay {

/// The part of a table or an archive that a reader used, so that only this part is shared with the results.
struct FilePart {
    /// `table` must be at its first data row. Empty if these are all of its columns.
    static std::optional<FilePart> of_table(const TextTable& table, Lines header, std::set<std::size_t> columns);
    static FilePart from_json(const Json& stored);
    [[nodiscard]] Json to_json() const;

    /// The file reduced to this part. A table keeps its shape and its header, and has NA in the other columns.
    [[nodiscard]] std::string excerpt(std::string bytes, const std::string& file) const;

    std::set<std::string> members{};  ///< archive members; empty for a table

    std::set<std::size_t> columns{};
    Lines header{};
    std::size_t first_line = 0;
    TableFormat format{};
};

/// The union of two parts. An empty part means the whole file.
std::optional<FilePart> unite(std::optional<FilePart> first, const std::optional<FilePart>& second);

}  // namespace hearsay
