#pragma once

#include "models/network/graph/topology.hpp"
#include "models/network/mobility/contact_plan.hpp"

namespace hearsay {

struct Contact {
    Time start;
    Time end;
    Edge edge;
};

/// A plan with a finite list of contacts. It never changes, so runs on several threads may share it.
class ContactTable : public ContactPlan {
public:
    /// Contacts may overlap, and be in any order. Those without length, or of a node with itself, are dropped.
    ContactTable(std::vector<Contact> contacts, bool is_directed);

    /// By edge, and then by time. Those of one edge neither overlap nor touch.
    [[nodiscard]] const std::vector<Contact>& contacts() const { return contacts_; }
    /// Whether every contact has its reverse.
    [[nodiscard]] bool is_symmetric() const;
    /// Every link that is ever up.
    [[nodiscard]] Graph graph(std::size_t nodes) const;

    [[nodiscard]] ChangeBatch changes_from(Time start) const override;
    [[nodiscard]] std::vector<Edge> edges_at(Time time) const override;
    [[nodiscard]] std::optional<Time> first_down(Edge link, Time start, Time end) const override;
    [[nodiscard]] Time end() const override { return end_; }

private:
    static constexpr std::size_t kBlock = 16;

    /// The contact of this link at that time; null if there is none.
    [[nodiscard]] const Contact* find(Edge link, Time time) const;
    [[nodiscard]] std::vector<std::uint32_t> order_by(Time Contact::*time) const;

    std::vector<Contact> contacts_;
    std::vector<std::uint32_t> by_start_;
    std::vector<std::uint32_t> by_end_;
    /// A binary tree, with its root at 1, whose leaves are blocks of `by_start_`. Each entry is the latest end below
    /// it.
    std::vector<Time> latest_ends_;
    bool is_directed_;
    Time end_;
};

/// The topology of a table with this many nodes.
Topology topology_of(const Settings& settings, std::size_t nodes, std::shared_ptr<const ContactTable> table);

}  // namespace hearsay
