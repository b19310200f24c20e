#include <algorithm>

#include "tools/replay/regression.hpp"

namespace hearsay {
namespace {

/// A member of an object, from its key on, or an item of a list.
struct Span {
    std::size_t first;
    std::size_t value;
    std::size_t end;
    std::size_t comma = std::string::npos;  ///< the one after it
};

/// Skips white space and comments.
std::size_t skip_blank(const std::string& text, std::size_t at) {
    while ((at = text.find_first_not_of(" \t\r\n", at)) != std::string::npos && text[at] == '/') {
        at = text[at + 1] == '/' ? text.find_first_of("\r\n", at) : text.find("*/", at + 2) + 2;
    }
    return at;
}

std::vector<Span> children(const std::string& text, std::size_t open, std::size_t& end);

std::size_t skip_value(const std::string& text, std::size_t at) {
    if (text[at] == '{' || text[at] == '[') {
        children(text, at, at);
        return at;
    }
    if (text[at] != '"') return text.find_first_of(",]}/ \t\r\n", at);
    for (++at; text[at] != '"'; ++at) at += text[at] == '\\' ? 1 : 0;
    return at + 1;
}

std::vector<Span> children(const std::string& text, std::size_t open, std::size_t& end) {
    std::vector<Span> spans;
    std::size_t at = skip_blank(text, open + 1);
    while (text[at] != '}' && text[at] != ']') {
        const std::size_t value = text[open] == '{' ? skip_blank(text, skip_blank(text, skip_value(text, at)) + 1) : at;
        Span& span = spans.emplace_back(Span{at, value, skip_value(text, value)});
        at = skip_blank(text, span.end);
        if (text[at] != ',') continue;
        span.comma = at;
        at = skip_blank(text, at + 1);
    }
    end = at + 1;
    return spans;
}

/// Adds a child after the last one, and after the comment on that one's line.
void append_child(std::string& text, std::size_t open, const std::string& child) {
    std::size_t end = 0;
    const std::vector<Span> spans = children(text, open, end);
    const std::string line_end = text.find("\r\n") != std::string::npos ? "\r\n" : "\n";
    const std::size_t anchor = spans.empty() ? open : spans.back().first;
    const std::size_t line = text.rfind('\n', anchor) + 1;
    const std::string indent =
        text.substr(line, text.find_first_not_of(" \t", line) - line) + (line <= open ? "  " : "");
    const std::size_t after = spans.empty() ? open + 1 : spans.back().end;
    const std::size_t last = text.find_last_not_of(" \t\r\n", end - 2) + 1;
    text.insert(std::max(after, last), line_end + indent + child);
    if (!spans.empty()) text.insert(after, ",");
}

/// The position of the opening bracket of `expect`. Adds the list if it is missing.
std::size_t open_expect(std::string& text) {
    const std::size_t root = skip_blank(text, text.starts_with("\xef\xbb\xbf") ? 3 : 0);
    std::size_t end = 0;
    for (const Span& member : children(text, root, end)) {
        if (Json::parse(text.substr(member.first, skip_value(text, member.first) - member.first)) != "expect") continue;
        if (text[member.value] != '[') text.replace(member.value, member.end - member.value, "[]");
        return member.value;
    }
    append_child(text, root, "\"expect\": []");
    return open_expect(text);
}

}  // namespace

std::string replace_expectations(const std::string& text, const std::function<bool(const Json&)>& is_replaced,
                                 const std::vector<Json>& entries) {
    std::string edited = text;
    const std::size_t open = open_expect(edited);
    std::size_t end = 0;
    auto entry = entries.begin();
    for (std::size_t item = 0; item < children(edited, open, end).size(); ++item) {
        const std::vector<Span> spans = children(edited, open, end);
        const Span& span = spans[item];
        if (!is_replaced(Json::parse(edited.substr(span.first, span.end - span.first), nullptr, true, true))) continue;
        if (entry != entries.end()) {
            edited.replace(span.first, span.end - span.first, dump_json(*entry++));
            continue;
        }
        if (span.comma != std::string::npos) edited.erase(span.comma, 1);
        edited.erase(span.first, span.end - span.first);
        if (span.comma == std::string::npos && item > 0) edited.erase(spans[item - 1].comma, 1);
        --item;
    }
    for (; entry != entries.end(); ++entry) append_child(edited, open, dump_json(*entry));
    return edited;
}

}  // namespace hearsay
