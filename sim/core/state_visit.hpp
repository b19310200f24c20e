#pragma once

#include <cstdint>
#include <functional>
#include <iterator>
#include <stdexcept>
#include <string>
#include <string_view>
#include <type_traits>
#include <unordered_map>
#include <utility>
#include <vector>

#include "sim/core/named_values.hpp"

namespace hearsay {

struct Message;
class MessagePool;

/// Raise it whenever a `visit` changes what it lists. A run with an older checkpoint is then made again up to there.
constexpr int kCheckpointVersion = 3;

/// A state is saved and loaded piece by piece, so that it never stands in memory twice.
using StateSink = std::function<void(std::string_view bytes)>;
struct StateSource {
    /// The bytes must outlive the source.
    static StateSource of(std::string_view bytes);

    std::function<void(char* bytes, std::size_t count)> read;
    std::size_t size = 0;
};

/// One pass over an object's state, which saves it, loads it or shows it. A class lists its members once:
///
///     void visit(StateVisit& state) override { state("velocity", velocity); }
///
/// A member may be plain data, a vector or other standard container of such, or an object with a `visit` of its own.
class StateVisit {
public:
    /// Thrown when saving meets an object that does not list its state.
    struct Unlisted : std::runtime_error {
        using std::runtime_error::runtime_error;
    };

    static StateVisit saving(StateSink sink);
    static StateVisit showing() { return StateVisit(Purpose::show); }
    static StateVisit loading(StateSource source, MessagePool& pool);
    /// For a memory estimate: counts the bytes that would be saved.
    static StateVisit measuring() {
        return saving([](std::string_view /*bytes*/) {});
    }

    /// A member that the debugger shows by this name, if it is numbers.
    template <class T>
    void operator()(std::string_view name, T& value) {
        if (purpose_ != Purpose::show) return pass(value);
        if constexpr (std::is_arithmetic_v<T>) {
            shown_.set(name, Numbers{static_cast<double>(value)});
        } else if constexpr (requires { static_cast<double>(*value.begin()); }) {
            shown_.set(name, Numbers(value.begin(), value.end()));
        }
    }

    /// Members that are saved, and not shown.
    template <class... T>
    void keep(T&... values) {
        if (purpose_ != Purpose::show) (pass(values), ...);
    }

    /// Something that is not loaded but built again. Loading fails with `complaint` if it has changed.
    template <class T>
    void require_same(const T& value, const char* complaint) {
        T stored = value;
        keep(stored);
        if (!(stored == value)) fail(complaint);
    }

    /// For an object that does not list its state.
    void give_up() const {
        if (purpose_ != Purpose::show)
            throw Unlisted("its class does not list its state: give it a `visit`, as docs/cpp.md shows");
    }

    [[nodiscard]] bool loads() const { return purpose_ == Purpose::load; }
    [[nodiscard]] bool shows() const { return purpose_ == Purpose::show; }
    [[nodiscard]] const NamedValues& shown() const { return shown_; }
    /// What has been saved: the bytes, and how many vectors were still empty.
    [[nodiscard]] std::size_t bytes() const { return bytes_; }
    [[nodiscard]] std::size_t empty_vectors() const { return empty_vectors_; }
    /// Fails unless loading has used every byte.
    void require_end() const;

private:
    enum class Purpose : std::uint8_t { save, load, show };

    explicit StateVisit(Purpose purpose) : purpose_(purpose) {}

    [[noreturn]] static void fail(const char* complaint);
    void pass_bytes(void* bytes, std::size_t count);
    std::size_t pass_size(std::size_t size);
    /// A message that several hold is stored once.
    void pass(Message*& message);
    void pass(NamedValues& figures);
    void pass(std::vector<bool>& flags);

    template <class T>
    static constexpr bool kHasVisit = requires(T& value, StateVisit& state) {
        value.visit(state);
    };
    template <class T>
    static constexpr bool kIsPlain = std::is_trivially_copyable_v<T> && !std::is_pointer_v<T> && !kHasVisit<T>;

    template <class T>
    void pass(T& value) {
        if constexpr (kHasVisit<T> && !requires { value.rows() * value.innerStride(); }) {  // Eigen's is another
            value.visit(*this);
        } else if constexpr (kIsPlain<T>) {
            pass_bytes(&value, sizeof(T));
        } else if constexpr (requires { value.second; }) {
            keep(value.first, value.second);
        } else if constexpr (requires { value.has_value(); }) {
            if (pass_size(value.has_value() ? 1 : 0) == 0) return value.reset();
            pass(value.has_value() ? *value : value.emplace());
        } else if constexpr (requires { typename T::mapped_type; }) {
            pass_map(value);
        } else {
            pass_sequence(value);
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

    template <class Sequence>
    void pass_sequence(Sequence& values) {
        using Element = std::remove_reference_t<decltype(values[0])>;
        const std::size_t size = pass_size(static_cast<std::size_t>(values.size()));
        values.resize(static_cast<decltype(values.size())>(size));
        if constexpr (requires { values.rows(); }) empty_vectors_ += size == 0 ? 1 : 0;
        if constexpr (kIsPlain<Element> && requires { values.data(); }) {
            pass_bytes(values.data(), size * sizeof(Element));
        } else {
            for (Element& element : values) pass(element);
        }
    }

    Purpose purpose_;
    StateSink sink_;
    StateSource source_;
    std::size_t bytes_ = 0;
    std::size_t empty_vectors_ = 0;
    NamedValues shown_;
    MessagePool* pool_ = nullptr;
    std::unordered_map<const Message*, std::size_t> message_numbers_;
    std::vector<Message*> loaded_messages_;
};

}  // namespace hearsay
