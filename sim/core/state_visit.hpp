#pragma once

#include <deque>
#include <functional>
#include <string>
#include <string_view>
#include <type_traits>
#include <unordered_map>
#include <vector>

#include "sim/base/error.hpp"
#include "sim/base/named_values.hpp"
#include "sim/core/field_types.hpp"

namespace hearsay {

class MessagePool;

/// The version of the checkpoint's encoding. A change to the fields that a class lists needs no new version.
constexpr int kCheckpointVersion = 4;

/// A state is saved and loaded piece by piece, so that it is never in memory twice.
using StateSink = std::function<void(std::string_view bytes)>;
struct StateSource {
    /// The bytes must outlive the source.
    static StateSource of(std::string_view bytes);

    std::function<void(char* bytes, std::size_t count)> read;
    std::size_t size = 0;
};

/// One pass over an object's state, which saves it, loads it or shows it. A class lists its fields once:
///
///     void visit(StateVisit& state) override { state("velocity", velocity); }
///
/// A field is a number, an object with its own `visit`, or a vector or standard container of those. Each is stored with
/// its name and type, as docs/reference/formats.md describes.
class StateVisit {
public:
    /// Thrown when saving reaches an object that does not list its state.
    struct Unlisted : std::runtime_error {
        using std::runtime_error::runtime_error;
    };
    /// Thrown when the stored fields differ from those that this program lists.
    struct Mismatch : InputError {
        using InputError::InputError;
    };

    static StateVisit saving(StateSink sink);
    static StateVisit showing() { return StateVisit(Purpose::show); }
    static StateVisit loading(StateSource source, MessagePool& pool);
    /// For a memory estimate: counts the bytes that would be saved.
    static StateVisit measuring() { return saving({}); }

    /// A field that the debugger also shows, if it holds numbers.
    template <class T>
    void operator()(std::string_view name, T& value) {
        if (!shows()) return keep(name, value);
        if constexpr (std::is_arithmetic_v<T>) {
            shown_.set(name, Numbers{static_cast<double>(value)});
        } else if constexpr (requires { static_cast<double>(*value.begin()); }) {
            shown_.set(name, Numbers(value.begin(), value.end()));
        }
    }
    /// Fields that are saved but not shown: name, value, name, value, ...
    template <class T, class... More>
    void keep(std::string_view name, T& value, More&&... more) {
        if (shows()) return;
        pass_tag(name, field::type_name<T>());
        pass(value);
        if constexpr (sizeof...(more) > 0) keep(more...);
    }
    /// A field that is rebuilt from the scenario, not loaded. Loading fails with `complaint` if it has changed.
    template <class T>
    void require_same(std::string_view name, const T& value, const char* complaint) {
        T stored = value;
        keep(name, stored);
        if (!(stored == value)) throw InputError(complaint);
    }
    /// For an object that does not list its state.
    void give_up() const {
        if (!shows())
            throw Unlisted("its class does not list its state: give it a `visit`, as docs/how-to/cpp.md shows");
    }
    /// Ends the pass. Saving writes what is buffered, and loading fails unless it has used every byte.
    void finish();

    [[nodiscard]] bool loads() const { return purpose_ == Purpose::load; }
    [[nodiscard]] bool shows() const { return purpose_ == Purpose::show; }
    [[nodiscard]] const NamedValues& shown() const { return shown_; }
    /// What has been saved: the bytes, and how many vectors were still empty.
    [[nodiscard]] std::size_t bytes() const { return bytes_; }
    [[nodiscard]] std::size_t empty_vectors() const { return empty_vectors_; }

private:
    enum class Purpose : std::uint8_t { save, load, show };
    struct Field {
        std::string name;
        std::string type;
    };

    explicit StateVisit(Purpose purpose) : purpose_(purpose) {}
    void pass_bytes(void* bytes, std::size_t count);
    std::size_t pass_number(std::size_t number);
    std::size_t pass_size(std::size_t size);
    void pass_tag(std::string_view name, std::string_view type);
    void check_tag(std::string_view name, std::string_view type);
    void end_record();
    [[noreturn]] static void fail_to_fit();
    void pass(Message*& message);
    void pass(NamedValues& values);
    void pass(std::vector<bool>& flags);

    template <class T>
    void pass(T& value) {
        if constexpr (field::Record<T>) {
            value.visit(*this);
            end_record();
        } else if constexpr (field::Pair<T>) {
            pass(value.first);
            pass(value.second);
        } else if constexpr (field::Optional<T>) {
            if (pass_size(value.has_value() ? 1 : 0) == 0) return value.reset();
            pass(value.has_value() ? *value : value.emplace());
        } else if constexpr (field::Map<T>) {
            pass_map(value);
        } else if constexpr (field::List<T>) {
            pass_list(value);
        } else {
            pass_bytes(&value, sizeof(T));
        }
    }

    template <class Map>
    void pass_map(Map& map) {
        const std::size_t size = pass_size(map.size());
        if (loads()) map.clear();
        auto entry = map.begin();
        for (std::size_t at = 0; at < size; ++at) {
            typename Map::key_type key = loads() ? typename Map::key_type() : (entry++)->first;
            pass(key);
            pass(map[key]);
        }
    }

    template <class List>
    void pass_list(List& values) {
        using Element = typename List::value_type;
        const std::size_t size = pass_size(static_cast<std::size_t>(values.size()));
        if constexpr (requires { values.resize(0); }) values.resize(static_cast<decltype(values.size())>(size));
        if (static_cast<std::size_t>(values.size()) != size) fail_to_fit();
        if constexpr (requires { values.rows(); }) empty_vectors_ += size == 0 ? 1 : 0;
        if constexpr (field::Scalar<Element> && requires { values.data(); }) {
            pass_bytes(values.data(), size * sizeof(Element));
        } else {
            for (Element& element : values) pass(element);
        }
    }

    Purpose purpose_;
    StateSink sink_;
    std::string buffer_;  ///< saved, and not yet given to the sink
    StateSource source_;
    std::size_t bytes_ = 0;
    std::size_t empty_vectors_ = 0;
    NamedValues shown_;
    std::deque<Field> fields_;                                     ///< by tag, from 1
    std::unordered_multimap<std::string_view, std::size_t> tags_;  ///< by name
    MessagePool* pool_ = nullptr;
    std::unordered_map<const Message*, std::size_t> message_numbers_;
    std::vector<Message*> loaded_messages_;
};

}  // namespace hearsay
