#include <fmt/format.h>
#include <algorithm>
#include <boost/algorithm/string/predicate.hpp>
#include <cmath>
#include "models/network/formats/case_variants.hpp"
#include "models/network/mobility/contact_files.hpp"
#include "sim/config/limits.hpp"
#include "sim/config/units.hpp"

namespace hearsay {
namespace {

Topology listed_contacts(const Settings& settings) {
    constexpr double kLastSecond = 9e9;
    for (const char* key : {"hold", "format", "columns", "origin", "header", "separator"}) {
        if (settings[key]) settings[key].fail("applies to a file: remove it, or give a path");
    }
    const double unit = settings["unit"] ? settings["unit"].time().seconds() : 1;
    const std::size_t limit = settings["nodes"] ? settings["nodes"].count() : limits::kNodes;
    std::size_t nodes = settings["nodes"] ? limit : 1;
    std::vector<Contact> contacts;
    for (const Settings& item : settings["contacts"].items()) {
        const Numbers row = item.numbers();
        if (row[1] < row[0]) item.fail("the contact ends before it starts: expected [start, end, a, b]");
        if (unit * row[0] > kLastSecond) item.fail("the contact starts beyond the clock's range of 9e9 seconds");
        for (const double node : {row[2], row[3]}) {
            if (node != std::trunc(node) || node >= static_cast<double>(limit))
                item.fail(fmt::format("there is no node {}: nodes are numbered from 0 to {}", node, limit - 1));
            nodes = std::max(nodes, static_cast<std::size_t>(node) + 1);
        }
        const Time end = unit * row[1] > kLastSecond ? Time::never() : Time::from_seconds(unit * row[1]);
        contacts.push_back({Time::from_seconds(unit * row[0]),
                            end,
                            {static_cast<std::uint32_t>(row[2]), static_cast<std::uint32_t>(row[3])}});
    }
    const bool is_directed = settings["directed"] && settings["directed"].flag();
    return topology_of(settings, nodes, std::make_shared<ContactTable>(std::move(contacts), is_directed));
}

std::string detect_format(std::string_view text, const std::string& file) {
    constexpr std::size_t kSampledLines = 20'000;
    TextLines lines(text, file);
    for (auto line = lines.next(); line && lines.number() < kSampledLines; line = lines.next()) {
        const std::string words = lower_case(trim(*line));
        const auto has_word = [&](std::string_view word) {
            const std::size_t at = words.find(word);
            const auto separates = [&](std::size_t place) {
                return std::string_view(" \t,;\"").find(words[place]) != std::string_view::npos;
            };
            return at != std::string::npos && at > 0 && at + word.size() < words.size() && separates(at - 1) &&
                   separates(at + word.size());
        };
        if (words.starts_with('a') && has_word("contact") && trim(words.substr(1)).starts_with("contact")) return "ion";
        if (has_word("conn") && (words.find("up") != std::string::npos || words.find("down") != std::string::npos))
            return "one";
    }
    return "table";
}

ContactFile read_contact_file(const Settings& settings, Inputs& inputs) {
    ContactFile file = inputs.parse_text(settings["path"], [&](std::string_view text, const std::string& name) {
        const std::string format = settings["format"] ? settings["format"].text() : detect_format(text, name);
        if (format == "ion") return parse_ion_plan(text, name, settings);
        if (format == "one") return parse_one_events(text, name, settings);
        return parse_contact_table(text, name, settings);
    });
    inputs.narrow_to(file.part);
    std::erase_if(file.contacts, [](const Contact& contact) { return contact.edge.from == contact.edge.to; });
    if (file.contacts.empty())
        settings["path"].fail("the file has no contact between two nodes: check it, or name its format");
    return file;
}

/// Devices that scan record many contacts which end as they start.
void hold_instants(ContactFile& file, const Settings& hold) {
    const Time length = hold ? hold.time() : Time{};
    std::size_t instants = 0;
    for (Contact& contact : file.contacts) {
        if (contact.start != contact.end) continue;
        contact.end = contact.start + length;
        ++instants;
    }
    if (hold && instants == 0)
        file.notes.emplace_back("network.topology.hold has no effect, since every contact of the file has a duration.");
    if (!hold && instants > 0)
        file.notes.push_back(fmt::format(
            "{} of the file's contacts have no duration, and were left out. To keep them, set network.topology.hold.",
            instants));
}

/// Moves the contacts to the run's clock, and gives the nodes their final numbers.
void normalize(std::vector<Contact>& contacts, Time origin, const std::vector<std::uint32_t>& numbers) {
    for (auto& [start, end, edge] : contacts) {
        start = std::max(start - origin, Time{});
        if (end != Time::never()) end = end - origin;
        edge = {numbers[edge.from], numbers[edge.to]};
    }
}

std::shared_ptr<const ContactTable> make_table(ContactFile& file, const Settings& directed) {
    auto table =
        std::make_shared<const ContactTable>(std::move(file.contacts), directed ? directed.flag() : file.is_one_way);
    if (directed || !file.is_one_way) return table;
    if (table->is_symmetric()) return std::make_shared<const ContactTable>(table->contacts(), false);
    file.notes.emplace_back(
        "Some contacts of the plan have no reverse contact, so the links go one way. For links both ways, set "
        "network.topology.directed to false.");
    return table;
}

Topology load_contacts(const Settings& settings, Inputs& inputs) {
    ContactFile file = read_contact_file(settings, inputs);
    NodeNames::Numbering numbering = file.nodes.finish(settings["nodes"]);
    if (file.has_ends) hold_instants(file, settings["hold"]);
    const Time first = std::ranges::min(file.contacts, {}, &Contact::start).start;
    normalize(file.contacts, settings["origin"] ? settings["origin"].time() : first, numbering.numbers);

    const std::shared_ptr<const ContactTable> table = make_table(file, settings["directed"]);
    const std::size_t nodes = settings["nodes"] ? settings["nodes"].count() : numbering.numbers.size();
    inputs.report(settings["path"].text(),
                  fmt::format("{} and {} within {:.10g} s, as {}{}", counted(nodes, "node"),
                              counted(table->contacts().size(), "contact"), table->end().seconds(), file.layout,
                              remark_on_case_variants(numbering.names)));
    Topology topology = topology_of(settings, nodes, table);
    topology.notes = std::move(file.notes);
    if (!numbering.names.empty()) topology.names = std::make_shared<const Lines>(std::move(numbering.names));
    return topology;
}

Topology contacts(const Settings& settings, RunContext& context) {
    if (settings.one_of({"contacts", "path"}) == "contacts") return listed_contacts(settings);
    const auto load = [&] { return load_contacts(settings, context.inputs); };
    return *context.inputs.shared<Topology>("topology " + settings.dump(), load);
}

}  // namespace

void add_contacts_topology(Registry& registry) {
    const Parameters parameters{
        {"nodes", type::integer(1, limits::kNodes), "Number of nodes; needed only if some have no contact", kOptional},
        {"contacts", type::list(type::list(type::non_negative(), 4, 4)),
         "Rows [start, end, a, b], with times in seconds", kOptional},
        {"path", type::path(), "Path of a table of contacts, an ION contact plan, or the ONE simulator's events",
         kOptional},
        {"format", type::choice({"table", "ion", "one"}), "File format; detected by default", kOptional},
        {"columns", type::list(type::text(), 3),
         "Names for the table's columns: a, b, time, start, end, duration, or any other to skip one", kOptional},
        {"hold", type::positive_time(),
         "How long a contact with a single timestamp lasts; 20s by default for SocioPatterns' lists", kOptional},
        time_unit_parameter(),
        {"origin", type::time(), "The time on the file's clock at which the run starts; the first contact by default",
         kOptional},
        {"directed", type::boolean(), "Whether a contact links a to b only. By default this is true only for ION plans",
         kOptional}};
    registry.add(kTopology, "contacts", "Links that are up during listed spans of time",
                 parameters + table_parameters(), contacts);
}

}  // namespace hearsay
