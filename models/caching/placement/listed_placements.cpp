#include <cmath>

#include <fmt/format.h>

#include "models/caching/placement/placement.hpp"
#include "sim/config/units.hpp"
#include "sim/io/table_head.hpp"

namespace hearsay {
namespace {

constexpr double kMaxPackets = 1e6;

Packets equal_packets(std::size_t count) {
    return {Numbers(count, 1 / static_cast<double>(count)),
            [count](std::size_t symbols, const Streams&, std::uint32_t) {
                Arrangement arrangement;
                for (std::size_t packet = 0; packet <= count; ++packet)
                    arrangement.starts.push_back(packet * symbols / count);
                return arrangement;
            }};
}

DeliveryArray read_array(const Settings& settings, std::size_t users, Inputs& inputs) {
    if (settings.one_of({"rows", "path"}) == "path") {
        DeliveryArray array = inputs.parse_text(settings["path"], [&](std::string_view text, const std::string& file) {
            return parse_array(text, file, read_table_format(settings["header"], settings["separator"]), users);
        });
        inputs.report(settings["path"].text(),
                      counted(array.size(), "packet") + " for " + counted(array[0].size(), "user"));
        return array;
    }
    DeliveryArray array;
    for (const Settings& row : settings["rows"].items()) {
        std::vector<std::int64_t>& cells = array.emplace_back();
        for (const Settings& cell : row.items())
            cells.push_back(cell.is_text() ? kCached : static_cast<std::int64_t>(cell.number()));
    }
    return array;
}

Placement place_by_array(const Settings& settings, const PlacementContext& context) {
    const Settings key = settings[settings.one_of({"rows", "path"})];
    const auto array =
        context.inputs.shared<DeliveryArray>(fmt::format("array {} {}", context.users, settings.dump()),
                                             [&] { return read_array(settings, context.users, context.inputs); });
    if (static_cast<double>(array->size()) > kMaxPackets)
        key.fail(fmt::format("has more than {:.0f} packets: use fewer", kMaxPackets));
    std::vector<Users> holders;
    for (const std::vector<std::int64_t>& row : *array) {
        if (row.size() != context.users)
            key.fail(fmt::format("the row of packet {} has {}, but the channel has {}: give a column for each user",
                                 holders.size(), counted(row.size(), "cell"), counted(context.users, "user")));
        Users& of_packet = holders.emplace_back();
        for (std::uint32_t user = 0; user < row.size(); ++user) {
            if (row[user] == kCached) of_packet.push_back(user);
        }
    }
    Placement placement = place_equal_packets(holders, context.users);
    placement.array = array;
    return placement;
}

Placement place_packets(const Settings& settings, const PlacementContext& context) {
    Packets packets = equal_packets(settings["count"].count());
    Placement placement;
    for (const Settings& cache : settings["caches"].items()) {
        packets.coded.push_back(read_xors(cache, context.files, packets.count()));
        placement.caches.push_back(static_cast<double>(packets.coded.back().size()) /
                                   static_cast<double>(packets.count() * context.files));
    }
    if (placement.users() != context.users)
        settings["caches"].fail(fmt::format("has {} lists, but the channel has {} users: give one for each",
                                            placement.users(), context.users));
    placement.listed = std::make_shared<Packets>(std::move(packets));
    return placement;
}

std::optional<std::int64_t> read_cell(const TextTable& table, std::size_t column) {
    const std::string_view text = table.cell(column);
    if (text == "*" || text == "∗") return kCached;
    const double number = table.try_number(column).value_or(-1);
    if (number < 0 || number > 1e15 || number != std::trunc(number)) return std::nullopt;
    return static_cast<std::int64_t>(number);
}

bool has_only_words(const TextTable& table) {
    for (std::size_t column = 0; column < table.cells().size(); ++column) {
        if (read_cell(table, column)) return false;
    }
    return true;
}

/// Whether the cells from column `first` on are "0, 1, 2, ..." or "1, 2, 3, ...".
bool numbers_the_columns(const TextTable& table, std::size_t first) {
    const std::optional<std::int64_t> start = read_cell(table, first);
    if (start != 0 && start != 1) return false;
    for (std::size_t column = first; column < table.cells().size(); ++column) {
        if (read_cell(table, column) != start.value_or(0) + static_cast<std::int64_t>(column - first)) return false;
    }
    return true;
}

/// Advances to the first row of the array. Returns whether there was a header.
bool skip_header(TextTable& table, std::optional<bool> header) {
    bool has_header = false;
    for (;;) {
        if (!table.next()) table.fail("no rows found: a row has a * or a number for each user");
        const bool is_full = table.cells().size() == table.width();
        const bool starts_with_name = !read_cell(table, 0);
        const bool lacks_corner =
            table.cells().size() + 1 == table.width() && (has_only_words(table) || numbers_the_columns(table, 0));
        const bool is_title = !is_full && !lacks_corner && is_word(table, 0) && starts_with_name;
        const bool looks_like_header =
            lacks_corner || has_only_words(table) || (starts_with_name && numbers_the_columns(table, 1));
        if (!is_title && (has_header || !header.value_or(looks_like_header))) break;
        has_header |= !is_title;
    }
    TextTable ahead = table;
    if (!header && !has_header && numbers_the_columns(table, 0) && table.width() > 1 && ahead.next())
        table.fail(fmt::format("this row may be a header, or a packet that nobody caches: {}", kSetHeader));
    return has_header;
}

}  // namespace

Placement place_equal_packets(const std::vector<Users>& holders, std::size_t users) {
    Packets packets = equal_packets(holders.size());
    packets.is_held.assign(users, std::vector<bool>(holders.size()));
    Numbers caches(users);
    Segments segments;
    for (std::size_t packet = 0; packet < holders.size(); ++packet) {
        for (const std::uint32_t user : holders[packet]) {
            packets.is_held[user][packet] = true;
            caches[user] += packets.shares[packet];
        }
        segments.emplace_back(set_of(holders[packet]), packets.shares[packet]);
    }
    Placement placement = users <= kMaxListedUsers ? place_segments(segments, users) : Placement{caches};
    placement.listed = std::make_shared<Packets>(std::move(packets));
    return placement;
}

DeliveryArray parse_array(std::string_view text, const std::string& file, const TableFormat& format,
                          std::size_t users) {
    TextTable table(text, file, format);
    const bool has_header = skip_header(table, format.header);
    const bool has_spare_column = table.width() == users + 1;
    const bool names_the_rows = has_spare_column && table.cell(0) != "*" && (has_header || !read_cell(table, 0));
    if (has_spare_column && !names_the_rows)
        table.fail(
            fmt::format("has {} columns for {} users: if the first only numbers the rows, remove it or add a header",
                        table.width(), users));
    const std::size_t first = names_the_rows ? 1 : 0;
    DeliveryArray array;
    do {
        if (!table.is_whole())
            table.fail(fmt::format("has {} cells, where most rows have {}: give one for each user",
                                   table.cells().size(), table.width()));
        if (names_the_rows && table.cell(0) == "*")
            table.fail(fmt::format("has {} columns for {} users: give one for each", table.width(), users));
        std::vector<std::int64_t>& row = array.emplace_back();
        for (std::size_t column = first; column < table.width(); ++column) {
            const std::optional<std::int64_t> cell = read_cell(table, column);
            if (!cell)
                table.fail(fmt::format(R"(expected * or a whole number from 0, found "{:.40}")", table.cell(column)));
            row.push_back(*cell);
        }
    } while (table.next());
    return array;
}

Type xors_type() { return type::list(type::list(type::list(type::integer(0), 2, 2), 1)); }

std::vector<Xor> read_xors(const Settings& list, std::size_t files, std::size_t packets) {
    std::vector<Xor> xors;
    for (const Settings& terms : list.items()) {
        Xor& sum = xors.emplace_back();
        for (const Settings& pair : terms.items()) {
            const Numbers numbers = pair.numbers();
            const Term& term =
                sum.emplace_back(Term{static_cast<std::uint32_t>(numbers[0]), static_cast<std::uint32_t>(numbers[1])});
            if (term.file >= files || term.packet >= packets)
                pair.fail(fmt::format("expected [file, packet], with a file from 0 to {} and a packet from 0 to {}",
                                      files - 1, packets - 1));
        }
    }
    return xors;
}

void add_listed_placements(Registry& registry) {
    const Type cell = type::either({type::choice({"*"}), type::integer(0, 1e15)});
    const Parameters source{
        {"rows", type::list(type::list(cell, 1), 1, kMaxPackets),
         "The placement delivery array, with a row for each packet and a cell for each user: * if the user "
         "caches the packet, or else the number of the XOR that delivers it",
         kOptional},
        {"path", type::path(), "A table file with the placement delivery array, instead of `rows`", kOptional}};
    registry.add(kPlacement, "array", "A placement delivery array (Yan, Cheng, Tang and Chen, 2017)",
                 source + table_parameters(), place_by_array);
    registry.add(kPlacement, "packets", "Coded placement: each cache stores listed XORs of equally long packets",
                 {{"count", type::integer(1, kMaxPackets), "Number of packets per file"},
                  {"caches", type::list(xors_type(), 1),
                   "Cache contents: for each user a list of XORs, each a list of [file, packet]"}},
                 place_packets);
}

}  // namespace hearsay
