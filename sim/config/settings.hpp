#pragma once

#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <string>
#include <string_view>
#include <vector>

#include "sim/base/named_values.hpp"
#include "sim/config/registry.hpp"
#include "sim/core/types.hpp"
#include "sim/numeric/schedule.hpp"

namespace hearsay {

/// A path with this prefix names in-memory data, which a trace embeds.
constexpr std::string_view kMemoryPrefix = "memory:";

/// One value of a resolved scenario. It knows its key path, for error messages.
class Settings {
public:
    /// `origin` is how errors name the scenario.
    Settings(const nlohmann::ordered_json& resolved, std::string origin, const Registry& registry);

    /// The value of a key, which may be absent.
    Settings operator[](std::string_view key) const;
    /// Whether the value is present.
    explicit operator bool() const { return value_ != nullptr; }

    [[nodiscard]] bool is_number() const;
    [[nodiscard]] bool is_text() const;
    [[nodiscard]] bool is_list() const;

    [[nodiscard]] double number() const;
    [[nodiscard]] std::size_t count() const { return static_cast<std::size_t>(number()); }
    [[nodiscard]] bool flag() const;
    [[nodiscard]] const std::string& text() const;
    [[nodiscard]] Time time() const;
    /// In bits per second.
    [[nodiscard]] double rate() const;
    [[nodiscard]] std::size_t bytes() const;
    /// Fails if the schedule is not finite in round `first`.
    [[nodiscard]] Schedule schedule(int first = 1) const;
    [[nodiscard]] Numbers numbers() const;
    /// Fails unless the rows are equally long.
    [[nodiscard]] Matrix matrix() const;
    /// A list's elements; none if the value is absent.
    [[nodiscard]] std::vector<Settings> items() const;
    /// A component's name.
    [[nodiscard]] const std::string& type() const { return (*this)["type"].text(); }
    /// The value as JSON text.
    [[nodiscard]] std::string dump() const;
    [[nodiscard]] const std::string& path() const { return path_; }

    [[nodiscard]] const Registry& registry() const;

    /// Which one of these keys is given. Fails if it is none or several.
    [[nodiscard]] std::string one_of(const std::vector<std::string>& keys) const;

    /// Builds the component that this value names. Its factory gets these settings, then `arguments`.
    template <class Signature, class... Arguments>
    auto make(Kind<Signature> kind, Arguments&&... arguments) const {
        using Factory = typename Kind<Signature>::Factory;
        return std::any_cast<const Factory&>(factory(kind.name, typeid(Factory)))(
            *this, std::forward<Arguments>(arguments)...);
    }

    /// The components with a script that have been built from this scenario so far.
    [[nodiscard]] const std::vector<const Component*>& scripted() const;
    /// Records the use of a component that is not built by `make`.
    void note_use(const Component& component) const;

    /// Throws an InputError that names the file and this key.
    [[noreturn]] void fail(std::string_view message) const;
    /// Fails if `bytes` exceeds the available memory.
    void require_memory(double bytes, std::string_view purpose) const;

private:
    struct Document;

    Settings(std::shared_ptr<const Document> document, const nlohmann::ordered_json* value, std::string path);
    [[nodiscard]] const nlohmann::ordered_json& value() const;
    [[nodiscard]] const std::any& factory(std::string_view kind, const std::type_info& signature) const;

    std::shared_ptr<const Document> document_;
    const nlohmann::ordered_json* value_;
    std::string path_;
};

constexpr Kind<Schedule(const Settings&)> kSchedule{"schedule"};

}  // namespace hearsay
