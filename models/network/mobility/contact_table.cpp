#include "models/network/mobility/contact_table.hpp"

#include <algorithm>
#include <bit>
#include <boost/sort/pdqsort/pdqsort.hpp>
#include <boost/sort/spreadsort/integer_sort.hpp>

namespace hearsay {
namespace {

bool comes_before(const Contact& a, const Contact& b) { return std::tie(a.edge, a.start) < std::tie(b.edge, b.start); }

void merge_overlapping(std::vector<Contact>& contacts) {
    const auto edge_bits = [](const Contact& contact, unsigned shift) {
        return (std::uint64_t{contact.edge.from} << 32U | contact.edge.to) >> shift;
    };
    const auto by_edge = [](const Contact& a, const Contact& b) { return a.edge < b.edge; };
    boost::sort::spreadsort::integer_sort(contacts.begin(), contacts.end(), edge_bits, by_edge);
    auto kept = contacts.begin();
    for (auto first = contacts.begin(); first != contacts.end();) {
        const auto last = std::find_if(first, contacts.end(), [&](const Contact& c) { return c.edge != first->edge; });
        std::sort(first, last, comes_before);
        *kept = *first;
        for (; first != last; ++first) {
            if (first->start > kept->end) *++kept = *first;
            kept->end = std::max(kept->end, first->end);
        }
        ++kept;
    }
    contacts.erase(kept, contacts.end());
}

}  // namespace

ContactTable::ContactTable(std::vector<Contact> contacts, bool is_directed)
    : contacts_(std::move(contacts)), is_directed_(is_directed) {
    std::erase_if(contacts_,
                  [](const Contact& each) { return each.end <= each.start || each.edge.from == each.edge.to; });
    for (Contact& contact : contacts_) {
        if (!is_directed && contact.edge.from > contact.edge.to) std::swap(contact.edge.from, contact.edge.to);
    }
    merge_overlapping(contacts_);
    if (2 * contacts_.size() < contacts_.capacity()) contacts_.shrink_to_fit();
    by_start_ = order_by(&Contact::start);
    by_end_ = order_by(&Contact::end);

    const std::size_t leaves = std::bit_ceil(contacts_.size() / kBlock + 1);
    latest_ends_.resize(2 * leaves);
    for (std::size_t place = 0; place < by_start_.size(); ++place) {
        const Contact& contact = contacts_[by_start_[place]];
        Time& latest = latest_ends_[leaves + place / kBlock];
        latest = std::max(latest, contact.end);
        end_ = std::max(end_, contact.end != Time::never() ? contact.end : contact.start);
    }
    for (std::size_t entry = leaves - 1; entry > 0; --entry)
        latest_ends_[entry] = std::max(latest_ends_[2 * entry], latest_ends_[2 * entry + 1]);
}

// Sorting the keys themselves is several times faster than sorting indices that point to them.
std::vector<std::uint32_t> ContactTable::order_by(Time Contact::*time) const {
    struct Entry {
        std::int64_t ns;
        std::uint32_t contact;
    };
    std::vector<Entry> entries(contacts_.size());
    for (std::uint32_t at = 0; at < contacts_.size(); ++at) entries[at] = {(contacts_[at].*time).ns, at};
    boost::sort::pdqsort_branchless(entries.begin(), entries.end(),
                                    [](const Entry& a, const Entry& b) { return a.ns < b.ns; });
    std::vector<std::uint32_t> order(entries.size());
    std::ranges::transform(entries, order.begin(), &Entry::contact);
    return order;
}

const Contact* ContactTable::find(Edge link, Time time) const {
    if (!is_directed_ && link.from > link.to) std::swap(link.from, link.to);
    const auto after = std::ranges::upper_bound(contacts_, Contact{time, time, link}, comes_before);
    if (after == contacts_.begin()) return nullptr;
    const Contact& latest = *std::prev(after);
    return latest.edge == link && time < latest.end ? &latest : nullptr;
}

bool ContactTable::is_symmetric() const {
    return std::ranges::all_of(contacts_, [&](const Contact& contact) {
        const Contact* reverse = find({contact.edge.to, contact.edge.from}, contact.start);
        return reverse != nullptr && reverse->start == contact.start && reverse->end == contact.end;
    });
}

Graph ContactTable::graph(std::size_t nodes) const {
    std::vector<Edge> edges;
    for (const Contact& contact : contacts_) {
        if (edges.empty() || edges.back() != contact.edge) edges.push_back(contact.edge);
    }
    return {nodes, edges, is_directed_};
}

ChangeBatch ContactTable::changes_from(Time start) const {
    constexpr std::ptrdiff_t kBatch = 256;
    const auto start_of = [&](std::uint32_t contact) { return contacts_[contact].start; };
    const auto end_of = [&](std::uint32_t contact) { return contacts_[contact].end; };
    auto up = std::ranges::lower_bound(by_start_, start, {}, start_of);
    auto down = std::ranges::lower_bound(by_end_, start, {}, end_of);
    const Time last_up = by_start_.end() - up > kBatch ? start_of(up[kBatch]) : Time::never();
    const Time last_down = by_end_.end() - down > kBatch ? end_of(down[kBatch]) : Time::never();
    const Time last = std::min(last_up, last_down);

    ChangeBatch batch{.end = last == Time::never() ? last : last + Time{1}};
    for (; up != by_start_.end() && start_of(*up) < batch.end; ++up)
        batch.changes.push_back({start_of(*up), contacts_[*up].edge, true});
    for (; down != by_end_.end() && end_of(*down) < batch.end; ++down)
        batch.changes.push_back({end_of(*down), contacts_[*down].edge, false});
    std::sort(batch.changes.begin(), batch.changes.end());
    return batch;
}

std::vector<Edge> ContactTable::edges_at(Time time) const {
    const std::size_t leaves = latest_ends_.size() / 2;
    std::vector<Edge> edges;
    std::vector<std::size_t> unvisited{1};
    while (!unvisited.empty()) {
        const std::size_t entry = unvisited.back();
        unvisited.pop_back();
        if (latest_ends_[entry] <= time) continue;
        if (entry < leaves) {
            unvisited.insert(unvisited.end(), {2 * entry + 1, 2 * entry});
            continue;
        }
        const std::size_t first = (entry - leaves) * kBlock;
        for (std::size_t place = first; place < std::min(first + kBlock, by_start_.size()); ++place) {
            const Contact& contact = contacts_[by_start_[place]];
            if (contact.start > time) return edges;
            if (contact.end > time) edges.push_back(contact.edge);
        }
    }
    return edges;
}

std::optional<Time> ContactTable::first_down(Edge link, Time start, Time end) const {
    const Contact* contact = find(link, start);
    if (contact == nullptr) return start;
    return contact->end < end ? std::optional(contact->end) : std::nullopt;
}

Topology topology_of(const Settings& settings, std::size_t nodes, std::shared_ptr<const ContactTable> table) {
    require_graph_size(settings, static_cast<double>(nodes), 0);
    Topology topology{table->graph(nodes)};
    topology.contacts = std::move(table);
    return topology;
}

}  // namespace hearsay
