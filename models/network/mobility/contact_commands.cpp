#include <fmt/format.h>
#include <algorithm>
#include <boost/algorithm/string/split.hpp>
#include <map>
#include "models/network/mobility/contact_files.hpp"
#include "sim/config/units.hpp"

namespace hearsay {
namespace {

/// The words of a line, in lower case.
Lines split_words(std::string_view line) {
    Lines words;
    const auto is_separator = [](char c) { return c == ' ' || c == '\t' || c == ',' || c == ';' || c == '"'; };
    boost::split(words, lower_case(line), is_separator);
    std::erase(words, "");
    return words;
}

Time read_time(const TextLines& lines, std::string_view word, const Settings& unit) {
    if (word.starts_with('+')) word.remove_prefix(1);
    const std::optional<Time> time = parse_timestamp(word, unit ? unit.time() : Time::from_seconds(1));
    if (!time) lines.fail(fmt::format(R"(expected a time, found "{:.40}": correct or remove the line)", word));
    return *time;
}

/// ION's times are dates, or seconds from a reference time that the command @ sets. That is at first the unknown
/// moment at which the plan is loaded.
class IonClock {
public:
    IonClock(const TextLines& lines, Settings unit) : lines_(lines), unit_(std::move(unit)) {}

    void set_reference(const std::string& word) {
        if (word == "0") {
            reference_ = {};
            is_reference_dated_ = false;
        } else {
            reference_ = resolve(word);
            is_reference_dated_ |= is_date(word);
        }
    }

    Time read(const std::string& word) {
        const bool is_dated = is_date(word) || is_reference_dated_;
        if (std::exchange(are_times_dated_, is_dated) == !is_dated)
            lines_.fail(
                R"(dates and relative times are mixed: start the plan with its date, as in "@ 2026/01/01-00:00:00")");
        return resolve(word);
    }

private:
    static bool is_date(const std::string& word) { return word.find('/') != std::string::npos; }
    [[nodiscard]] Time resolve(const std::string& word) const {
        return (is_date(word) ? Time{} : reference_) + read_time(lines_, word, unit_);
    }

    const TextLines& lines_;
    Settings unit_;
    Time reference_;
    bool is_reference_dated_ = false;
    std::optional<bool> are_times_dated_;
};

struct ConnectionEvent {
    Time time;
    Edge hosts;
    std::uint32_t line;
    std::uint16_t interface;
    bool is_up;
};

/// A pair may be connected several times at once: over two interfaces, or as each of its hosts has seen it.
void pair_up(std::vector<ConnectionEvent>& events, const std::string& file, std::vector<Contact>& contacts) {
    std::ranges::sort(events, {}, [](const ConnectionEvent& event) { return std::pair(event.time, event.line); });
    std::map<std::pair<Edge, std::uint16_t>, std::size_t> latest;
    contacts.reserve(std::ranges::count(events, true, &ConnectionEvent::is_up));
    for (const auto& [time, hosts, line, interface, is_up] : events) {
        const auto is_open = [&](auto entry) {
            return entry != latest.end() && contacts[entry->second].end == Time::never();
        };
        const auto same = latest.find({hosts, interface});
        if (is_up) {
            if (is_open(same)) continue;
            latest[{hosts, interface}] = contacts.size();
            contacts.push_back({time, Time::never(), hosts});
            continue;
        }
        const auto reverse = latest.find({{hosts.to, hosts.from}, interface});
        if (same == latest.end() && reverse == latest.end())
            throw InputError(fmt::format("{}: line {}: {}", file, line, kEndsBeforeStart));
        const auto closed = is_open(same) ? same : reverse;
        if (is_open(closed)) contacts[closed->second].end = time;
    }
}

}  // namespace

ContactFile parse_ion_plan(std::string_view text, const std::string& file, const Settings& settings) {
    ContactFile result{
        .is_one_way = true,
        .layout = "an ION contact plan",
        .notes = {
            "The contact plan's rates and ranges are not used: network.link gives the bandwidth and the latency."}};
    TextLines lines(text, file);
    IonClock clock(lines, settings["unit"]);
    while (const auto line = lines.next()) {
        const Lines words = split_words(*line);
        if (words.size() >= 2 && words[0] == "@") clock.set_reference(words[1]);
        if (words.size() < 2 || words[1] != "contact") continue;
        if (words[0] == "d")
            lines.fail("a plan that deletes contacts cannot be read: remove this line, and the contact");
        if (words[0] != "a") continue;
        if (words.size() < 6) lines.fail(R"(expected "a contact START END FROM TO RATE": correct or remove the line)");
        const bool is_scheduled = words[2] != "-1" && words[3] != "0";  // not a registration, and not hypothetical
        if (!is_scheduled) continue;
        const Time start = clock.read(words[2]);
        const Time end = clock.read(words[3]);
        if (end < start) lines.fail(kEndsBeforeStart);
        const std::uint32_t from = result.nodes.add(words[4]);
        result.contacts.push_back({start, end, {from, result.nodes.add(words[5])}});
    }
    return result;
}

ContactFile parse_one_events(std::string_view text, const std::string& file, const Settings& settings) {
    ContactFile result{.layout = "the ONE simulator's events"};
    // The host p12 is number 12.
    const auto add_host = [&](std::string_view name) {
        const std::size_t digits = name.find_first_of("0123456789");
        const bool has_number = digits != std::string_view::npos && parse_decimal(name.substr(digits));
        return result.nodes.add(has_number ? name.substr(digits) : name);
    };
    std::vector<ConnectionEvent> events;
    events.reserve(std::ranges::count(text, '\n') + 1);
    NodeNames interfaces;
    const Settings unit = settings["unit"];
    TextLines lines(text, file);
    while (const auto line = lines.next()) {
        const Lines words = split_words(*line);
        const auto action = std::ranges::find(words, "conn");
        if (action == words.end() || !parse_decimal(words[0])) continue;
        if (action != words.begin() + 1 || words.size() < 5 || (words[4] != "up" && words[4] != "down"))
            lines.fail(R"(expected "TIME CONN A B up" or "down", with a decimal point: correct or remove the line)");
        const Edge hosts{add_host(words[2]), add_host(words[3])};
        const auto interface = static_cast<std::uint16_t>(interfaces.add(words.size() > 5 ? words[5] : ""));
        events.push_back({read_time(lines, words[0], unit), hosts, static_cast<std::uint32_t>(lines.number()),
                          interface, words[4] == "up"});
    }
    pair_up(events, file, result.contacts);
    return result;
}

}  // namespace hearsay
