#include "tools/scenario/text.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <boost/archive/iterators/base64_from_binary.hpp>
#include <boost/archive/iterators/binary_from_base64.hpp>
#include <boost/archive/iterators/transform_width.hpp>
#include <boost/locale/encoding_utf.hpp>

#include "tools/scenario/catalog.hpp"

namespace hearsay {
namespace {

namespace iterators = boost::archive::iterators;

bool is_plain(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9'); }

using Replacements = std::initializer_list<std::pair<char, std::string_view>>;

std::string replace_characters(std::string_view text, Replacements replacements) {
    std::string result;
    for (const char c : text) {
        const auto* found = std::ranges::find(replacements, c, &std::pair<char, std::string_view>::first);
        result += found != replacements.end() ? found->second : std::string_view(&c, 1);
    }
    return result;
}

std::string text_of(double value, std::string_view name) { return number_text(value, name); }
std::string text_of(const std::string& text, std::string_view /*name*/) { return text; }

template <class T>
std::string text_of(const std::vector<T>& values, std::string_view name) {
    constexpr std::size_t kShown = 12;
    Lines texts;
    for (std::size_t at = 0; at < std::min(values.size(), kShown); ++at) texts.push_back(text_of(values[at], name));
    if (values.size() > kShown) texts.push_back(fmt::format("… {} in all", values.size()));
    return fmt::format("[{}]", fmt::join(texts, ", "));
}

}  // namespace

std::string slug(std::string_view text) {
    std::string name;
    for (const char c : text.substr(0, 48)) {
        if (is_plain(c) || (c == '_' && !name.empty())) {
            name += c;
        } else if (!name.empty() && name.back() != '-') {
            name += '-';
        }
    }
    if (name.ends_with('-')) name.pop_back();
    return name.empty() ? "run" : name;
}

std::string csv_cell(std::string_view text) {
    const bool is_formula = !text.empty() && std::string_view("=+-@\t\r").find(text.front()) != std::string_view::npos;
    if (!is_formula && text.find_first_of(",;\"\n\r\t") == std::string_view::npos) return std::string(text);
    return fmt::format("\"{}{}\"", is_formula ? "'" : "", replace_characters(text, {{'"', "\"\""}}));
}

std::string html_text(std::string_view text) {
    return replace_characters(terminal_text(text),
                              {{'&', "&amp;"}, {'<', "&lt;"}, {'>', "&gt;"}, {'"', "&quot;"}, {'\'', "&#39;"}});
}

std::string shell_quote(std::string_view text) {
    const auto is_safe = [](char c) {
        return is_plain(c) || std::string_view("_-./=:,+").find(c) != std::string_view::npos;
    };
    if (!text.empty() && std::ranges::all_of(text, is_safe)) return std::string(text);
    return "'" + replace_characters(text, {{'\'', "'\\''"}}) + "'";
}

std::string terminal_text(std::string_view text) {
    std::string result(text);
    const auto is_control = [](unsigned char c) { return c < ' ' || c == 0x7f; };
    std::ranges::replace_if(result, is_control, ' ');
    return result;
}

std::string script_text(const Json& value) { return replace_characters(dump_json(value), {{'<', "\\u003c"}}); }

std::size_t characters(std::string_view text) {
    return std::ranges::count_if(text, [](unsigned char byte) { return (byte & 0xc0U) != 0x80; });
}

Lines split_characters(std::string_view text) {
    Lines parts;
    for (const char32_t letter : boost::locale::conv::utf_to_utf<char32_t>(std::string(text)))
        parts.push_back(boost::locale::conv::utf_to_utf<char>(std::u32string(1, letter)));
    return parts;
}

Lines wrapped(const std::string& text, std::size_t characters_in_line) {
    const std::u32string letters = boost::locale::conv::utf_to_utf<char32_t>(text);
    Lines lines;
    for (std::u32string_view rest = letters; !rest.empty();) {
        const bool fits = rest.size() <= characters_in_line;
        const std::size_t length =
            fits ? rest.size() : std::min(rest.rfind(U' ', characters_in_line), characters_in_line);
        lines.push_back(boost::locale::conv::utf_to_utf<char>(std::u32string(rest.substr(0, length))));
        rest.remove_prefix(length < rest.size() && rest[length] == U' ' ? length + 1 : length);
    }
    return lines;
}

std::string to_base64(std::string_view bytes) {
    using Encoder = iterators::base64_from_binary<iterators::transform_width<std::string_view::const_iterator, 6, 8>>;
    std::string text(Encoder(bytes.begin()), Encoder(bytes.end()));
    return text.append((4 - text.size() % 4) % 4, '=');
}

std::string from_base64(std::string_view text) {
    using Decoder = iterators::transform_width<iterators::binary_from_base64<std::string_view::const_iterator>, 8, 6>;
    text = text.substr(0, text.find_first_not_of("ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"));
    std::string bytes(text.size() * 6 / 8, '\0');
    std::copy_n(Decoder(text.begin()), bytes.size(), bytes.begin());
    return bytes;
}

std::string value_text(const Json& value) { return value.is_string() ? value.get<std::string>() : dump_json(value); }

Lines keys_of(const Json& object) {
    Lines keys;
    for (const auto& [key, value] : object.items()) keys.push_back(key);
    return keys;
}

std::string number_text(double value, std::string_view name) {
    if (!std::isfinite(value)) return std::isnan(value) ? "-" : value > 0 ? "infinite" : "-infinite";
    if (value == std::trunc(value) && std::abs(value) < 1e7) return fmt::format("{:.0f}", value);
    std::string text = fmt::format("{:.4g}", value);
    const double rounded = std::strtod(text.c_str(), nullptr);
    if (!traits_of(name).is_guarantee || rounded >= value) return text;
    return fmt::format("{:.4g}", rounded + std::pow(10, std::floor(std::log10(value)) - 3));
}

std::string measured_text(const Value& value, std::string_view name) {
    return std::visit([&](const auto& alternative) { return text_of(alternative, name); }, value);
}

}  // namespace hearsay
