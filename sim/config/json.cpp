#include "sim/config/json.hpp"

#include <fmt/format.h>

#include <cmath>
#include <unordered_set>

#include "sim/base/error.hpp"
#include "sim/config/limits.hpp"

namespace hearsay {
namespace {

/// A first pass that rejects duplicate keys and oversized input, which the library's parser accepts.
class StructureCheck final : public nlohmann::json_sax<Json> {
public:
    explicit StructureCheck(std::string_view file) : file_(file) {}

    bool null() override { return true; }
    bool boolean(bool /*value*/) override { return true; }
    bool number_integer(number_integer_t /*value*/) override { return true; }
    bool number_unsigned(number_unsigned_t /*value*/) override { return true; }
    bool number_float(number_float_t /*value*/, const string_t& /*text*/) override { return true; }
    bool string(string_t& /*value*/) override { return true; }
    bool binary(binary_t& /*value*/) override { return true; }
    bool start_object(std::size_t /*size*/) override { return open(); }
    bool start_array(std::size_t /*size*/) override { return open(); }
    bool end_object() override { return close(); }
    bool end_array() override { return close(); }

    bool key(string_t& name) override {
        Level& level = levels_.back();
        level.key = name;
        if (!level.keys.insert(name).second) fail("the key is given twice: keep one");
        if (level.keys.size() > limits::kKeysInObject) {
            fail(fmt::format("an object may have at most {} keys", limits::kKeysInObject));
        }
        return true;
    }

    bool parse_error(std::size_t /*at*/, const std::string& /*token*/, const Json::exception& error) override {
        const std::string_view what = error.what();
        const bool closes_early = what.find("unexpected '}'") != what.npos || what.find("unexpected ']'") != what.npos;
        fail(fmt::format("not valid JSON: {:.300}{}", what.substr(what.find("] ") + 2),
                         closes_early ? " (JSON allows no comma after the last item)" : ""));
    }

private:
    struct Level {
        std::string key;
        std::unordered_set<std::string> keys;
    };

    bool open() {
        if (levels_.size() == limits::kNesting) fail(fmt::format("nested more than {} deep", limits::kNesting));
        levels_.emplace_back();
        return true;
    }

    bool close() {
        levels_.pop_back();
        return true;
    }

    [[noreturn]] void fail(std::string_view message) const {
        std::string path;
        for (const Level& level : levels_) {
            if (!level.key.empty()) path += (path.empty() ? "" : ".") + level.key;
        }
        throw InputError(fmt::format("{}: {:.200}{}{}", file_, path, path.empty() ? "" : ": ", message));
    }

    std::string_view file_;
    std::vector<Level> levels_;
};

Json json_of(double number) {
    if (!std::isfinite(number)) return nullptr;
    if (number == std::trunc(number) && std::abs(number) < 0x1p53) return static_cast<std::int64_t>(number);
    return number;
}

Json json_of(const std::string& text) { return text; }

template <class T>
Json json_of(const std::vector<T>& values) {
    Json list = Json::array();
    for (const T& value : values) list.push_back(json_of(value));
    return list;
}

double number_of(const Json& value) { return value.is_number() ? value.get<double>() : std::nan(""); }

Numbers numbers_of(const Json& list) {
    Numbers numbers;
    for (const Json& value : list) numbers.push_back(number_of(value));
    return numbers;
}

Value value_of(const Json& value) {
    if (value.is_string()) return value.get<std::string>();
    if (!value.is_array()) return number_of(value);
    if (!value.empty() && value[0].is_string()) return value.get<Lines>();
    if (value.empty() || !value[0].is_array()) return numbers_of(value);
    Matrix rows;
    for (const Json& row : value) rows.push_back(numbers_of(row));
    return rows;
}

}  // namespace

Json parse_json(std::string_view text, std::string_view file) {
    StructureCheck check(file);
    Json::sax_parse(text, &check, Json::input_format_t::json, true, true);
    return Json::parse(text, nullptr, true, true);
}

std::string dump_json(const Json& value, int indent) {
    return value.dump(indent, ' ', false, Json::error_handler_t::replace);
}

Json to_json(const Value& item) {
    return std::visit([](const auto& value) { return json_of(value); }, item);
}

Json to_json(const NamedValues& named) {
    Json object = Json::object();
    reserve_keys(object, std::distance(named.begin(), named.end()));
    for (const auto& [name, item] : named) object[name] = to_json(item);
    return object;
}

NamedValues values_from_json(const Json& object) {
    NamedValues named;
    for (const auto& [name, value] : object.items()) named.set(name, value_of(value));
    return named;
}

}  // namespace hearsay
