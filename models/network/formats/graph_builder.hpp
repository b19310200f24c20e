#pragma once

#include <optional>
#include <unordered_map>

#include "models/network/formats/graph_files.hpp"

namespace hearsay {

/// Collects a file's nodes and edges by name.
class GraphBuilder {
public:
    enum class Owner : std::uint8_t { node, edge };

    explicit GraphBuilder(std::string file) : file_(std::move(file)) {}

    [[noreturn]] void fail(std::string_view message) const;

    /// Returns whether the name is new.
    bool add_node(const std::string& name) { return numbers_.emplace(name, numbers_.size()).second; }
    void add_edge(std::string from, std::string to) { ends_.emplace_back(std::move(from), std::move(to)); }
    [[nodiscard]] bool has_node(const std::string& name) const { return numbers_.contains(name); }
    [[nodiscard]] std::size_t nodes() const { return numbers_.size(); }
    [[nodiscard]] std::size_t edges() const { return ends_.size(); }
    void set_directed(bool directed) { graph_.directed = directed; }

    /// Gives the latest node or edge an attribute. `value` is the number that `text` stands for, if any.
    void note(Owner owner, std::string_view name, std::string_view text, std::optional<double> value);
    void note(Owner owner, std::string_view name, std::string_view text);

    void sort_numeric_names();
    GraphFile finish();

private:
    [[nodiscard]] std::uint32_t number(const std::string& name) const;

    std::string file_;
    GraphFile graph_;
    std::unordered_map<std::string, std::uint32_t> numbers_;
    std::vector<std::pair<std::string, std::string>> ends_;
};

}  // namespace hearsay
